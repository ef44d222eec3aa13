import type { Failure } from '@millrace/contract';
import { KafkaError, Metadata, type ResponseOf } from '@millrace/protocol';
import { brokerFailure } from './broker-errors';
import { type Cluster, Inquiry } from './cluster';
import type { Context } from './context';
import { Topic, type TopicMetadata } from './topic';

/** Leader epochs in earlier versions may be stale. */
const TRUSTED_EPOCHS_FROM_VERSION = 9;
const CALM_AFTER_MS = 5000;
const SECOND_OPINION_AFTER_REFRESHES = 3;
/** After this many requests in a row have brought nothing, the known brokers give way to the seeds. */
const REBOOTSTRAP_AFTER_FAILURES = 5;
const FINAL_ERRORS: readonly number[] = [
  KafkaError.INVALID_TOPIC_EXCEPTION,
  KafkaError.TOPIC_AUTHORIZATION_FAILED,
];

interface Question {
  /** Null asks only whether the cluster answers. */
  topic: Topic | null;
  sinceMs: number;
  onAnswer(failure: Failure | null): void;
}

/** Fetches metadata when it is needed, and only for the topics that need it, so an idle producer is silent. */
export class MetadataKeeper {
  readonly #topics = new Map<string, Topic>();
  readonly #stale = new Set<Topic>();
  readonly #questions = new Set<Question>();
  readonly #inquiry: Inquiry;
  #clusterId: string | null = null;

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly events: { onNewCluster(): void; onTopicRefused(topic: Topic, failure: Failure): void },
  ) {
    this.#inquiry = new Inquiry(context, cluster);
  }

  topic(name: string): Topic {
    const topic = this.#topics.get(name) ?? new Topic(this.context, name);
    this.#topics.set(name, topic);
    return topic;
  }

  /** Answers once a later request has found the topic, or shown that none will. Returns a way to withdraw. */
  describe(name: string | null, onAnswer: Question['onAnswer']): () => void {
    const question = { topic: name === null ? null : this.topic(name), sinceMs: Infinity, onAnswer };
    this.#questions.add(question);
    this.context.host.wake();
    return () => this.#questions.delete(question);
  }

  markStale(topic: Topic): void {
    this.#stale.add(topic);
  }

  /** For a topic that is being written to. */
  keepFresh(topic: Topic): void {
    if (this.context.nowMs - topic.refreshedAtMs < this.context.settings.metadataMaxAgeMs) return;
    topic.tooLargeBytes = Infinity;
    this.#stale.add(topic);
  }

  poll(): void {
    if (this.#stale.size + this.#questions.size === 0) return;
    this.#failHopelessQuestions();
    const questions = [...this.#questions].filter(({ topic }) => topic?.backoff.isOver ?? true);
    const topics = new Set([...this.#stale].filter((topic) => topic.backoff.isOver));
    for (const { topic } of questions) if (topic) topics.add(topic);
    if (topics.size + questions.length === 0) return;
    this.#inquiry.pursue<typeof Metadata>((node) => {
      const version = node.versionOf(Metadata);
      return {
        api: Metadata,
        body: {
          topics: [...topics].map(({ name }) => ({ name })),
          allowAutoTopicCreation: this.context.settings.allowAutoTopicCreation,
        },
        onResponse: (response) => this.#onResponse(response, version, topics, questions),
      };
    });
  }

  /** For when nothing is left to send: a refresh that cannot get through must not keep the sender dialling. */
  rest(): void {
    if (this.#stale.size > 0 && this.cluster.lastOutage) this.#stale.clear();
  }

  #failHopelessQuestions(): void {
    for (const question of this.#questions) {
      question.sinceMs = Math.min(question.sinceMs, this.context.nowMs);
      const outage = this.cluster.outageSince(question.sinceMs);
      if (outage && (outage.refused || question.topic === null)) this.#answer(question, outage.reason);
    }
  }

  #answer(question: Question, failure: Failure | null): void {
    if (this.#questions.delete(question)) question.onAnswer(failure);
  }

  #onResponse(
    response: ResponseOf<typeof Metadata>,
    version: number,
    asked: Set<Topic>,
    questions: Question[],
  ): void {
    if (response.errorCode !== KafkaError.NONE || response.brokers.length === 0) {
      const { backoff } = this.#inquiry;
      backoff.fail();
      if (
        response.errorCode === KafkaError.REBOOTSTRAP_REQUIRED ||
        backoff.failures >= REBOOTSTRAP_AFTER_FAILURES
      )
        this.cluster.replaceBrokers([]);
      else this.cluster.seekSecondOpinion();
      return;
    }
    this.#inquiry.backoff.reset();
    this.cluster.replaceBrokers(response.brokers);
    if (this.#clusterId !== null && response.clusterId !== this.#clusterId) this.events.onNewCluster();
    this.#clusterId = response.clusterId;

    const entries = new Map(response.topics.map((entry) => [entry.name, entry]));
    const verdicts = new Map<Topic | null, Failure | null>([[null, null]]);
    for (const topic of asked) {
      const verdict = this.#apply(topic, entries.get(topic.name), version);
      if (verdict !== undefined) verdicts.set(topic, verdict);
    }
    for (const question of questions) {
      const verdict = verdicts.get(question.topic);
      if (verdict !== undefined) this.#answer(question, verdict);
    }
  }

  /** Null if the topic is known now, its failure if asking again is pointless, and otherwise undefined. */
  #apply(topic: Topic, entry: TopicMetadata | undefined, version: number): Failure | null | undefined {
    const { nowMs, host } = this.context;
    // Every refresh lengthens the pause before the next, so a lasting fault cannot flood the cluster.
    if (nowMs - topic.backoff.untilMs > CALM_AFTER_MS) topic.backoff.reset();
    topic.backoff.fail();
    if (topic.backoff.failures >= SECOND_OPINION_AFTER_REFRESHES) this.cluster.seekSecondOpinion();
    this.#stale.delete(topic);
    if (entry?.errorCode === KafkaError.NONE && entry.partitions.length > 0) {
      topic.update(entry, version >= TRUSTED_EPOCHS_FROM_VERSION);
      topic.refreshedAtMs = topic.lacksLeaders ? -Infinity : nowMs;
      topic.lastError = null;
      host.onTopicChanged(topic);
      return null;
    }
    const code = entry?.errorCode || KafkaError.LEADER_NOT_AVAILABLE;
    topic.lastError = brokerFailure(code, `Topic "${topic.name}"`);
    if (!FINAL_ERRORS.includes(code)) return undefined;
    host.onProblem(topic.lastError);
    this.events.onTopicRefused(topic, topic.lastError);
    return topic.lastError;
  }
}
