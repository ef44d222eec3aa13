import type { MessagePort } from 'node:worker_threads';
import {
  CREATOR,
  type FailureReport,
  failure,
  Receipt,
  type SenderMessage,
  type ThreadMessage,
} from '@millrace/contract';
import { type Arena, Gauge, MAX_THREADS, Slot, slotAt } from '@millrace/shared-memory';

const FIRST_RECEIPTS = 256;
/** A smaller buffer is cheaper to copy to another thread than to move. */
const MOVE_FROM_BYTES = 4096;
/** What a report costs besides its records. */
const REPORT_OVERHEAD_BYTES = 512;

/** The sender's end of one attached thread. */
export class ThreadLink {
  /** Its questions that the sender is still working on, each with a way to stop. */
  readonly questions = new Map<number, () => void>();
  /** Posted and not yet read. If the thread dies, they go to the creating thread. */
  readonly reports: FailureReport[] = [];
  lastContactMs = 0;
  promiseFreeFailuresSeen = 0;
  #reportBytes = 0;
  #overflow: FailureReport | null = null;
  #receipts = new Float64Array(FIRST_RECEIPTS * Receipt.size);
  #receiptEnd = 0;

  constructor(
    private readonly words: Int32Array,
    readonly port: MessagePort,
    readonly slot: number,
    readonly writer: number,
    private readonly maxReportBytes: number,
  ) {}

  read(field: Slot): number {
    return Atomics.load(this.words, slotAt(this.slot) + field);
  }

  addReceipt(ticket: number, partition: number, offset: number, appendTimeMs: number): void {
    if (this.#receiptEnd === this.#receipts.length) {
      const larger = new Float64Array(2 * this.#receipts.length);
      larger.set(this.#receipts);
      this.#receipts = larger;
    }
    const at = this.#receiptEnd;
    this.#receipts[at + Receipt.ticket] = ticket;
    this.#receipts[at + Receipt.partition] = partition;
    this.#receipts[at + Receipt.offset] = offset;
    this.#receipts[at + Receipt.appendTimeMs] = appendTimeMs;
    this.#receiptEnd += Receipt.size;
  }

  postReceipts(): void {
    if (this.#receiptEnd === 0) return;
    const receipts = this.#receipts.slice(0, this.#receiptEnd);
    this.#countOutcomes(this.#receiptEnd / Receipt.size);
    this.#receiptEnd = 0;
    const moved = receipts.byteLength >= MOVE_FROM_BYTES ? [receipts.buffer] : undefined;
    this.port.postMessage({ kind: 'delivered', receipts }, moved);
    this.#signal();
  }

  post(message: SenderMessage): void {
    this.postReceipts();
    if (message.kind === 'failed') this.#countOutcomes(message.tickets.length);
    this.port.postMessage(message);
    this.#signal();
  }

  /** Beyond the cap, records are only counted, and the count is posted once the thread reads again. */
  report(report: FailureReport): void {
    if (this.#reportBytes >= this.maxReportBytes) {
      this.#overflow = {
        ...report,
        records: new Uint8Array(),
        count: report.count + (this.#overflow?.count ?? 0),
      };
      return;
    }
    this.reports.push(report);
    this.#reportBytes += report.records.length + REPORT_OVERHEAD_BYTES;
    this.post(report);
  }

  onReportRead(): void {
    this.#reportBytes -= (this.reports.shift()?.records.length ?? 0) + REPORT_OVERHEAD_BYTES;
    this.postOverflow();
  }

  postOverflow(): void {
    const overflow = this.#overflow;
    if (!overflow) return;
    this.#overflow = null;
    this.reports.push(overflow);
    this.#reportBytes += REPORT_OVERHEAD_BYTES;
    this.post(overflow);
  }

  postLast(): void {
    this.postReceipts();
    this.postOverflow();
  }

  hangUp(): void {
    this.port.close();
    this.#signal();
  }

  #countOutcomes(count: number): void {
    Atomics.add(this.words, slotAt(this.slot) + Slot.outcomesPosted, count);
  }

  #signal(): void {
    const signal = slotAt(this.slot) + Slot.signal;
    Atomics.add(this.words, signal, 1);
    Atomics.notify(this.words, signal);
  }
}

export interface ThreadEvents {
  onJoin(link: ThreadLink): void;
  onMessage(link: ThreadLink, message: ThreadMessage): void;
  /** The port closes only when its thread can run no further instruction. Call `remove` after recovery. */
  onDeath(link: ThreadLink): void;
}

export class Threads {
  readonly creator: ThreadLink;
  readonly #byWriter = new Map<number, ThreadLink>();
  readonly #freeSlots: number[] = [];
  #lastWriter = CREATOR - 1;

  constructor(
    private readonly arena: Arena,
    creatorPort: MessagePort,
    private readonly maxReportBytes: number,
    private readonly events: ThreadEvents,
  ) {
    this.creator = this.#link(creatorPort);
  }

  get all(): Iterable<ThreadLink> {
    return this.#byWriter.values();
  }

  of(writer: number): ThreadLink | undefined {
    return this.#byWriter.get(writer);
  }

  admit(port: MessagePort): void {
    if (this.#byWriter.size >= MAX_THREADS) {
      const reason = failure(
        'LIMIT_EXCEEDED',
        `${MAX_THREADS} threads are already attached to this producer. End some, or create a second producer.`,
      );
      port.postMessage({ kind: 'turnedAway', failure: reason } satisfies SenderMessage);
      port.close();
      return;
    }
    const link = this.#link(port);
    this.events.onJoin(link);
    link.post({ kind: 'welcome', slot: link.slot, writer: link.writer });
  }

  remove(link: ThreadLink): void {
    for (const withdraw of link.questions.values()) withdraw();
    link.postOverflow();
    for (const report of link.reports) this.creator.report(report);
    this.arena.words.fill(0, slotAt(link.slot), slotAt(link.slot) + Slot.acquisitions);
    this.#byWriter.delete(link.writer);
    this.#freeSlots.push(link.slot);
    this.arena.setGauge(Gauge.threads, this.#byWriter.size);
  }

  #link(port: MessagePort): ThreadLink {
    const { arena, events } = this;
    const slot = this.#freeSlots.pop() ?? this.#byWriter.size + CREATOR;
    const link = new ThreadLink(arena.words, port, slot, ++this.#lastWriter, this.maxReportBytes);
    this.#byWriter.set(link.writer, link);
    arena.setGauge(Gauge.threads, this.#byWriter.size);
    arena.setGauge(Gauge.highestSlot, Math.max(slot, arena.gauge(Gauge.highestSlot)));
    port.on('message', (message) => events.onMessage(link, message));
    port.on('close', () => events.onDeath(link));
    return link;
  }
}
