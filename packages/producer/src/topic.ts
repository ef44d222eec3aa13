import { type PartitionInfo, toError } from '@millrace/contract';
import type { Run } from '@millrace/shared-memory';
import { APPEND_RUN, appendRun } from './append-run';
import { within } from './deadline';
import { sendAll } from './send-batch';
import { noMetadata } from './session/refusals';
import type { TopicWriter } from './topic-writer';
import type { Deadline, Delivery, Message, OnOutcome, Topic } from './types';

/** What users hold of a topic. It shows none of the internals. */
export class PublicTopic<V, K> implements Topic<V, K> {
  readonly name: string;
  readonly #writer: TopicWriter;

  constructor(writer: TopicWriter) {
    this.name = writer.route.name;
    this.#writer = writer;
  }

  send(message: Message<V, K>, options?: Deadline): Promise<Delivery> {
    return this.#writer.send(message, options);
  }

  sendBatch(messages: readonly Message<V, K>[], options?: Deadline): Promise<Delivery[]> {
    return sendAll(this.#writer.scope, messages, this.#writer, options);
  }

  tryAppend(message: Message<V, K>, onOutcome?: OnOutcome): boolean {
    return this.#writer.tryAppend(message, onOutcome);
  }

  [APPEND_RUN](message: Message<V, K>, run: Run): number {
    return appendRun(this.#writer, message, run);
  }

  appendSync(message: Message<V, K>): void {
    this.#writer.appendSync(message);
  }

  ready(options?: Deadline): Promise<void> {
    return this.#writer.ready(options);
  }

  partitions(options?: Deadline): Promise<readonly PartitionInfo[]> {
    const { route, scope } = this.#writer;
    const { arena, link, settings } = scope.session;
    // A producer that hardly waits for room must still wait for an answer.
    const timeoutMs = Math.max(settings.maxBlockMs, settings.requestTimeoutMs);
    return within(
      arena,
      options,
      (settle) => {
        const withdraw = link.ask({ kind: 'describe', topic: route.index }, (failure) => {
          route.sync();
          settle(failure && toError(failure), route.partitions);
        });
        return (error) => {
          withdraw();
          settle(error);
        };
      },
      { timeoutMs, reason: noMetadata(route, timeoutMs) },
    );
  }
}
