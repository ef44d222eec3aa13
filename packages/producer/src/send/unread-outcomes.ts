import type { SenderLink } from '../thread/sender-link';
import type { Limits } from './limits';
import type { Tickets } from './tickets';

/** A thread that never yields reads its outcomes at this many, or they would fill its port. */
const MAX_UNREAD = 65_536;
/** A caller whose records are handed back this often, and who has not yielded since, is spinning. */
const SPINNING_FROM = 64;

/**
 * Decides when a thread that never yields reads its outcomes during a send. That is done as seldom as can be:
 * a callback may send too, and its record then overtakes that of the call which it has interrupted.
 */
export class UnreadOutcomes {
  #handedBack = 0;
  #handedBackInCallbacks = 0;
  #readAtLastHandBack = 0;

  constructor(
    private readonly link: SenderLink,
    private readonly tickets: Tickets,
    private readonly limits: Limits,
  ) {}

  /** `failsWhenCrowded` says that the call has no way to hand its record back if it gets no ticket. */
  beforeSend(failsWhenCrowded: boolean): void {
    const { count } = this.tickets;
    if (failsWhenCrowded && count >= this.limits.crowdedFrom) this.#readFrom(1);
    else if (count >= MAX_UNREAD) this.#readFrom(MAX_UNREAD);
  }

  /** Call this when a call has accepted nothing. A caller that spins would otherwise never get a ticket. */
  afterHandBack(): void {
    if (this.tickets.count < this.limits.crowdedFrom) return;
    if (this.link.isBusy ? this.#spinsInCallback() : this.#spins()) this.link.drain();
  }

  #readFrom(least: number): void {
    const unread = (this.link.writer.outcomesPosted - this.tickets.outcomesRead) | 0;
    if (unread >= least) this.link.drainUnlessBusy();
  }

  #spins(): boolean {
    if (this.#handedBack++ === 0) {
      queueMicrotask(() => {
        this.#handedBack = 0;
      });
    }
    return this.#handedBack >= SPINNING_FROM;
  }

  /** Each callback of one message from the sender may send until its record is handed back, without spinning. */
  #spinsInCallback(): boolean {
    const { outcomesRead, count } = this.tickets;
    if (outcomesRead !== this.#readAtLastHandBack) this.#handedBackInCallbacks = 0;
    this.#readAtLastHandBack = outcomesRead;
    return ++this.#handedBackInCallbacks >= count + SPINNING_FROM;
  }
}
