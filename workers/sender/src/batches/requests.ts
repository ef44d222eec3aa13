import { type Failure, failure, type Request } from '@millrace/contract';
import { Gauge, type SenderArena } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Flushes } from './flushes';
import type { Outcomes } from './outcomes';
import type { ThreadLink } from './thread-link';
import type { Threads } from './threads';
import type { Topics } from './topics';
import type { TransactionBarrier } from './transaction-barrier';

type Reply = (failure: Failure | null, transaction?: number) => void;

interface Parts {
  arena: SenderArena;
  core: SenderCore;
  topics: Topics;
  flushes: Flushes;
  outcomes: Outcomes;
  threads: Threads;
  transaction: TransactionBarrier | null;
  /** Makes what a reply announces visible first. */
  beforeReply(): void;
  nowMs(): number;
}

/** Answers what threads ask of the sender. */
export class Requests {
  constructor(private readonly parts: Parts) {}

  answer(link: ThreadLink, request: Request & { id: number }): void {
    const { core, topics, threads, transaction, beforeReply, nowMs } = this.parts;
    const { id } = request;
    const reply: Reply = (error, number) => {
      link.questions.delete(id);
      link.lastContactMs = nowMs();
      beforeReply();
      link.post({ kind: 'reply', id, failure: error, gate: number });
    };
    if (request.kind === 'connect') link.questions.set(id, core.metadata.describe(null, reply));
    else if (request.kind === 'describe') {
      const state = topics.stateAt(request.topic);
      link.questions.set(
        id,
        core.metadata.describe(state.topic.name, (error) => reply(error ?? state.problem)),
      );
    } else if (request.kind === 'flush')
      link.questions.set(id, this.#flush(link, request.failuresAtCall, reply));
    else if (request.kind === 'collectUnread') {
      threads.reports.fallback = link;
      threads.collectUnread();
      reply(null);
    } else if (!transaction)
      reply(
        failure(
          'TRANSACTION_STATE',
          'This producer has no transactionalId. Pass one to createProducer to use transactions.',
        ),
      );
    else if (request.kind === 'begin') transaction.begin(link, reply);
    else if (request.kind === 'sendOffsets') transaction.sendOffsets(request.gate, request.offsets, reply);
    else transaction.end(request.gate, request.commit, reply);
  }

  withdraw(link: ThreadLink, id: number): void {
    link.questions.get(id)?.();
    link.questions.delete(id);
  }

  /** Returns a way to withdraw. A flush that nobody awaits any more must not use up the news of a failure. */
  #flush(link: ThreadLink, failuresAtCall: number, reply: Reply): () => void {
    const { arena, flushes, outcomes, threads } = this.parts;
    const failedMeanwhile = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown) !== failuresAtCall;
    const early = failedMeanwhile ? outcomes.lastFailure : null;
    return flushes.flush((awaited) => {
      const unseen = outcomes.promiseFreeFailures - link.promiseFreeFailuresSeen;
      link.promiseFreeFailuresSeen = outcomes.promiseFreeFailures;
      threads.reports.postOverflow(link);
      const cause = awaited ?? early ?? (unseen > 0 ? outcomes.lastPromiseFreeFailure : null);
      reply(cause && { ...cause, message: `Not every record was delivered. ${cause.message}` });
    });
  }
}
