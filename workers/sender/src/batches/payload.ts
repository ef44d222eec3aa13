import { type Failure, toError } from '@millrace/contract';
import { byteLengthOf, type Crc32c, type RecordCopier } from '@millrace/protocol';
import { copyInto, type DetachedBatches, Marks } from '@millrace/shared-memory';
import type { BatchSequence, Payload } from '../core/payload';
import type { Partition, Topic } from '../core/topic';
import type { Lease } from './incomplete-batches';
import { type BatchBody, copyGroups, withHeader } from './records';
import type { Compressor } from './surroundings';

/** Where a batch is bound. */
export interface Destination {
  readonly topic: Topic;
  /** The topic's index in the arena's table. */
  readonly topicIndex: number;
  /** While the batch is staged, this is null, and its queue is that of the topic's unplaced batches. */
  readonly partition: Partition | null;
  readonly queue: Partition;
  readonly deque: number;
}

/** What a payload needs from its surroundings, and to whom it reports its fate. */
export interface PayloadServices<P> {
  readonly batches: DetachedBatches;
  readonly crc: Crc32c;
  readonly compressor: Compressor;
  onBegun(payload: P): void;
  /** It has become ready, or has got a defect. */
  onPrepared(payload: P): void;
  onDivided(payload: P): void;
  onDelivered(payload: P, baseOffset: number | null, appendTimeMs: number, logStartOffset: number): void;
  onFailed(payload: P, failure: Failure): void;
  onReturned(lease: Lease): void;
}

/** This process compressed the bytes itself, so a failure to read them back is a bug. */
function endSender(failure: Failure): never {
  throw toError(failure);
}

/** The records of one batch. They lie in the arena, or in a private copy if they were taken out of other batches. */
export class BatchPayload implements Payload, BatchBody {
  ready = false;
  defect: Failure | null = null;
  byteLength = 0;
  baseTimestamp = 0;
  maxTimestamp = 0;
  isCompressed = false;
  #copy: Buffer | null = null;
  /** Set while the records wait for the batch that they come from to be decompressed. */
  #whenFilled: (() => void)[] | null = null;
  #hasEnded = false;

  /** A payload with marks of its own is a copy, and gets its records through `fill`. */
  constructor(
    private readonly services: PayloadServices<BatchPayload>,
    readonly lease: Lease,
    readonly destination: Destination,
    readonly recordCount: number,
    /** What it counts for in its topic's statistics: the size of its records before compression. */
    readonly plainBytes: number,
    private readonly ownMarks: Marks | null,
  ) {
    services.onBegun(this);
    if (ownMarks) this.#whenFilled = [];
    else {
      const { batches } = services;
      const batch = lease.batch as number;
      this.#begin(plainBytes, batches.baseTimestamp(batch), batches.maxTimestamp(batch));
    }
  }

  get createdAtMs(): number {
    return this.lease.createdAtMs;
  }

  get codec(): number {
    return this.lease.codec;
  }

  marks(): Marks {
    return this.ownMarks ?? this.services.batches.marks(this.lease.batch as number);
  }

  fill({ bytes, baseTimestamp, maxTimestamp }: RecordCopier): this {
    const readers = this.#whenFilled ?? [];
    this.#whenFilled = null;
    this.#copy = bytes;
    this.#begin(bytes.length, baseTimestamp, maxTimestamp);
    this.services.onPrepared(this);
    for (const read of readers) read();
    return this;
  }

  /** The bytes as they would travel. */
  chunks(): Buffer[] {
    if (this.#copy) return [this.#copy];
    return this.services.batches.chunks(this.lease.batch as number, this.byteLength);
  }

  bytes(): Buffer {
    const chunks = this.chunks();
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }

  /** Gives the uncompressed records, which are valid during the call. It calls back later if they must be decompressed. */
  read(then: (plain: Buffer) => void): void {
    if (this.#whenFilled) {
      this.#whenFilled.push(() => this.read(then));
      return;
    }
    if (this.isCompressed)
      this.services.compressor.decompress(this.lease.codec, this.bytes(), then, endSender);
    else then(this.bytes());
  }

  lend(sequence: BatchSequence): Uint8Array[] {
    this.lease.hold();
    return withHeader(this, this.chunks(), sequence, this.services.crc);
  }

  giveBack(): void {
    this.services.onReturned(this.lease);
  }

  /** The pieces share the lease, so the batch's blocks stay counted while its copies exist. */
  divide(groups: number[][]): BatchPayload[] {
    const source = this.marks();
    const pieces = groups.map((indexes) => {
      const marks = new Marks();
      for (const [record, index] of indexes.entries()) marks.inherit(record, source, index);
      const plainBytes = Math.round((this.plainBytes * indexes.length) / this.recordCount);
      return new BatchPayload(this.services, this.lease, this.destination, indexes.length, plainBytes, marks);
    });
    const { recordCount, baseTimestamp } = this;
    this.read((bytes) => {
      for (const [group, copy] of copyGroups({ bytes, recordCount, baseTimestamp }, groups).entries())
        pieces[group].fill(copy);
    });
    this.dissolve();
    return pieces;
  }

  /** Ends a payload whose records have all passed to others, or to the spool. */
  dissolve(): void {
    this.#hasEnded = true;
    this.services.onDivided(this);
  }

  deliver(baseOffset: number | null, appendTimeMs: number, logStartOffset: number): void {
    this.#hasEnded = true;
    this.services.onDelivered(this, baseOffset, appendTimeMs, logStartOffset);
  }

  fail(failure: Failure): void {
    this.#hasEnded = true;
    this.services.onFailed(this, failure);
  }

  #begin(byteLength: number, baseTimestamp: number, maxTimestamp: number): void {
    this.byteLength = byteLength;
    this.baseTimestamp = baseTimestamp;
    this.maxTimestamp = maxTimestamp;
    if (this.lease.codec === 0 || this.destination.partition === null) this.ready = true;
    else this.#compress();
  }

  #compress(): void {
    this.services.compressor.compress({
      codec: this.lease.codec,
      // The blocks of a payload that has ended may already belong to another batch.
      input: () => (this.#hasEnded ? null : this.chunks()),
      onError: (failure) => {
        this.defect = failure;
        this.services.onPrepared(this);
      },
      onDone: (compressed) => {
        if (!this.#hasEnded && byteLengthOf(compressed) < this.byteLength) this.#overwrite(compressed);
        this.ready = true;
        this.services.onPrepared(this);
      },
    });
  }

  /** The compressed form takes the records' place, so it needs no memory of its own. */
  #overwrite(compressed: Uint8Array[]): void {
    const chunks = this.chunks();
    let last = 0;
    let filled = 0;
    for (const part of compressed) {
      for (let copied = 0; copied < part.length; ) {
        if (filled === chunks[last].length) [last, filled] = [last + 1, 0];
        const piece = part.subarray(copied, copied + chunks[last].length - filled);
        copyInto(chunks[last], filled, piece);
        copied += piece.length;
        filled += piece.length;
      }
    }
    this.byteLength = byteLengthOf(compressed);
    this.#copy &&= this.#copy.subarray(0, this.byteLength);
    this.isCompressed = true;
  }
}
