import type { Sent } from '../commit/sent';
import { copyParts } from '../pipeline/slots';
import type { Cause, ChunkTransaction } from '../pipeline/task';
import type { Run } from '../run';
import { Replayer } from './replayer';

const CUT_SHORT: Cause = { code: 'TRANSACTION_ABORTED', message: 'The run stopped inside a chunk.' };

/**
 * The text of the open transaction, kept until that commits. An aborted transaction is sent again from here and
 * not from the files, which an outage may have outlasted.
 */
export class TransactionText {
  /** What chunks are appended to. Undefined from the start of a commit until the next transaction is open. */
  transaction?: ChunkTransaction;
  /** Set if a chunk was not wholly dealt with. The transaction may then hold records that no position counts. */
  isCutShort = false;
  /** By input. */
  private readonly byInput = new Map<number, Replayer>();
  /** Pages that are never written cost nothing. */
  private readonly memory: SharedArrayBuffer;
  private usedBytes = 0;

  constructor(
    private readonly capacityBytes: number,
    private readonly run: Run,
  ) {
    this.memory = new SharedArrayBuffer(capacityBytes);
  }

  private get replayers(): Replayer[] {
    return [...this.byInput.values()];
  }

  get isEmpty(): boolean {
    return !this.isCutShort && this.replayers.every(({ isEmpty }) => isEmpty);
  }

  get records(): number {
    return this.replayers.reduce((sum, { records }) => sum + records, 0);
  }

  /** Set if the transaction's records are not exactly those that the positions count. It must then be aborted. */
  get mismatch(): Cause | undefined {
    return (
      this.replayers.map(({ refusal }) => refusal).find(Boolean) ?? (this.isCutShort ? CUT_SHORT : undefined)
    );
  }

  /** Copies a chunk's text into shared memory that lasts until `clear`. */
  keep(parts: readonly Buffer[], length: number): Buffer {
    const fits = this.usedBytes + length <= this.capacityBytes;
    if (!fits) return copyParts(parts, Buffer.from(new SharedArrayBuffer(length)));
    this.usedBytes += length;
    return copyParts(parts, Buffer.from(this.memory, this.usedBytes - length, length));
  }

  add(sent: Sent): void {
    const replayer = this.byInput.get(sent.owner.index) ?? new Replayer(sent.owner, this.run);
    this.byInput.set(sent.owner.index, replayer);
    replayer.add(sent);
  }

  /** Call after an abort. Resolves to whether refused records were found that will not be refused again. */
  async mendRefusals(attempt: number): Promise<boolean> {
    return (await Promise.all(this.replayers.map((replayer) => replayer.mendRefusals(attempt)))).includes(
      true,
    );
  }

  /** Appends all that the positions count to the transaction, which must be empty. */
  async replay(): Promise<void> {
    const transaction = this.transaction as ChunkTransaction;
    this.isCutShort = false;
    const outcomes = await Promise.allSettled(this.replayers.map((replayer) => replayer.replay(transaction)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  clear(): void {
    for (const replayer of this.replayers) replayer.clear();
    this.usedBytes = 0;
  }
}
