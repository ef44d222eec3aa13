import { FailedRun, type Failure, type FailureReport, Receipt, type SenderMessage } from '@millrace/contract';
import type { ThreadSlot } from '@millrace/shared-memory';
import type { Port } from './surroundings';
import { UnreadFailures } from './unread-failures';

const FIRST_RECEIPTS = 256;
/** Up to this many receipts cross to another thread sooner as a plain array than as a typed one. */
const MAX_PLAIN_RECEIPTS = 32;
/** A smaller buffer is cheaper to copy to another thread than to move. */
const MOVE_FROM_BYTES = 4096;

/** The sender's end of one attached thread. */
export class ThreadLink {
  /** Its questions that the sender is still working on, each with a way to stop. */
  readonly questions = new Map<number, () => void>();
  readonly unreadReports = new UnreadFailures();
  /** The records of its `failed` messages, whose promises and callbacks have not heard yet. */
  readonly unreadRejections = new UnreadFailures();
  /** Counts the reports that were beyond the bound. It is posted once the thread reads again. */
  overflow: FailureReport | null = null;
  /** When the thread last sent a message, or was last given room or an answer. */
  lastContactMs = 0;
  /** When the thread was asked for a sign of life. It is Infinity once the thread has given one. */
  pingedAtMs = Infinity;
  /** The thread is in its `exit` listener, so none of its promises will be heard of again. */
  isExiting = false;
  #receipts = new Float64Array(FIRST_RECEIPTS * Receipt.size);
  #receiptEnd = 0;

  constructor(
    private readonly port: Port,
    readonly slot: ThreadSlot,
    readonly writer: number,
  ) {}

  get hasUnreadFailures(): boolean {
    return this.unreadReports.count + this.unreadRejections.count > 0 || this.overflow !== null;
  }

  addReceipt(
    ticket: number,
    index: number,
    count: number,
    partition: number,
    offset: number,
    appendTimeMs: number,
  ): void {
    if (this.#receiptEnd === this.#receipts.length) {
      const larger = new Float64Array(2 * this.#receipts.length);
      larger.set(this.#receipts);
      this.#receipts = larger;
    }
    const at = this.#receiptEnd;
    this.#receipts[at + Receipt.ticket] = ticket;
    this.#receipts[at + Receipt.index] = index;
    this.#receipts[at + Receipt.count] = count;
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
    this.port.postMessage(message);
    this.slot.signal();
  }

  /** Takes `FailedRun` structs. Returns the message's serial number. */
  postFailed(runs: number[], failure: Failure, refusal?: number, contents?: FailureReport): number {
    this.slot.countPostedOutcomes(runs.length / FailedRun.size);
    this.post({ kind: 'failed', runs, failure, refusal, contents });
    return ++this.unreadRejections.posted;
  }

  ping(nowMs: number): void {
    this.pingedAtMs = nowMs;
    this.post({ kind: 'ping' });
  }

  hangUp(): void {
    this.port.close();
    this.slot.signal();
  }
}
