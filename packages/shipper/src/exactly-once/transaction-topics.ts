import type { Producer, ProducerError, Topic } from 'millrace';
import { RECORD_FAULTS } from '../append/appender';
import type { TopicWriter } from '../append/topics';
import type { Cause, ChunkTransaction } from '../pipeline/task';

/**
 * One thread's topics, which write into whichever transaction the thread last joined.
 *
 * Once a transaction takes no more records, they are dropped and `refusal` is set. So a chunk always comes to its
 * end, and the main thread sends the whole transaction again.
 */
export class TransactionTopics {
  /** Why the current transaction lacks records, and so must not commit. */
  refusal?: Cause;
  private number = 0;
  private joining?: Promise<void>;
  private joined?: Producer;
  private readonly writers = new Map<string, Topic>();

  /** `cluster` answers questions about topics. Unlike a transactional producer, it is never replaced. */
  constructor(private readonly cluster: Pick<Producer, 'topic'>) {}

  /** No chunk of an earlier transaction may still be running. */
  join({ number, handle }: ChunkTransaction): Promise<void> | undefined {
    if (number === this.number) return this.joining;
    this.number = number;
    this.refusal = undefined;
    this.writers.clear();
    void this.joined?.close();
    this.joining = import('millrace')
      .then(async ({ attach }) => {
        this.joined = await attach(handle, { onError() {} });
      })
      .catch((error) => this.refuse(error));
    return this.joining;
  }

  topic(name: string): TopicWriter {
    const described = this.cluster.topic(name);
    return {
      name,
      partitions: (deadline) => described.partitions(deadline),
      ready: async () =>
        this.writerOf(name)
          ?.ready()
          .catch((error) => this.refuse(error)),
      tryAppendMany: (messages, from, listener) =>
        this.append(name, (topic) => topic.tryAppendMany(messages, from, listener), listener) ??
        messages.length,
      tryAppendSlices: (slices, from, to = slices.starts.length, listener) =>
        this.append(name, (topic) => topic.tryAppendSlices(slices, from, to, listener), listener) ?? to,
    };
  }

  /** Undefined if the records were dropped. They count as taken, so their listener is still called. */
  private append(
    name: string,
    append: (topic: Topic) => number,
    listener: Parameters<Topic['tryAppendMany']>[2],
  ): number | undefined {
    try {
      const topic = this.writerOf(name);
      if (topic) return append(topic);
    } catch (error) {
      this.refuse(error as ProducerError);
    }
    if (typeof listener === 'object')
      queueMicrotask(() => listener.onSettled({ from: 0, to: 0, failures: [] }));
    return undefined;
  }

  private writerOf(name: string): Topic | undefined {
    if (this.refusal) return undefined;
    let writer = this.writers.get(name);
    if (!writer) {
      writer = (this.joined as Producer).topic(name);
      this.writers.set(name, writer);
    }
    return writer;
  }

  /** A bad line, or an error that is not the producer's, is thrown on. */
  private refuse(error: ProducerError): void {
    const { code, message, kafkaError, written } = error;
    if (!written || RECORD_FAULTS.has(code)) throw error;
    this.refusal ??= { code, message, kafkaError };
  }
}
