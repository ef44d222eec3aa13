import { Receipt } from '@millrace/contract';
import { Told } from '../thread/handlings';
import type { SenderLink } from '../thread/sender-link';
import type { Delivery, ProducerError } from '../types';
import { type Listener, type Partner, tell } from './listeners';
import type { PendingSend } from './pending';
import type { TopicState } from './topic-state';

const FIRST_CAPACITY = 256;
/** Larger tables are dropped when no ticket is left. */
const KEPT_CAPACITY = 131_072;

/** What the table holds for each ticket. They lie side by side, so that a ticket costs one cache miss. */
enum Entry {
  listener,
  partner,
  topic,
  size,
}

const emptyTable = (capacity: number): unknown[] => new Array(capacity * Entry.size).fill(null);

/**
 * The promises and callbacks that await this thread's records. A record carries its ticket's number. Tickets
 * are issued in turn round a table that is at most half full, so a search for a free one is short.
 */
export class Tickets {
  count = 0;
  /** This counts modulo 2^32, as the sender's count of posted outcomes does. */
  outcomesRead = 0;
  /** The latest error that the sender gave to a ticket. */
  lastError: ProducerError | null = null;
  #table = emptyTable(FIRST_CAPACITY);
  #timestamps = new Float64Array(FIRST_CAPACITY);
  #lastTicket = 0;
  #isHolding = false;

  constructor(private readonly link: SenderLink) {}

  /** Call this before the append: after it, a stack overflow would leave a record that nobody awaits. */
  issue(record: PendingSend, topic: TopicState, listener: Listener | null, partner: Partner): void {
    if (!this.#isHolding) this.#hold();
    if (2 * this.count >= this.#timestamps.length) this.#grow();
    const table = this.#table;
    let ticket = this.#lastTicket;
    // Ticket 0 is never issued: it means that nothing awaits a record.
    do ticket = ticket + 1 < this.#timestamps.length ? ticket + 1 : 1;
    while (table[ticket * Entry.size + Entry.topic] !== null);
    const { interception } = record;
    if (interception !== null) {
      interception.listener = listener;
      interception.partner = partner;
    }
    table[ticket * Entry.size + Entry.listener] = interception ?? listener;
    table[ticket * Entry.size + Entry.partner] = interception === null ? partner : 0;
    table[ticket * Entry.size + Entry.topic] = topic;
    this.#lastTicket = ticket;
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
      const topic = this.#table[ticket * Entry.size + Entry.topic] as TopicState | null;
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

  /** Returns what came of telling each listener. */
  fail(tickets: number[], error: ProducerError): unknown[] {
    this.outcomesRead = (this.outcomesRead + tickets.length) | 0;
    this.lastError = error;
    return tickets.map((ticket) => this.settle(ticket, error, undefined));
  }

  failAll(error: ProducerError): void {
    for (let ticket = 1; ticket < this.#timestamps.length; ticket++) this.settle(ticket, error, undefined);
  }

  settle(ticket: number, error: ProducerError | null, delivery: Delivery | undefined): unknown {
    const listener = this.#table[ticket * Entry.size + Entry.listener] as Listener | null;
    if (!listener) return Told.nobody;
    const partner = this.#table[ticket * Entry.size + Entry.partner] as Partner;
    this.#remove(ticket);
    return tell(listener, partner, error, delivery);
  }

  #remove(ticket: number): void {
    const table = this.#table;
    const at = ticket * Entry.size;
    (table[at + Entry.topic] as TopicState).pendingSends--;
    table[at + Entry.listener] = table[at + Entry.partner] = table[at + Entry.topic] = null;
    if (--this.count === 0) this.#release();
  }

  #hold(): void {
    this.link.hold();
    this.#isHolding = true;
  }

  #release(): void {
    this.link.release();
    this.#isHolding = false;
    if (this.#timestamps.length <= KEPT_CAPACITY) return;
    this.#timestamps = new Float64Array(FIRST_CAPACITY);
    this.#table.length = FIRST_CAPACITY * Entry.size;
  }

  #grow(): void {
    const capacity = this.#timestamps.length;
    const timestamps = new Float64Array(2 * capacity);
    timestamps.set(this.#timestamps);
    this.#table = this.#table.concat(emptyTable(capacity));
    this.#timestamps = timestamps;
    this.#lastTicket = capacity - 1;
  }
}
