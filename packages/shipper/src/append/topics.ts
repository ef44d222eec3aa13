import type { Producer, ProducerError, Topic } from 'millrace';
import { causeOf, LineError } from '../line-error';
import type { Chunk } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { Prepared } from '../transform/preparer';
import type { OwnMessage } from '../transform/transform';

/** How long a cluster that answers is given, twice over, to find or create a topic. */
const LOOK_UP_MS = 2000;

/** A file waits for a topic that is not found this soon, so that the input's other files need not. */
const GLANCE_MS = 250;

/** Lines can name any number of missing topics. No more than this many are remembered. */
const MAX_KNOWN = 10_000;

/** How long a missing topic or partition is believed to stay missing. */
const REMEMBER_MS = 30_000;

/** More than the lengths of a record's fields can take in Kafka's format. */
const FIELD_OVERHEAD_BYTES = 10;

export type TopicWriter = Pick<Topic, 'name' | 'partitions' | 'ready' | 'tryAppendMany' | 'tryAppendSlices'>;

/** The span that waits: for this topic, or else for room in the rejects file. */
export interface Wait {
  index: number;
  topic?: string;
}

interface Known {
  /** The topic's partitions, or the reason why it cannot be written to. */
  partitions: number | string;
  atMs: number;
}

/** The topics that one input writes to from one thread: its own, and those that its lines name. */
export class Topics {
  private readonly writers = new Map<string, TopicWriter>();
  private readonly known = new Map<string, Known>();
  /** The partition counts of topics that were created again with fewer than they had. */
  private readonly shrunk = new Map<string, number>();

  constructor(
    private readonly producer: { topic(name: string): TopicWriter },
    private readonly cluster: Pick<Producer, 'stats'>,
    /** Absent if every message names its topic. */
    readonly own: string | undefined,
    private readonly recipe: Recipe,
  ) {}

  writer(name: string): TopicWriter {
    let writer = this.writers.get(name);
    if (!writer) {
      writer = this.producer.topic(name);
      this.writers.set(name, writer);
    }
    return writer;
  }

  /** For the input's own topic, whose count at the start is given, or one that `check` has passed. */
  partitionCount(name: string, ownAtStart: number): number {
    return (
      this.shrunk.get(name) ?? (name === this.own ? ownAtStart : (this.known.get(name)?.partitions as number))
    );
  }

  /** Call when the topic lacks a partition that its count promised. */
  async recount(name: string): Promise<void> {
    this.shrunk.set(name, (await this.writer(name).partitions()).length);
  }

  /**
   * Makes a bad line of each whose messages the producer might not all take, so that a line is sent whole or
   * not at all. A record for a missing topic would wait in the buffer for ever, and the checkpoint with it. So its
   * line goes to the fallback topic, waits in its file, or is bad. Resolves to the first line that waits.
   */
  async check(lines: Prepared[], { partitionCount, waits }: Chunk): Promise<Wait | undefined> {
    const { own, recipe } = this;
    if (own && !this.known.has(own)) this.known.set(own, { partitions: partitionCount, atMs: -Infinity });
    const isWaitedFor = waits && !recipe.fallbackTopic && !recipe.topicFromFields;
    let isLookedUp = false;
    for (let index = 0; index < lines.length; index++) {
      const messages = lines[index];
      if (typeof messages === 'string') continue;
      try {
        for (const message of messages) {
          if (messages.length > 1) this.checkSize(message);
          if (this.has(message)) continue;
          if (!isWaitedFor && !isLookedUp) await this.lookUpAll(lines);
          isLookedUp = true;
          const topic = await this.route(message, waits, !!isWaitedFor);
          if (topic !== undefined) return { index, topic };
        }
      } catch (error) {
        lines[index] = causeOf(error);
      }
    }
    return undefined;
  }

  private has({ topic = this.own as string, partition = 0 }: OwnMessage): boolean {
    const count = this.known.get(topic)?.partitions;
    return typeof count === 'number' && partition < count;
  }

  /** Side by side, because each missing topic takes seconds. */
  private async lookUpAll(lines: Prepared[]): Promise<void> {
    const messages = lines.flatMap((line) => (typeof line === 'string' ? [] : line));
    const topics = new Set(messages.flatMap((message) => (this.has(message) ? [] : (message.topic ?? []))));
    await Promise.all([...topics].map((topic) => this.partitionsOf(topic)));
  }

