import { type Failure, failure } from '@millrace/contract';
import type { FormedBatch } from '@millrace/spool';
import type { Acknowledgement, BatchSequence, Payload } from '../../core/payload';
import { placementReader } from '../placement';
import { forEachRecord, withHeader } from '../records';
import type { SpoolParts } from './parts';
import { endOf, offsetAt, RecordJoiner, type Records } from './records';

const ALL_LOST = failure('SPOOL_DAMAGED', 'Damage to the spool has taken all the records of a batch.');

interface PayloadOwner {
  readonly parts: SpoolParts;
  onFilled(payload: SpooledPayload, hasLostSome: boolean): void;
  onUnreadable(problem: Failure): void;
  onDelivered(payload: SpooledPayload, acknowledgement: Acknowledgement): void;
  onFailed(payload: SpooledPayload, reason: Failure): void;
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
  /** How many requests still hold its bytes. */
  #loans = 0;

  constructor(
    private readonly owner: PayloadOwner,
    /** Its `sequence` is the one that a restart found. The core knows the current one. */
    readonly form: FormedBatch,
  ) {
    const { core, originMs } = owner.parts;
    this.createdAtMs = Math.min(core.context.nowMs, form.acceptedAtMs - originMs);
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

  /** The batch as the disk is to know it. */
  formWith(sequence: number): FormedBatch {
    const { form, recordCount, failure } = this;
    return { ...form, recordCount, sequence, refusal: failure && JSON.stringify(failure) };
  }

  /** Takes its own records out of the sources, which are in order. A whole frame is used as it is. */
  fill(sources: Records[]): void {
    const { fromOffset, toOffset, omitted } = this.form;
    const [first] = sources;
    const isWhole = sources.length === 1 && first.offset >= fromOffset && endOf(first) <= toOffset;
    this.fillingBytes = sources.reduce((bytes, { plainBytes }) => bytes + plainBytes, 0);
    // A failed batch is filled only to be handed over, so it is wanted plain.
    if (isWhole && omitted.length === 0 && !this.failure) this.#compress(first);
    else this.#join([...sources]);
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
      const form = { ...this.form, fromOffset, toOffset, omitted, recordCount: own.size };
      const piece = new SpooledPayload(this.owner, form);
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
    this.owner.onFailed(this, reason);
  }

  /** Decompresses the sources one by one, and then copies its own records out of them. */
  #join(sources: Records[]): void {
    const { surroundings } = this.owner.parts;
    const at = sources.findIndex(({ isCompressed }) => isCompressed);
    if (at >= 0) {
      const onPlain = (bytes: Buffer): void => {
        sources[at] = { ...sources[at], bytes, isCompressed: false };
        this.#join(sources);
      };
      surroundings.compressor.decompress(sources[at].codec, sources[at].bytes, onPlain, (problem) => {
        this.fillingBytes = 0;
        this.owner.onUnreadable(problem);
      });
      return;
    }
    const { fromOffset, toOffset, omitted } = this.form;
    const skipped = new Set(omitted);
    const joiner = new RecordJoiner(surroundings, this.fillingBytes);
    for (const source of sources) {
      const placementOf = placementReader(source.runs);
      forEachRecord(source, (record, index) => {
        const offset = offsetAt(source, index);
        if (offset >= fromOffset && offset < toOffset && !skipped.has(offset))
          joiner.add(record, offset, placementOf(index));
      });
    }
    this.#compress(joiner.recordCount > 0 ? joiner.finish(sources[0]) : null);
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
          this.#onFilled(
            bytes.length < records.plainBytes ? { ...records, bytes, isCompressed: true } : records,
          );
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
    this.owner.onFilled(this, hasLostSome);
  }
}
