import { type FailureReport, Receipt, type SenderMessage } from '@millrace/contract';
import type { ThreadSlot } from '@millrace/shared-memory';
import type { Port } from './surroundings';

const FIRST_RECEIPTS = 256;
/** Up to this many receipts cross to another thread sooner as a plain array than as a typed one. */
const MAX_PLAIN_RECEIPTS = 32;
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
    private readonly port: Port,
    readonly slot: ThreadSlot,
    readonly writer: number,
    private readonly maxReportBytes: number,
    /** The links that have receipts to post. This one adds itself. */
    private readonly withReceipts: ThreadLink[],
  ) {}

  addReceipt(ticket: number, partition: number, offset: number, appendTimeMs: number): void {
    if (this.#receiptEnd === this.#receipts.length) {
      const larger = new Float64Array(2 * this.#receipts.length);
      larger.set(this.#receipts);
      this.#receipts = larger;
    }
    const at = this.#receiptEnd;
    if (at === 0) this.withReceipts.push(this);
    this.#receipts[at + Receipt.ticket] = ticket;
    this.#receipts[at + Receipt.partition] = partition;
    this.#receipts[at + Receipt.offset] = offset;
    this.#receipts[at + Receipt.appendTimeMs] = appendTimeMs;
    this.#receiptEnd += Receipt.size;
  }

  postReceipts(): void {
    if (this.#receiptEnd === 0) return;
    const count = this.#receiptEnd / Receipt.size;
    this.slot.countPostedOutcomes(count);
    if (count <= MAX_PLAIN_RECEIPTS) {
      const receipts: number[] = [];
      for (let at = 0; at < this.#receiptEnd; at++) receipts.push(this.#receipts[at]);
      this.port.postMessage({ kind: 'delivered', receipts });
    } else {
      const receipts = this.#receipts.slice(0, this.#receiptEnd);
      const moved = receipts.byteLength >= MOVE_FROM_BYTES ? [receipts.buffer] : undefined;
      this.port.postMessage({ kind: 'delivered', receipts }, moved);
    }
    this.#receiptEnd = 0;
    this.slot.signal();
  }

  post(message: SenderMessage): void {
    this.postReceipts();
    if (message.kind === 'failed') this.slot.countPostedOutcomes(message.tickets.length);
    this.port.postMessage(message);
    this.slot.signal();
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
    this.slot.signal();
  }
}
