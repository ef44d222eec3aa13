import { MAX_TOPICS } from '@millrace/shared-memory';
import { checkTopicOptions } from '../options/thread-options';
import { persistBatch, sendBatch } from '../send/batch-call';
import { type AnyMessage, checkMessage } from '../send/fields';
import type { Scope } from '../send/scope';
import { TopicSender } from '../send/topic-sender';
import type { Deadline, Delivery, ProducerRecord, Topic, TopicOptions } from '../types';
import { PublicTopic } from './topic';

/** The sending methods that a producer and a transaction share. */
export class Sending {
  readonly #senders = new Map<string, TopicSender>();
  #last: TopicSender | null = null;

  constructor(private readonly scope: Scope) {}

  topic<V, K>(name: string, options?: TopicOptions<V, K>): Topic<V, K> {
    return new PublicTopic(new TopicSender(this.scope, name, checkTopicOptions(options)));
  }

  send(record: ProducerRecord, deadline?: Deadline): Promise<Delivery> {
    let sender: TopicSender;
    try {
      sender = this.#senderOf(record);
    } catch (error) {
      return Promise.reject(this.scope.refuse(error));
    }
    return sender.send(record, deadline);
  }

  sendBatch(records: readonly ProducerRecord[], deadline?: Deadline): Promise<Delivery[]> {
    return sendBatch({ scope: this.scope, messages: records, senderOf: this.#senderOf }, deadline);
  }

  persistBatch(records: readonly ProducerRecord[], deadline?: Deadline): Promise<void> {
    return persistBatch({ scope: this.scope, messages: records, senderOf: this.#senderOf }, deadline);
  }

  readonly #senderOf = (record: AnyMessage): TopicSender => {
    checkMessage(record);
    const { topic } = record as ProducerRecord;
    if (this.#last !== null && this.#last.topic.name === topic) return this.#last;
    let sender = this.#senders.get(topic);
    if (!sender) {
      sender = new TopicSender(this.scope, topic, {});
      // Topics come and go, and no more than this many can be in use at once.
      if (this.#senders.size >= MAX_TOPICS) this.#senders.clear();
      this.#senders.set(topic, sender);
    }
    this.#last = sender;
    return sender;
  };
}
