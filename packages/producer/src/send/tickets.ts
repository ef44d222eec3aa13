import { Receipt } from '@millrace/contract';
import type { SenderLink } from '../thread/sender-link';
import type { Delivery, ProducerError } from '../types';
import { type Listener, type Partner, tell } from './listeners';
import type { PendingSend } from './pending';
import type { TopicState } from './topic-state';

const FIRST_CAPACITY = 256;
/** Larger tables are dropped when no ticket is left. */
const KEPT_CAPACITY = 65_536;

/** The promises and callbacks that await this thread's records. A record carries its ticket's number. */
export class Tickets {
  count = 0;
  /** This counts modulo 2^32, as the sender's count of posted outcomes does. */
  outcomesRead = 0;
  /** The latest error that the sender gave to a ticket. */
  lastError: ProducerError | null = null;
  // These are indexed by ticket. Ticket 0 is never issued: it means that nothing awaits a record.
  #listeners: (Listener | null)[] = [null];
  #partners: Partner[] = [null];
  #topics: (TopicState | null)[] = [null];
  #timestamps = new Float64Array(FIRST_CAPACITY);
  /** A stack of the tickets that may be issued again. */
  #free = new Int32Array(FIRST_CAPACITY);
  #freeCount = 0;
  #isHolding = false;

  constructor(private readonly link: SenderLink) {}

  /** Call this before the append: after it, a stack overflow would leave a record that nobody awaits. */
  issue(record: PendingSend, topic: TopicState, listener: Listener | null, partner: Partner): void {
    if (!this.#isHolding) this.#hold();
    if (this.#listeners.length === this.#timestamps.length) this.#grow();
    const ticket = this.#freeCount > 0 ? this.#free[--this.#freeCount] : this.#listeners.length;
    const { interception } = record;
    if (interception !== null) {
      interception.listener = listener;
      interception.partner = partner;
    }
    this.#listeners[ticket] = interception ?? listener;
    this.#partners[ticket] = interception === null ? partner : 0;
    this.#topics[ticket] = topic;
    this.#timestamps[ticket] = record.timestamp;
    this.count++;
    topic.pendingSends++;
    // The sign tells the sender that only interceptors listen, so a failure must reach `onError` too.
    record.ticket = listener === null ? -ticket : ticket;
  }

  /** Takes back the ticket of a record that was not accepted, if it has one. Nobody is told. */
  cancel(record: PendingSend): void {
    const { ticket } = record;
    record.ticket = 0;
    if (ticket !== 0) this.#remove(Math.abs(ticket));
  }

  deliver(receipts: ArrayLike<number>): void {
    this.outcomesRead = (this.outcomesRead + receipts.length / Receipt.size) | 0;
    for (let at = 0; at < receipts.length; at += Receipt.size) {
      const ticket = receipts[at + Receipt.ticket] | 0;
      const topic = this.#topics[ticket];
      if (!topic) continue;
      const offset = receipts[at + Receipt.offset];
      const appendTimeMs = receipts[at + Receipt.appendTimeMs];
      // With a literal, V8 would see a burst of these survive, and from then on make them all in the old heap.
      const delivery = {} as { -readonly [Name in keyof Delivery]: Delivery[Name] };
      delivery.topic = topic.name;
      delivery.partition = receipts[at + Receipt.partition] | 0;
      delivery.offset = offset < 0 ? null : offset;
      delivery.timestamp = appendTimeMs < 0 ? this.#timestamps[ticket] : appendTimeMs;
      this.settle(ticket, null, delivery);
    }
  }

  fail(tickets: number[], error: ProducerError): void {
    this.outcomesRead = (this.outcomesRead + tickets.length) | 0;
    this.lastError = error;
    for (const ticket of tickets) this.settle(ticket, error, undefined);
  }

  failAll(error: ProducerError): void {
    for (let ticket = 1; ticket < this.#listeners.length; ticket++) this.settle(ticket, error, undefined);
  }

  settle(ticket: number, error: ProducerError | null, delivery: Delivery | undefined): void {
    const listener = this.#listeners[ticket];
    if (!listener) return;
    const partner = this.#partners[ticket];
    this.#remove(ticket);
    tell(listener, partner, error, delivery);
  }

  #remove(ticket: number): void {
    (this.#topics[ticket] as TopicState).pendingSends--;
    this.#listeners[ticket] = null;
    this.#partners[ticket] = null;
    this.#topics[ticket] = null;
    this.#free[this.#freeCount++] = ticket;
    if (--this.count === 0) this.#release();
  }

  #hold(): void {
    this.link.hold();
    this.#isHolding = true;
  }

  #release(): void {
    this.link.release();
    this.#isHolding = false;
    if (this.#listeners.length <= KEPT_CAPACITY) return;
    this.#listeners = [null];
    this.#partners = [null];
    this.#topics = [null];
    this.#freeCount = 0;
    this.#timestamps = new Float64Array(FIRST_CAPACITY);
    this.#free = new Int32Array(FIRST_CAPACITY);
  }

  #grow(): void {
    const timestamps = new Float64Array(2 * this.#timestamps.length);
    const free = new Int32Array(timestamps.length);
    timestamps.set(this.#timestamps);
    free.set(this.#free);
    this.#timestamps = timestamps;
    this.#free = free;
  }
}
