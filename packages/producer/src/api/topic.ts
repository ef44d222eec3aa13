import { type PartitionInfo, toError } from '@millrace/contract';
import { tryAppendMany } from '../send/append-many';
import { persistBatch, sendBatch } from '../send/batch-call';
import { noMetadata } from '../send/failures';
import { MessageSource, SliceSource } from '../send/sources';
import type { TopicSender } from '../send/topic-sender';
import { within } from '../thread/deadline';
import type { Deadline, Delivery, Message, OnOutcome, ReceiptOptions, Slices, Topic } from '../types';

/** What users hold of a topic. It shows none of the internals. */
export class PublicTopic<V, K> implements Topic<V, K> {
  readonly name: string;
  readonly #sender: TopicSender;

  constructor(sender: TopicSender) {
    this.name = sender.topic.name;
    this.#sender = sender;
  }

  send(message: Message<V, K>, options?: Deadline): Promise<Delivery> {
    return this.#sender.send(message, options);
  }

  sendBatch(messages: readonly Message<V, K>[], options?: Deadline): Promise<Delivery[]> {
    return sendBatch({ scope: this.#sender.scope, messages, senderOf: () => this.#sender }, options);
  }

  persistBatch(messages: readonly Message<V, K>[], options?: Deadline): Promise<void> {
    return persistBatch({ scope: this.#sender.scope, messages, senderOf: () => this.#sender }, options);
  }

  tryAppend(message: Message<V, K>, onOutcome?: OnOutcome): boolean {
    return this.#sender.tryAppend(message, onOutcome);
  }

  tryAppendMany(
    messages: readonly Message<V, K>[],
    from?: number,
    listener?: OnOutcome | ReceiptOptions,
  ): number {
    return tryAppendMany(this.#sender, () => new MessageSource(messages, from), listener);
  }

  tryAppendSlices(slices: Slices, from?: number, to?: number, listener?: OnOutcome | ReceiptOptions): number {
    return tryAppendMany(this.#sender, () => new SliceSource(slices, from, to), listener);
  }

  appendSync(message: Message<V, K>): void {
    this.#sender.appendSync(message);
  }

  ready(options?: Deadline): Promise<void> {
    return this.#sender.readiness.ready(options);
  }

  flush(options?: Deadline): Promise<void> {
    const { topic, session } = this.#sender;
    return within<void>(session.link, options, (settle) => session.flush(settle, topic));
  }

  persist(options?: Deadline): Promise<void> {
    const { topic, session } = this.#sender;
    return within<void>(session.link, options, (settle) => session.persist(settle, topic));
  }

  logStartOffset(partition: number): number | null {
    return this.#sender.topic.logStartOffset(partition);
  }

  partitions(options?: Deadline): Promise<readonly PartitionInfo[]> {
    const { topic, scope } = this.#sender;
    const { link, settings } = scope.session;
    // A producer that hardly waits for room must still wait for an answer.
    const timeoutMs = Math.max(settings.maxBlockMs, settings.requestTimeoutMs);
    return within(
      link,
      options,
      (settle) => {
        let withdraw: () => void;
        const ask = (): void => {
          topic.sync();
          withdraw = link.ask({ kind: 'describe', topic: topic.index, name: topic.name }, (failure) => {
            topic.sync();
            // With no failure and no partitions, the topic had no place in the table, or has lost it since.
            if (!failure && topic.partitions.length === 0) ask();
            else settle(failure && toError(failure), topic.partitions);
          });
        };
        ask();
        return (error) => {
          withdraw();
          settle(error);
        };
      },
      { timeoutMs, reason: noMetadata(topic, timeoutMs) },
    );
  }
}
