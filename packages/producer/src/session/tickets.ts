import { Receipt } from '@millrace/contract';
import type { Delivery, OnOutcome, ProducerError } from '../types';
import type { SenderLink } from './sender-link';
import { throwLater } from './warnings';

const KEPT_TICKETS = 65_536;

/** Stands for a record's listener, which `nameLast` gives once the record is in and before any user code runs. */
export const NAMED_LATER: OnOutcome = () => {};

export interface OutcomeList {
  set(index: number, error: ProducerError | null, delivery?: Delivery): void;
}

export type Resolve = (delivery: Delivery) => void;
export type Reject = (error: ProducerError) => void;

function callBack(onOutcome: OnOutcome, error: ProducerError | null, delivery: Delivery | undefined): void {
  try {
    onOutcome(error, delivery);
  } catch (thrown) {
    throwLater(thrown);
  }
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
  /** A callback and null, a promise's two functions, or a list and an index. A closure for each would cost more. */
  #listeners: (OnOutcome | Resolve | OutcomeList | null)[] = [null];
  #partners: (Reject | number | null)[] = [null];
  #last = 0;
  #topics: string[] = [''];
  #timestamps: number[] = [0.5];
  #free: number[] = [];

  constructor(private readonly link: SenderLink) {}

  issue(onOutcome: OnOutcome, topic: string, timestamp: number): void {
    const ticket = this.next;
    this.#last = ticket;
    this.#listeners[ticket] = onOutcome;
    this.#partners[ticket] = null;
    this.#topics[ticket] = topic;
    this.#timestamps[ticket] = timestamp;
    this.next = this.#free.pop() ?? this.#listeners.length;
    if (this.count++ === 0) this.link.hold();
  }

  nameLast(resolve: Resolve, reject: Reject): void;
  nameLast(list: OutcomeList, index: number): void;
  nameLast(listener: Resolve | OutcomeList, partner: Reject | number): void {
    this.#listeners[this.#last] = listener;
    this.#partners[this.#last] = partner;
  }

  deliver(receipts: Float64Array): void {
    this.outcomesRead = (this.outcomesRead + receipts.length / Receipt.size) | 0;
    for (let at = 0; at < receipts.length; at += Receipt.size) {
      const ticket = receipts[at + Receipt.ticket] | 0;
      const offset = receipts[at + Receipt.offset];
      const appendTimeMs = receipts[at + Receipt.appendTimeMs];
      // Not a literal: V8 would see a burst of these survive, and from then on make them all in the old heap.
      const delivery = {} as { -readonly [Name in keyof Delivery]: Delivery[Name] };
      delivery.topic = this.#topics[ticket];
      delivery.partition = receipts[at + Receipt.partition] | 0;
      delivery.offset = offset < 0 ? null : offset;
      delivery.timestamp = appendTimeMs < 0 ? this.#timestamps[ticket] : appendTimeMs;
      this.#settle(ticket, null, delivery);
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
    const listener = this.#listeners[ticket];
    if (!listener) return;
    const partner = this.#partners[ticket];
    this.#listeners[ticket] = null;
    this.#partners[ticket] = null;
    this.#free.push(ticket);
    if (--this.count === 0) this.#rest();
    if (typeof partner === 'number') (listener as OutcomeList).set(partner, error, delivery);
    else if (partner === null) callBack(listener as OnOutcome, error, delivery);
    else if (error) partner(error);
    else (listener as Resolve)(delivery as Delivery);
  }

  #rest(): void {
    this.link.release();
    if (this.#listeners.length <= KEPT_TICKETS) return;
    this.#listeners = [null];
    this.#partners = [null];
    this.#topics = [''];
    this.#timestamps = [0.5];
    this.#free = [];
    this.next = 1;
  }
}
