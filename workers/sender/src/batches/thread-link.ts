import { FailedRun, type Failure, type FailureReport, Receipt, type SenderMessage } from '@millrace/contract';
import type { ThreadSlot } from '@millrace/shared-memory';
import type { Port } from './surroundings';
import { UnreadFailures } from './unread-failures';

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
  /** It doubles when it is full, and never shrinks. Converting a plain array for each message would be slow. */
  #receipts = new Float64Array(MAX_PLAIN_RECEIPTS * Receipt.size);
  #receiptEnd = 0;

  constructor(
    private readonly port: Port,
    readonly slot: ThreadSlot,
    readonly writer: number,
  ) {}

  addReceipt(
    ticket: number,
    index: number,
    count: number,
    partition: number,
    offset: number,
    appendTimeMs: number,
  ): void {
    const at = this.#receiptEnd;
    if (at === this.#receipts.length)
      this.#receipts = new Float64Array([...this.#receipts, ...this.#receipts]);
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
    const receipts = this.#receipts.subarray(0, this.#receiptEnd);
    const typed = count > MAX_PLAIN_RECEIPTS ? receipts.slice() : null;
    const moved = typed && typed.byteLength >= MOVE_FROM_BYTES ? [typed.buffer] : undefined;
    this.port.postMessage({ kind: 'delivered', receipts: typed ?? Array.from(receipts) }, moved);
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

  withdraw(question: number): void {
    this.questions.get(question)?.();
    this.questions.delete(question);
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
