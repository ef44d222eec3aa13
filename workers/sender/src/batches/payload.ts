import { type Failure, toError } from '@millrace/contract';
import { byteLengthOf, type RecordCopier } from '@millrace/protocol';
import { copyInto, Marks } from '@millrace/shared-memory';
import type { Acknowledgement, BatchSequence, Payload } from '../core/payload';
import type { Lease } from './lease';
import type { Outcomes } from './outcomes';
import type { SenderParts } from './parts';
import { type BatchBody, copyGroups, withHeader } from './records';
import type { Destination } from './topics';

export interface PayloadParts extends SenderParts {
  readonly outcomes: Outcomes;
}

/** This process compressed the bytes itself, so a failure to read them back is a bug. */
function endSender(failure: Failure): never {
  throw toError(failure);
}

/** The records of one batch. They lie in the arena, or in a private copy if they were taken out of other batches. */
export class BatchPayload implements Payload, BatchBody {
  readonly createdAtMs: number;
  readonly codec: number;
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
    private readonly parts: PayloadParts,
    readonly lease: Lease,
    readonly destination: Destination,
    readonly recordCount: number,
    /** What it counts for in its topic's statistics: the size of its records before compression. */
    readonly plainBytes: number,
    private readonly ownMarks?: Marks,
  ) {
    this.createdAtMs = lease.createdAtMs;
    this.codec = lease.codec;
    lease.hold();
    parts.flushes.count(destination.topic.name, lease.serial, 1, null);
    this.#count(1);
    if (ownMarks) this.#whenFilled = [];
    else {
      const { batches, deques } = parts.arena;
      const batch = lease.batch as number;
      deques.noteArrival(destination.deque, recordCount);
      this.#begin(plainBytes, batches.baseTimestamp(batch), batches.maxTimestamp(batch));
    }
  }

  marks(): Marks {
    return this.ownMarks ?? this.parts.arena.batches.marks(this.lease.batch as number);
  }

  fill({ bytes, baseTimestamp, maxTimestamp }: RecordCopier): this {
    const readers = this.#whenFilled ?? [];
    this.#whenFilled = null;
    this.#copy = bytes;
    this.#begin(bytes.length, baseTimestamp, maxTimestamp);
    this.parts.core.resume(this.destination.queue);
    for (const read of readers) read();
    return this;
  }

  /** The bytes as they would travel. */
  chunks(): Buffer[] {
    if (this.#copy) return [this.#copy];
    return this.parts.arena.batches.chunks(this.lease.batch as number, this.byteLength);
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
      this.parts.surroundings.compressor.decompress(this.codec, this.bytes(), then, endSender);
    else then(this.bytes());
  }

  lend(sequence: BatchSequence): Uint8Array[] {
    this.lease.hold();
    return withHeader(this, this.chunks(), sequence, this.parts.surroundings.crc);
  }

  giveBack(): void {
    if (this.lease.release() && this.parts.waiters.threadCount > 0) this.parts.surroundings.wake();
  }

  /** The pieces share the lease, so the batch's blocks stay counted while its copies exist. */
  divide(groups: number[][]): BatchPayload[] {
    const source = this.marks();
    const pieces = groups.map((indexes) => {
      const marks = new Marks();
      for (const [record, index] of indexes.entries()) marks.inherit(record, source, index);
      const plainBytes = Math.round((this.plainBytes * indexes.length) / this.recordCount);
      return new BatchPayload(this.parts, this.lease, this.destination, indexes.length, plainBytes, marks);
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
    this.#count(-1);
    this.#settle(null);
  }

  /** The batch is with a broker or in the spool, so the other blocks of its quota will probably follow. */
  leaveArena(): void {
    const { arena, waiters, core } = this.parts;
    waiters.onAcknowledged(arena.deques.quota(this.destination.deque), core.context.nowMs);
    this.dissolve();
  }

  deliver(acknowledgement: Acknowledgement): void {
    this.parts.outcomes.tellDelivered(this, acknowledgement);
    this.leaveArena();
  }

  fail(failure: Failure): void {
    this.parts.outcomes.countFailed(this.destination, this.recordCount, failure);
    this.#count(-1);
    this.parts.outcomes.tellFailed(this, failure, () => this.#settle(failure));
  }

  /** Adds it to the statistics at its beginning, and takes it out at its end. */
  #count(sign: 1 | -1): void {
    const { arena } = this.parts;
    const { deque, topicIndex, queue } = this.destination;
    this.#hasEnded = sign < 0;
    arena.deques.countHeldBatch(deque, this.recordCount, sign);
    arena.topics.counters.addHeld(topicIndex, sign * this.recordCount, sign * this.plainBytes);
    if (sign < 0) arena.deques.setOldest(deque, queue.oldestAtMs);
  }

  #settle(failure: Failure | null): void {
    this.parts.flushes.count(this.destination.topic.name, this.lease.serial, -1, failure);
    this.giveBack();
  }

  #begin(byteLength: number, baseTimestamp: number, maxTimestamp: number): void {
    this.byteLength = byteLength;
    this.baseTimestamp = baseTimestamp;
    this.maxTimestamp = maxTimestamp;
    if (this.codec === 0 || this.destination.partition === null) this.ready = true;
    else this.#compress();
  }

  #compress(): void {
    this.parts.surroundings.compressor.compress({
      codec: this.codec,
      // The blocks of a payload that has ended may already belong to another batch.
      input: () => (this.#hasEnded ? null : this.chunks()),
      onError: (failure) => {
        this.defect = failure;
        this.parts.core.resume(this.destination.queue);
      },
      onDone: (compressed) => {
        if (!this.#hasEnded && byteLengthOf(compressed) < this.byteLength) this.#overwrite(compressed);
        this.ready = true;
        this.parts.core.resume(this.destination.queue);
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
