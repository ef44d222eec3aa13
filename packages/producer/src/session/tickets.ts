import { Receipt } from '@millrace/contract';
import type { Delivery, OnOutcome, ProducerError } from '../types';
import type { SenderLink } from './sender-link';
import { throwLater } from './warnings';

const KEPT_TICKETS = 65_536;

/** Stands for a record's promise, which `Tickets.promiseOfLast` makes once the record is in. */
export const PROMISED: OnOutcome = () => {};

/** The same for a record of a `sendBatch`, which `Tickets.list` names once the record is in. */
export const LISTED: OnOutcome = () => {};

export interface OutcomeList {
  set(index: number, error: ProducerError | null, delivery?: Delivery): void;
}

/** The promises and callbacks that await records in the arena. A record carries its ticket's number. */
export class Tickets {
  /** The number that `issue` will use. Never 0, which means that nothing awaits a record. */
  next = 1;
  count = 0;
  /** Modulo 2^32, like `Slot.outcomesPosted`. */
  outcomesRead = 0;
  /** The latest error that the sender gave to a ticket. */
  lastError: ProducerError | null = null;
  #callbacks: (OnOutcome | null)[] = [null];
  #resolvers: (((delivery: Delivery) => void) | null)[] = [null];
  #rejecters: (((error: ProducerError) => void) | null)[] = [null];
  #last = 0;
  #lists: (OutcomeList | null)[] = [null];
  #listIndexes: number[] = [0];
  #topics: string[] = [''];
  #timestamps: number[] = [0.5];
  #free: number[] = [];

  constructor(private readonly link: SenderLink) {}

  issue(onOutcome: OnOutcome, topic: string, timestamp: number): void {
    const ticket = this.next;
    this.#last = ticket;
    this.#callbacks[ticket] = onOutcome;
    this.#resolvers[ticket] = null;
    this.#rejecters[ticket] = null;
    this.#lists[ticket] = null;
    this.#listIndexes[ticket] = 0;
    this.#topics[ticket] = topic;
    this.#timestamps[ticket] = timestamp;
    this.next = this.#free.pop() ?? this.#callbacks.length;
    if (this.count++ === 0) this.link.hold();
  }

  /** For a ticket just issued as `PROMISED`. Closures round each promise would double what the collector copies. */
  promiseOfLast(): Promise<Delivery> {
    return new Promise(this.#keepSettlers);
  }

  readonly #keepSettlers = (
    resolve: (delivery: Delivery) => void,
    reject: (error: ProducerError) => void,
  ): void => {
    this.#resolvers[this.#last] = resolve;
    this.#rejecters[this.#last] = reject;
  };

  /** For a ticket just issued as `LISTED`. */
  list(ticket: number, list: OutcomeList, index: number): void {
    this.#lists[ticket] = list;
    this.#listIndexes[ticket] = index;
  }

  deliver(receipts: Float64Array): void {
    this.outcomesRead = (this.outcomesRead + receipts.length / Receipt.size) | 0;
    for (let at = 0; at < receipts.length; at += Receipt.size) {
      const ticket = receipts[at + Receipt.ticket] | 0;
      const offset = receipts[at + Receipt.offset];
      const appendTimeMs = receipts[at + Receipt.appendTimeMs];
      this.#settle(ticket, null, {
        topic: this.#topics[ticket],
        partition: receipts[at + Receipt.partition] | 0,
        offset: offset < 0 ? null : offset,
        timestamp: appendTimeMs < 0 ? this.#timestamps[ticket] : appendTimeMs,
      });
    }
  }

  fail(tickets: number[], error: ProducerError): void {
    this.outcomesRead = (this.outcomesRead + tickets.length) | 0;
    this.lastError = error;
    for (const ticket of tickets) this.#settle(ticket, error, undefined);
  }

  failAll(error: ProducerError): void {
    for (let ticket = 1; this.count > 0; ticket++) this.#settle(ticket, error, undefined);
  }

  #settle(ticket: number, error: ProducerError | null, delivery: Delivery | undefined): void {
    const onOutcome = this.#callbacks[ticket];
    if (!onOutcome) return;
    this.#callbacks[ticket] = null;
    if (onOutcome === PROMISED) this.#settlePromise(ticket, error, delivery);
    else if (onOutcome === LISTED) this.#settleListed(ticket, error, delivery);
    this.#free.push(ticket);
    if (--this.count === 0) this.#rest();
    try {
      onOutcome(error, delivery);
    } catch (thrown) {
      throwLater(thrown);
    }
  }

  #settlePromise(ticket: number, error: ProducerError | null, delivery: Delivery | undefined): void {
    if (error) this.#rejecters[ticket]?.(error);
    else this.#resolvers[ticket]?.(delivery as Delivery);
    this.#resolvers[ticket] = null;
    this.#rejecters[ticket] = null;
  }

  #settleListed(ticket: number, error: ProducerError | null, delivery: Delivery | undefined): void {
    this.#lists[ticket]?.set(this.#listIndexes[ticket], error, delivery);
    this.#lists[ticket] = null;
  }

  #rest(): void {
    this.link.release();
    if (this.#callbacks.length <= KEPT_TICKETS) return;
    this.#callbacks = [null];
    this.#resolvers = [null];
    this.#rejecters = [null];
    this.#lists = [null];
    this.#listIndexes = [0];
    this.#topics = [''];
    this.#timestamps = [0.5];
    this.#free = [];
    this.next = 1;
  }
}
