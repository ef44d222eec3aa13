import { checkTopicOptions } from './options/thread-options';
import { checkMessage } from './records/fields';
import { sendAll } from './send-batch';
import type { Session } from './session/session';
import { spoil } from './session/spoil';
import { PublicTopic } from './topic';
import { TopicWriter } from './topic-writer';
import type {
  Deadline,
  Delivery,
  ProducerError,
  ProducerRecord,
  ThreadOptions,
  Topic,
  TopicOptions,
} from './types';

/** What the records of one reference or transaction have in common. */
export class Scope {
  readonly #plainWriters = new Map<string, TopicWriter>();

  constructor(
    readonly session: Session,
    readonly options: ThreadOptions,
    /** A transaction's number, or a `Gate`. */
    public gate: number,
  ) {}

  topic<V, K>(name: string, options?: TopicOptions<V, K>): Topic<V, K> {
    return new PublicTopic(new TopicWriter(this, name, checkTopicOptions(options)));
  }

  send(record: ProducerRecord, deadline?: Deadline): Promise<Delivery> {
    try {
      return this.#writerOf(record).send(record, deadline);
    } catch (error) {
      return Promise.reject(this.refuse(error));
    }
  }

  sendBatch(records: readonly ProducerRecord[], deadline?: Deadline): Promise<Delivery[]> {
    return sendAll(this, records, (record) => this.#writerOf(record as ProducerRecord), deadline);
  }

  /** A transaction must not commit without a record that its program meant to send. */
  refuse(error: unknown): ProducerError {
    const refusal = error as ProducerError;
    if (refusal?.code !== 'TRANSACTION_STATE') spoil(this.session.arena, this.gate);
    return refusal;
  }

  #writerOf(record: ProducerRecord): TopicWriter {
    checkMessage(record);
    const { topic } = record;
    let writer = this.#plainWriters.get(topic);
    if (!writer) {
      writer = new TopicWriter(this, topic, {});
      this.#plainWriters.set(topic, writer);
    }
    return writer;
  }
}
