import { type Failure, failure, type Request } from '@millrace/contract';
import { type Arena, dequeAt, Gauge } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Intake } from './collector';
import type { Outcomes } from './outcomes';
import type { ThreadLink } from './threads';
import type { Routes } from './topics';
import type { TransactionGate } from './transaction-barrier';

type Reply = (failure: Failure | null, gate?: number) => void;

interface Parts {
  arena: Arena;
  core: SenderCore;
  routes: Routes;
  intake: Intake;
  outcomes: Outcomes;
  gate: TransactionGate | null;
  /** Makes what a reply announces visible first. */
  beforeReply(): void;
}

/** Answers what threads ask of the sender. */
export class Requests {
  constructor(private readonly parts: Parts) {}

  answer(link: ThreadLink, request: Request & { id: number }): void {
    const { core, routes, gate, beforeReply } = this.parts;
    const { id } = request;
    const reply: Reply = (error, gateNumber) => {
      link.questions.delete(id);
      link.lastContactMs = performance.now();
      beforeReply();
      link.post({ kind: 'reply', id, failure: error, gate: gateNumber });
    };
    if (request.kind === 'connect') link.questions.set(id, core.metadata.describe(null, reply));
    else if (request.kind === 'describe') {
      const { route } = routes.targetOf(dequeAt(request.topic));
      link.questions.set(
        id,
        core.metadata.describe(route.topic.name, (error) => reply(error ?? route.problem)),
      );
    } else if (request.kind === 'flush')
      link.questions.set(id, this.#flush(link, request.failuresAtCall, reply));
    else if (!gate)
      reply(
        failure(
          'TRANSACTION_STATE',
          'This producer has no transactionalId. Pass one to createProducer to use transactions.',
        ),
      );
    else if (request.kind === 'begin') gate.begin(link, reply);
    else if (request.kind === 'sendOffsets') gate.sendOffsets(request.gate, request.offsets, reply);
    else gate.end(request.gate, request.commit, reply);
  }

  withdraw(link: ThreadLink, id: number): void {
    link.questions.get(id)?.();
    link.questions.delete(id);
  }

  /** Returns a way to withdraw. A flush that nobody awaits any more must not use up the news of a failure. */
  #flush(link: ThreadLink, failuresAtCall: number, reply: Reply): () => void {
    const { arena, intake, outcomes } = this.parts;
    const failedMeanwhile = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown) !== failuresAtCall;
    const early = failedMeanwhile ? outcomes.lastFailure : null;
    let isWanted = true;
    intake.flush((awaited) => {
      if (!isWanted) return;
      const unseen = outcomes.promiseFreeFailures - link.promiseFreeFailuresSeen;
      link.promiseFreeFailuresSeen = outcomes.promiseFreeFailures;
      link.postOverflow();
      const cause = awaited ?? early ?? (unseen > 0 ? outcomes.lastPromiseFreeFailure : null);
      reply(cause && { ...cause, message: `Not every record was delivered. ${cause.message}` });
    });
    return () => {
      isWanted = false;
    };
  }
}
