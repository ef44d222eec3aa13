import { type GiveUp, type Settle, within } from '../thread/deadline';
import type { Deadline } from '../types';
import { tooManyPending } from './failures';
import { PendingSend } from './pending';
import type { Scope } from './scope';
import type { TopicState } from './topic-state';

/** Remembers the record that was last handed back to its caller, so that `ready()` can wait for what it lacked. */
export class Readiness {
  /** Only its size and partition are set. */
  #handedBack: PendingSend | null = null;
  #lacksTicket = false;

  constructor(
    private readonly scope: Scope,
    private readonly topic: TopicState,
  ) {}

  awaitRoomFor(record: PendingSend): void {
    this.#handedBack = copyPlacement(record, this.#handedBack ?? new PendingSend());
    this.#lacksTicket = false;
  }

  awaitTicketFor(record: PendingSend): void {
    this.awaitRoomFor(record);
    this.#lacksTicket = true;
  }

  ready(deadline: Deadline | undefined): Promise<void> {
    const { scope, topic } = this;
    const { link, appender, waiting, limits, settings } = scope.session;
    const lacksTicket = this.#lacksTicket;
    const limit = lacksTicket
      ? { timeoutMs: settings.maxBlockMs, reason: tooManyPending(limits.maxPendingSends) }
      : undefined;
    const start = (settle: Settle<void>): GiveUp => {
      appender.checkOpen(topic, scope.transaction, false);
      scope.checkOpen();
      if (this.#handedBack === null) {
        settle(null);
        return settle;
      }
      const record = copyPlacement(this.#handedBack, new PendingSend());
      if (lacksTicket) return limits.whenTicketIsAllowed(topic, record, settle);
      const placeholder = waiting.addPlaceholder(topic, scope.transaction, record, settle);
      return (error) => waiting.withdraw(placeholder, error);
    };
    return within(link, deadline, start, limit);
  }
}

function copyPlacement({ partition, keyHash, bodyBytes }: PendingSend, target: PendingSend): PendingSend {
  return Object.assign(target, { partition, keyHash, bodyBytes });
}
