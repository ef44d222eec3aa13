import type { Failure } from '@millrace/contract';
import { KafkaError, Metadata, type ResponseOf } from '@millrace/protocol';
import { AnyBrokerRequest } from './any-broker-request';
import { brokerFailure } from './broker-errors';
import type { Cluster } from './cluster';
import type { Context } from './context';
import { Heap } from './heap';
import { type Partition, Topic, type TopicMetadata } from './topic';

/** Leader epochs in earlier versions may be stale. */
const TRUSTED_EPOCHS_FROM_VERSION = 9;
/** A topic that has needed no refresh for this long starts again with the shortest pause. */
const RESET_BACKOFF_AFTER_MS = 5000;
const ASK_MORE_BROKERS_AFTER_REFRESHES = 3;
/** After this many requests in a row have brought nothing, the known brokers give way to the seeds. */
const REBOOTSTRAP_AFTER_FAILURES = 5;
/** A topic that is being created is unknown for a moment, which is no problem to report. */
const REPORT_MISSING_AFTER_MS = 1000;
/** A request also takes the topics that are due within this time, or thousands of missing ones would each cause one. */
const ASK_EARLY_MS = 250;
const FINAL_ERRORS: readonly number[] = [
  KafkaError.INVALID_TOPIC_EXCEPTION,
  KafkaError.TOPIC_AUTHORIZATION_FAILED,
];

interface Waiter {
  /** Null for a caller that only wants to know whether the cluster answers. */
  topic: Topic | null;
  /** The time of the first poll that saw it. */
  sinceMs: number;
  onAnswer(failure: Failure | null): void;
}

interface MetadataEvents {
  onNewCluster(): void;
  /** `refusal` is set if asking again is pointless. The topic's `lastError` is null if it was found. */
  onAnswer(topic: Topic, refusal: Failure | null): void;
}

