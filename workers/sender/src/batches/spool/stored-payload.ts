import { type Failure, failure } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import type { FormedBatch } from '@millrace/spool';
import type { Acknowledgement } from '../../core/batch-queue';
import type { BatchSequence, Payload } from '../../core/payload';
import { withHeader } from '../payload';
import type { Compressor } from '../surroundings';
import type { FrameBuffers } from './frame-buffers';
import { compress, decompressAll, offsetAt, type Records, regroup } from './records';

const ALL_LOST = failure('SPOOL_DAMAGED', 'Damage to the spool has taken all the records of a batch.');

export interface PayloadOwner {
  readonly crc: Crc32c;
  readonly compressor: Compressor;
  readonly buffers: FrameBuffers;
  /** The payload has got its records, or has failed. */
  onChanged(): void;
  onRecordsLost(payload: StoredPayload): void;
  onDivided(payload: StoredPayload, pieces: StoredPayload[]): void;
  onDelivered(payload: StoredPayload, acknowledgement: Acknowledgement): void;
}

/**
 * A batch made of spooled records. It always knows which records those are, but holds their bytes only while
 * there is memory for them. So one that was dropped from memory and one that a restart found are filled alike.
 */
export class StoredPayload implements Payload {
  recordCount: number;
  byteLength = 0;
  defect: Failure | null = null;
  records: Records | null = null;
  /** The size of the records from which `records` is being made. */
  fillingBytes = 0;
  /** Set when it has failed. It stays in the spool until its records have been reported. */
  failure: Failure | null = null;
  /** The numbers that are on disk for it. It may be sent only under these. */
  recorded: Omit<BatchSequence, 'transactional'> | null = null;
  isCountedAsRepeat = false;
  /** How many requests still hold its bytes. */
  #loans = 0;

  constructor(
    private readonly owner: PayloadOwner,
    /** Its `sequence` is the one that a restart found. The core knows the current one. */
    readonly form: FormedBatch,
    readonly createdAtMs: number,
  ) {
    this.recordCount = form.recordCount;
  }

  get ready(): boolean {
    return this.records !== null;
  }

  get needsRecords(): boolean {
    return this.records === null && this.fillingBytes === 0 && this.recordCount > 0;
  }

  get heldBytes(): number {
    return this.records?.bytes.length ?? this.fillingBytes;
  }

  /** Takes its own records out of the sources, which are in order. A whole frame is used as it is. */
  fill(sources: Records[]): void {
    const { compressor } = this.owner;
    const { fromOffset, toOffset, omitted } = this.form;
    const [first] = sources;
    const isWhole = sources.length === 1 && first.fromOffset >= fromOffset && first.toOffset <= toOffset;
    this.fillingBytes = sources.reduce((bytes, { plainBytes }) => bytes + plainBytes, 0);
    if (isWhole && omitted.length === 0) {
      this.#compress(first);
      return;
    }
    const skipped = new Set(omitted);
    const isOwn = (offset: number): true | undefined =>
      (offset >= fromOffset && offset < toOffset && (skipped.size === 0 || !skipped.has(offset))) ||
      undefined;
    decompressAll(sources, compressor, (plain) => this.#compress(regroup(plain, isOwn).get(true)));
  }

  lend(sequence: BatchSequence): Uint8Array[] {
    const records = this.records as Records;
    this.#loans++;
    return withHeader(records, [records.bytes], sequence, this.owner.crc);
  }

  giveBack(): void {
    this.#loans--;
  }

  divide(groups: number[][]): StoredPayload[] {
    const records = this.records as Records;
    const offsets = Array.from({ length: records.recordCount }, (_, index) => offsetAt(records, index));
    const pieces = groups.map((indexes) => {
      const own = new Set(indexes.map((index) => offsets[index]));
      const fromOffset = offsets[indexes[0]];
      const toOffset = offsets[indexes.at(-1) as number] + 1;
      const omitted = [...this.form.omitted, ...offsets].filter(
        (offset) => offset > fromOffset && offset < toOffset && !own.has(offset),
      );
      const form = { ...this.form, fromOffset, toOffset, omitted, recordCount: indexes.length };
      const piece = new StoredPayload(this.owner, form, this.createdAtMs);
      piece.isCountedAsRepeat = this.isCountedAsRepeat;
      return piece;
    });
    this.owner.onDivided(this, pieces);
    for (const piece of pieces) piece.fill([records]);
    return pieces;
  }

  deliver(baseOffset: number | null, appendTimeMs: number, logStartOffset: number): void {
    this.owner.onDelivered(this, { baseOffset, appendTimeMs, logStartOffset });
    // A socket of an earlier attempt may still hold the bytes, and they must not change under it.
    if (this.records && this.#loans === 0) this.owner.buffers.giveBack(this.records.bytes);
  }

  fail(reason: Failure): void {
    this.failure = reason;
    this.owner.onChanged();
  }

  #compress(records: Records | undefined): void {
    if (!records || records.codec === 0 || records.isCompressed || this.failure)
      this.#onFilled(records ?? null);
    else compress(records, this.owner.compressor, (result) => this.#onFilled(result));
  }

  #onFilled(records: Records | null): void {
    this.records = records;
    this.fillingBytes = 0;
    this.byteLength = records?.bytes.length ?? 0;
    if (!records) this.defect = ALL_LOST;
    if (records?.recordCount !== this.recordCount) {
      this.recordCount = records?.recordCount ?? 0;
      this.recorded = null;
      this.owner.onRecordsLost(this);
    }
    this.owner.onChanged();
  }
}
