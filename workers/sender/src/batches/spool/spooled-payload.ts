import { type Failure, failure } from '@millrace/contract';
import type { FormedBatch } from '@millrace/spool';
import type { Acknowledgement, BatchSequence, Payload } from '../../core/payload';
import { placementReader } from '../placement';
import { forEachRecord, withHeader } from '../records';
import type { SpoolParts } from './parts';
import { decompressAll, endOf, offsetAt, type Records, RecordsCopy, withBytes } from './records';

const DELTA_GROWTH_BYTES = 3;
const ALL_LOST = failure('SPOOL_DAMAGED', 'Damage to the spool has taken all the records of a batch.');

export interface PayloadOwner {
  readonly parts: SpoolParts;
  /** The payload has got its records. `hasLostSome` says that damage has taken others. */
  onFilled(payload: SpooledPayload, hasLostSome: boolean): void;
  /** Its records cannot be decompressed, because this process lacks their codec. */
  onUnreadable(problem: Failure): void;
  onDelivered(payload: SpooledPayload, acknowledgement: Acknowledgement): void;
  onFailed(payload: SpooledPayload): void;
}

/**
 * A batch made of spooled records. It always knows which records those are, but holds their bytes only while
 * there is memory for them. So one that was dropped from memory and one that a restart found are filled alike.
 */
export class SpooledPayload implements Payload {
  readonly createdAtMs: number;
  recordCount: number;
  byteLength = 0;
  defect: Failure | null = null;
  records: Records | null = null;
  /** The size of the records from which `records` is being made. */
  fillingBytes = 0;
  /** Set once it has failed. It stays in the spool until somebody has taken its records. */
  failure: Failure | null;
  /** Its records have been told their outcome. */
  isHandedOver = false;
  /** The numbers that are on disk for it. It may be sent only under these. */
  recorded: Omit<BatchSequence, 'transactional'> | null = null;
  /** How many requests still hold its bytes. */
  #loans = 0;

  constructor(
    private readonly owner: PayloadOwner,
    /** Its `sequence` is the one that a restart found. The core knows the current one. */
    readonly form: FormedBatch,
  ) {
    const { surroundings, originMs } = owner.parts;
    this.createdAtMs = Math.min(surroundings.nowMs(), form.acceptedAtMs - originMs);
    this.recordCount = form.recordCount;
    this.failure = form.refusal === null ? null : JSON.parse(form.refusal);
  }

  get maxTimestamp(): number {
    return this.form.maxTimestamp;
  }

  get ready(): boolean {
    return this.records !== null;
  }

  get needsRecords(): boolean {
    return this.records === null && this.fillingBytes === 0 && this.recordCount > 0;
  }

  get heldBytes(): number {
    return this.records ? this.byteLength : this.fillingBytes;
  }

  /** Takes its own records out of the sources, which are in order. A whole frame is used as it is. */
  fill(sources: Records[]): void {
    const { fromOffset, toOffset, omitted } = this.form;
    const [first] = sources;
    const isWhole = sources.length === 1 && first.offset >= fromOffset && endOf(first) <= toOffset;
    this.fillingBytes = sources.reduce((bytes, { plainBytes }) => bytes + plainBytes, 0);
    const onError = (problem: Failure): void => {
      this.fillingBytes = 0;
      this.owner.onUnreadable(problem);
    };
    const { compressor } = this.owner.parts.surroundings;
    // A failed batch is filled only to be handed over, so it is wanted plain.
    if (isWhole && omitted.length === 0 && !this.failure) this.#compress(first);
    else decompressAll(sources, compressor, (plain) => this.#compress(this.#ownAmong(plain)), onError);
  }

  lend(sequence: BatchSequence): Uint8Array[] {
    const records = this.records as Records;
    this.#loans++;
    return withHeader(records, [records.bytes], sequence, this.owner.parts.surroundings.crc);
  }

  giveBack(): void {
    this.#loans--;
  }

  divide(groups: number[][]): SpooledPayload[] {
    const records = this.records as Records;
    const offsets = Array.from({ length: records.recordCount }, (_, index) => offsetAt(records, index));
    return groups.map((indexes) => {
      const own = new Set(indexes.map((index) => offsets[index]));
      const fromOffset = offsets[indexes[0]];
      const toOffset = offsets[indexes.at(-1) as number] + 1;
      const omitted = [...this.form.omitted, ...offsets].filter(
        (offset) => offset > fromOffset && offset < toOffset && !own.has(offset),
      );
      const piece = new SpooledPayload(this.owner, {
        ...this.form,
        fromOffset,
        toOffset,
        omitted,
        recordCount: own.size,
      });
      piece.failure = this.failure;
      piece.fill([records]);
      return piece;
    });
  }

  deliver(acknowledgement: Acknowledgement): void {
    this.owner.onDelivered(this, acknowledgement);
    // A socket of an earlier attempt may still hold the bytes, and they must not change under it.
    if (this.records && this.#loans === 0) this.owner.parts.surroundings.buffers.giveBack(this.records.bytes);
  }

  fail(reason: Failure): void {
    this.failure = reason;
    this.owner.onFailed(this);
  }

  #ownAmong(sources: Records[]): Records | null {
    const { fromOffset, toOffset, omitted } = this.form;
    const skipped = new Set(omitted);
    const copy = sources.length > 0 ? new RecordsCopy(sources[0]) : null;
    // Joined records have longer deltas.
    copy?.resize(this.fillingBytes + DELTA_GROWTH_BYTES * this.recordCount);
    for (const source of sources) {
      const placementOf = placementReader(source.runs);
      forEachRecord(source, (record, index) => {
        const offset = offsetAt(source, index);
        if (offset >= fromOffset && offset < toOffset && !skipped.has(offset))
          copy?.add(record, offset, placementOf(index));
      });
    }
    return copy?.recordCount ? copy : null;
  }

  /** If the codec fails, the records go uncompressed: that is no reason to give up what is safe on disk. */
  #compress(records: Records | null): void {
    if (!records || records.codec === 0 || records.isCompressed || this.failure) this.#onFilled(records);
    else
      this.owner.parts.surroundings.compressor.compress({
        codec: records.codec,
        input: () => [records.bytes],
        onError: () => this.#onFilled(records),
        onDone: (parts) => {
          const bytes = Buffer.concat(parts);
          this.#onFilled(bytes.length < records.plainBytes ? withBytes(records, bytes, true) : records);
        },
      });
  }

  #onFilled(records: Records | null): void {
    const hasLostSome = records?.recordCount !== this.recordCount;
    this.records = records;
    this.fillingBytes = 0;
    this.byteLength = records?.bytes.length ?? 0;
    this.recordCount = records?.recordCount ?? 0;
    // The piece of a divided batch may be much older than the whole, and a broker remembers us by that age.
    if (records) this.form.maxTimestamp = records.maxTimestamp;
    else this.defect = ALL_LOST;
    if (hasLostSome) this.recorded = null;
    this.owner.onFilled(this, hasLostSome);
  }
}
