import type { ProducerError, Topic } from 'millrace';
import { causeOf, LineError } from '../line-error';
import type { Recipe } from '../recipe';
import type { Prepared } from '../transform/preparer';
import type { OwnMessage } from '../transform/transform';

/** How long a cluster that answers is given, twice over, to find or create a topic. */
const LOOK_UP_MS = 2000;

/** How long a missing topic or partition is believed to stay missing. */
const REMEMBER_MS = 30_000;

/** More than the lengths of a record's fields can take in Kafka's format. */
const FIELD_OVERHEAD_BYTES = 10;

export type TopicWriter = Pick<Topic, 'name' | 'partitions' | 'ready' | 'tryAppend' | 'tryAppendSlices'>;

interface Known {
  /** The topic's partitions, or the reason why it cannot be written to. */
  partitions: number | string;
  atMs: number;
}

/** The topics that one input writes to from one thread: its own, and those that its transform names. */
export class Topics {
  readonly own: TopicWriter;
  private readonly writers = new Map<string, TopicWriter>();
  private readonly known = new Map<string, Known>();
  /** The partition counts of topics that were created again with fewer than they had. */
  private readonly shrunk = new Map<string, number>();

  constructor(
    private readonly producer: { topic(name: string): TopicWriter },
    name: string,
    private readonly recipe: Recipe,
  ) {
    this.own = this.writer(name);
  }

  writer(name: string): TopicWriter {
    let writer = this.writers.get(name);
    if (!writer) {
      writer = this.producer.topic(name);
      this.writers.set(name, writer);
    }
    return writer;
  }

  /** For a topic that `check` has passed, or whose count at the start is given. */
  partitionCount(name: string, atStart?: number): number {
    return this.shrunk.get(name) ?? atStart ?? (this.known.get(name)?.partitions as number);
  }

  /** Call when the topic lacks a partition that its count promised. */
  async recount(name: string): Promise<void> {
    this.shrunk.set(name, (await this.writer(name).partitions()).length);
  }

  /**
   * Makes a bad line of each whose messages the producer might not all take, so that a line is sent whole or
   * not at all. A record for a missing topic would also wait in the buffer for ever, and the checkpoint with it.
   */
  async check(lines: Prepared[], ownPartitions: number): Promise<void> {
    const ownName = this.own.name;
    if (!this.known.has(ownName)) this.known.set(ownName, { partitions: ownPartitions, atMs: -Infinity });
    for (let index = 0; index < lines.length; index++) {
      const messages = lines[index];
      if (typeof messages === 'string') continue;
      try {
        for (const message of messages) {
          if (messages.length > 1) this.checkSize(message);
          const { topic = ownName, partition = 0 } = message;
          const count = this.known.get(topic)?.partitions;
          if (typeof count !== 'number' || partition >= count) await this.checkPartition(topic, partition);
        }
      } catch (error) {
        lines[index] = causeOf(error);
      }
    }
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

  private async checkPartition(topic: string, partition: number): Promise<void> {
    let known = this.known.get(topic);
    if (!known || performance.now() - known.atMs > REMEMBER_MS) {
      const found = await this.lookUp(topic);
      // Lines that have already passed the check rely on the count.
      const earlier = this.known.get(topic)?.partitions;
      known = {
        partitions: typeof found === 'string' && typeof earlier === 'number' ? earlier : found,
        atMs: performance.now(),
      };
      this.known.set(topic, known);
    }
    const { partitions } = known;
    if (typeof partitions === 'string')
      throw new LineError(`the transform returned the topic "${topic}". ${partitions}`);
    if (partition >= partitions) {
      throw new LineError(
        `the transform returned partition ${partition}, but the topic "${topic}" has partitions 0 to ${partitions - 1}.`,
      );
    }
  }

  /** An outage must not pass for a missing topic, so the cluster has to answer for the input's own in between. */
  private async lookUp(topic: string): Promise<number | string> {
    for (let misses = 0; misses < 2; ) {
      const found = await this.ask(topic);
      if (found !== undefined) return found;
      if ((await this.ask(this.own.name)) !== undefined) misses++;
      else {
        misses = 0;
        await this.own.partitions();
      }
    }
    return 'The cluster does not have it. Create it, or return another.';
  }

  /** Undefined if no answer came in time. */
  private async ask(topic: string): Promise<number | string | undefined> {
    try {
      return (await this.writer(topic).partitions({ timeoutMs: LOOK_UP_MS })).length;
    } catch (error) {
      const { code, message } = error as ProducerError;
      if (['INVALID_TOPIC', 'LIMIT_EXCEEDED', 'BROKER_ERROR'].includes(code)) return message;
      if (code === 'TIMEOUT' || code === 'METADATA_TIMEOUT') return undefined;
      throw error;
    }
  }
}