/** Fetches metadata when it is needed, and only for the topics that need it, so an idle producer is silent. */
export class MetadataUpdater {
  /** This is undefined until the cluster has answered, and null if it has no id. */
  clusterId: string | null | undefined;
  readonly #topics = new Map<string, Topic>();
  /** The topics that are stale or awaited, by the time at which they may next be asked for. */
  readonly #wanted = new Heap<Topic>();
  /** Each set is oldest first. */
  readonly #waiters = new Map<Topic | null, Set<Waiter>>();
  #newWaiters: Waiter[] = [];
  readonly #request: AnyBrokerRequest<typeof Metadata>;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly events: MetadataEvents,
  ) {
    this.#request = new AnyBrokerRequest(context, cluster, Metadata, (node) => {
      const version = node.versionOf(Metadata);
      const topics = this.#wanted
        .items()
        .filter(({ backoff }) => backoff.untilMs <= context.nowMs + ASK_EARLY_MS);
      const waiters = [null, ...topics].flatMap((topic) => [...(this.#waiters.get(topic) ?? [])]);
      return {
        body: {
          topics: topics.map(({ name }) => ({ name })),
          allowAutoTopicCreation: context.settings.allowAutoTopicCreation,
        },
        onResponse: (response) => this.#onResponse(response, version, topics, waiters),
      };
    });
  }

  /** Returns the topic of this name, which is created at its first use. */
  topic(name: string): Topic {
    const topic = this.#topics.get(name) ?? new Topic(this.context, name);
    this.#topics.set(name, topic);
    return topic;
  }

  isAwaited(topic: Topic): boolean {
    return this.#waiters.has(topic);
  }

  forget(topic: Topic): void {
    this.#wanted.delete(topic.refresh);
    this.#topics.delete(topic.name);
  }

  /** Answers once a later request has found the topic, or shown that none will. Returns a way to withdraw. */
  describe(name: string | null, onAnswer: Waiter['onAnswer']): () => void {
    const topic = name === null ? null : this.topic(name);
    const waiter = { topic, sinceMs: Infinity, onAnswer };
    this.#waiters.set(topic, (this.#waiters.get(topic) ?? new Set<Waiter>()).add(waiter));
    this.#newWaiters.push(waiter);
    if (topic) this.#updateWanted(topic);
    this.context.host.wake();
    return () => void this.#remove(waiter);
  }

  markStale(topic: Topic): void {
    topic.isStale = true;
    this.#updateWanted(topic);
  }

  /** Refreshes a topic that is being written to, once its metadata is older than `metadataMaxAgeMs`. */
  keepFresh(topic: Topic): void {
    if (this.context.nowMs - topic.refreshedAtMs < this.context.settings.metadataMaxAgeMs) return;
    topic.tooLargeBytes = Infinity;
    this.markStale(topic);
  }

  /** Returns when it next has work. */
  poll(hasBatches: boolean): number {
    if (this.#wanted.size + this.#waiters.size + this.#newWaiters.length === 0) return Infinity;
    for (const waiter of this.#newWaiters) waiter.sinceMs = this.context.nowMs;
    this.#newWaiters = [];
    // With nothing left to send, a refresh that cannot get through must not keep the sender dialling.
    const awaitedTopics = this.#waiters.size - (this.#waiters.has(null) ? 1 : 0);
    if (!hasBatches && this.#wanted.size > awaitedTopics && this.cluster.lastOutage) this.#giveUpRefreshes();
    this.#failHopelessWaiters();
    const isDue = this.#waiters.has(null) || this.#wanted.firstAtMs <= this.context.nowMs;
    return isDue ? this.#request.poll() : this.#wanted.firstAtMs;
  }

  #updateWanted(topic: Topic): void {
    if (topic.isStale || this.#waiters.has(topic)) this.#wanted.set(topic.refresh, topic.backoff.untilMs);
    else this.#wanted.delete(topic.refresh);
  }

  #giveUpRefreshes(): void {
    for (const topic of this.#wanted.items()) {
      topic.isStale = false;
      this.#updateWanted(topic);
    }
  }

  /** A wait for a topic outlasts any outage but a refusal that is hopeless. A wait for the cluster outlasts none. */
  #failHopelessWaiters(): void {
    const { cluster } = this;
    if (this.#waiters.size === 0) return;
    const mayBeHopeless = cluster.outageSince(-Infinity)?.isHopeless;
    for (const topic of mayBeHopeless ? [...this.#waiters.keys()] : [null]) {
      for (const waiter of this.#waiters.get(topic) ?? []) {
        const outage = cluster.outageSince(waiter.sinceMs);
        if (!outage || (topic && !outage.isHopeless)) break;
        this.#answer(waiter, outage.reason);
      }
    }
  }

  /** Returns false if the waiter had already been answered or withdrawn. */
  #remove(waiter: Waiter): boolean {
    const { topic } = waiter;
    const waiters = this.#waiters.get(topic);
    if (!waiters?.delete(waiter)) return false;
    if (waiters.size === 0) this.#waiters.delete(topic);
    if (topic) this.#updateWanted(topic);
    return true;
  }

  #answer(waiter: Waiter, failure: Failure | null): void {
    if (this.#remove(waiter)) waiter.onAnswer(failure);
  }

  #onResponse(
    response: ResponseOf<typeof Metadata>,
    version: number,
    asked: Topic[],
    waiters: Waiter[],
  ): void {
    const { backoff } = this.#request;
    if (response.errorCode !== KafkaError.NONE || response.brokers.length === 0) {
      backoff.fail();
      const mustRebootstrap =
        response.errorCode === KafkaError.REBOOTSTRAP_REQUIRED ||
        backoff.failures >= REBOOTSTRAP_AFTER_FAILURES;
      if (mustRebootstrap) this.cluster.replaceBrokers([]);
      else this.cluster.connectToAnother();
      return;
    }
    backoff.reset();
    this.cluster.replaceBrokers(response.brokers);
    if (this.clusterId && response.clusterId !== this.clusterId) this.events.onNewCluster();
    this.clusterId = response.clusterId;

    const entries = new Map(response.topics.map((entry) => [entry.name, entry]));
    // A topic may have been forgotten while the request was under way.
    const topics = asked.filter((topic) => this.#topics.get(topic.name) === topic);
    for (const topic of topics) this.#apply(topic, entries.get(topic.name), version);
    if (topics.some((topic) => topic.backoff.failures >= ASK_MORE_BROKERS_AFTER_REFRESHES))
      this.cluster.connectToAnother();
    for (const waiter of waiters) {
      const error = waiter.topic?.lastError ?? null;
      const timeout = waiter.topic?.unknownTopicTimeoutOf(
        waiter.sinceMs,
        this.context.settings.unknownTopicTimeoutMs,
      );
      if (timeout || !error || isFinal(error)) this.#answer(waiter, timeout ?? error);
    }
  }

  #markRacks({ partitions }: Topic): void {
    const { rack } = this.context.settings;
    if (!rack) return;
    const isInRack = ({ leaderId }: Partition): boolean => this.cluster.nodeOf(leaderId)?.rack === rack;
    const hasChoice = partitions.some(isInRack);
    for (const partition of partitions) partition.isInOtherRack = hasChoice && !isInRack(partition);
  }

  #apply(topic: Topic, entry: TopicMetadata | undefined, version: number): void {
    const { nowMs, host } = this.context;
    // Every refresh lengthens the pause before the next, so a lasting fault cannot flood the cluster.
    if (nowMs - topic.backoff.untilMs > RESET_BACKOFF_AFTER_MS) topic.backoff.reset();
    topic.backoff.fail();
    topic.isStale = false;
    this.#updateWanted(topic);
    const isFound = entry?.errorCode === KafkaError.NONE && entry.partitions.length > 0;
    const code = entry?.errorCode || KafkaError.LEADER_NOT_AVAILABLE;
    const error = isFound ? null : brokerFailure(code, `Topic "${topic.name}"`);
    topic.setLastError(error);
    if (isFound) {
      topic.update(entry, version >= TRUSTED_EPOCHS_FROM_VERSION);
      topic.refreshedAtMs = topic.lacksLeaders ? -Infinity : nowMs;
      this.#markRacks(topic);
    }
    const refusal = error && isFinal(error) ? error : null;
    if (error && (refusal || nowMs - topic.failingSinceMs >= REPORT_MISSING_AFTER_MS)) host.onProblem(error);
    this.events.onAnswer(topic, refusal);
  }
}

/** Whether asking again for a topic is pointless after this error. */
function isFinal({ kafkaCode }: Failure): boolean {
  return FINAL_ERRORS.includes(kafkaCode as number);
}