  /** Resolves to the topic that the message must wait for, if any. Throws if its line is bad. */
  private async route(
    message: OwnMessage,
    waits: Chunk['waits'],
    isWaitedFor: boolean,
  ): Promise<string | undefined> {
    const { fallbackTopic, transform } = this.recipe;
    const { topic = this.own as string, partition = 0 } = message;
    const mayWait = isWaitedFor || topic === fallbackTopic;
    if (waits && mayWait && typeof this.known.get(topic)?.partitions !== 'number') {
      const found = waits.awaitedTopics.get(topic) ?? (await this.ask(topic, GLANCE_MS, true));
      if (!found) return topic;
      this.known.set(topic, { partitions: found, atMs: performance.now() });
    }
    const partitions = await this.partitionsOf(topic);
    if (typeof partitions === 'string' && fallbackTopic !== undefined && topic !== fallbackTopic) {
      message.topic = fallbackTopic;
      return this.route(message, waits, isWaitedFor);
    }
    if (typeof partitions === 'string')
      throw new LineError(
        `${transform ? 'the transform returned' : 'it goes to'} the topic "${topic}". ${partitions}`,
      );
    if (partition < partitions) return undefined;
    throw new LineError(
      `the transform returned partition ${partition}, but the topic "${topic}" has partitions 0 to ${partitions - 1}.`,
    );
  }

  private checkSize({ key, value, headers = [] }: OwnMessage): void {
    let bytes = 0;
    for (const field of [key, value, ...headers.flat()])
      bytes += FIELD_OVERHEAD_BYTES + Buffer.byteLength(field ?? '');
    if (bytes <= this.recipe.safeRecordBytes) return;
    throw new LineError(
      `the transform returned several messages, and one is over ${this.recipe.safeRecordBytes} bytes with its ` +
        'key and headers, so none was sent. If the topic takes larger records, raise -X message.max.bytes=N.',
    );
  }

  private async partitionsOf(topic: string): Promise<number | string> {
    const known = this.known.get(topic);
    if (known && performance.now() - known.atMs <= REMEMBER_MS) return known.partitions;
    const found = await this.lookUp(topic);
    // Lines that have already passed the check rely on the count.
    const earlier = this.known.get(topic)?.partitions;
    const partitions = typeof found === 'string' && typeof earlier === 'number' ? earlier : found;
    if (this.known.size >= MAX_KNOWN) this.forgetMissing();
    this.known.set(topic, { partitions, atMs: performance.now() });
    return partitions;
  }

  private forgetMissing(): void {
    for (const [topic, { partitions }] of this.known) {
      if (typeof partitions === 'number') continue;
      this.known.delete(topic);
      this.writers.delete(topic);
    }
  }

  /** An outage must not pass for a missing topic, so the cluster has to answer in between. */
  private async lookUp(topic: string): Promise<number | string> {
    for (let misses = 0; misses < 2; ) {
      const found = await this.ask(topic, LOOK_UP_MS);
      if (found !== undefined) return found;
      misses = (await this.isAnswering()) ? misses + 1 : 0;
    }
    return 'The cluster does not have it. Create it, or name another.';
  }

  /** Throws if the producer gives up on the cluster. */
  private async isAnswering(): Promise<boolean> {
    const { own } = this;
    if (own === undefined)
      return this.cluster
        .stats()
        .brokers.some(({ state, requestsInFlight }) => state === 'ready' && requestsInFlight <= 1);
    if ((await this.ask(own, LOOK_UP_MS)) !== undefined) return true;
    await this.writer(own).partitions();
    return false;
  }

  /** Undefined if no answer came in time. With `waitsForRights`, also if the broker denies the topic. */
  private async ask(
    topic: string,
    timeoutMs: number,
    waitsForRights = false,
  ): Promise<number | string | undefined> {
    try {
      return (await this.writer(topic).partitions({ timeoutMs })).length;
    } catch (error) {
      const { code, message } = error as ProducerError;
      if (code === 'BROKER_ERROR' && waitsForRights) return undefined;
      if (['INVALID_TOPIC', 'LIMIT_EXCEEDED', 'BROKER_ERROR'].includes(code)) return message;
      if (code === 'TIMEOUT' || code === 'METADATA_TIMEOUT') return undefined;
      throw error;
    }
  }
}
