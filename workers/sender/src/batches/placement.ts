import { RecordCopier, RecordCursor } from '@millrace/protocol';
import { Marks } from '@millrace/shared-memory';
import type { IncompleteBatches, Lease } from './incomplete-batches';
import { BatchPayload, type Destination, type PayloadServices } from './payload';
import { partitionsOf, stagedRunsOf } from './staged-partitions';
import type { TopicState } from './topics';

/** After reading this much, a placement pauses, so that other topics' batches keep moving. */
const BYTES_BETWEEN_PAUSES = 256 * 1024;

/** A batch for one partition. Without a copier, it is all of `source` as that lies in the arena. */
interface Piece {
  destination: Destination;
  /** The staged batch that holds its first record. */
  source: BatchPayload;
  copier: RecordCopier | null;
  marks: Marks | null;
  /** The staged batches whose blocks stay counted for the copy. */
  backing: Lease[];
}

export interface PlacementParts {
  incomplete: IncompleteBatches;
  services: PayloadServices<BatchPayload>;
  batchBytes: number;
  random(): number;
}

/**
 * Gives a topic's staged records to their partitions, in order. A first pass measures and a second copies,
 * so the new batches are as few as possible and take no more memory than the staged ones.
 */
export class StagedPlacement {
  readonly #pieces: Piece[] = [];
  /** By partition, the index of the piece that takes its next record. */
  readonly #openPieces = new Map<number, number>();
  readonly #partitionCount: number;
  readonly #ledPartitions: number[];
  #keylessTurn: number;
  #bytesSincePause = 0;
  #scratch = Buffer.alloc(0);

  constructor(
    private readonly state: TopicState,
    private readonly parts: PlacementParts,
  ) {
    const partitions = state.topic.partitions.slice(0, state.publishedPartitions);
    const led = partitions.filter(({ leaderId, isInOtherRack }) => leaderId >= 0 && !isInOtherRack);
    this.#partitionCount = partitions.length;
    this.#ledPartitions = (led.length > 0 ? led : partitions).map(({ index }) => index);
    this.#keylessTurn = Math.floor(parts.random() * this.#ledPartitions.length);
  }

  /** Yields at each pause. Records that name a partition which does not exist come back with none. */
  *run(): Generator<void, BatchPayload[]> {
    const { staged } = this.state;
    const toCopy: [BatchPayload, Int32Array][] = [];
    for (const batch of staged) {
      const pieceByRecord = this.#measure(batch);
      if (pieceByRecord) toCopy.push([batch, pieceByRecord]);
      if (this.#needsPause(batch)) yield;
    }
    for (const [batch, pieceByRecord] of toCopy) {
      const record = new RecordCursor(this.#bytesOf(batch), batch.baseTimestamp);
      for (const piece of pieceByRecord) {
        record.next();
        this.#pieces[piece].copier?.copy(record);
      }
      if (this.#needsPause(batch)) yield;
    }
    this.#shareOutBlocks(toCopy.map(([batch]) => batch));
    const payloads = this.#pieces.map((piece) => this.#payloadOf(piece));
    for (const batch of staged.splice(0)) batch.dissolve();
    return payloads;
  }

  /** Returns the index of each record's piece, or null if the whole batch goes to one partition. */
  #measure(batch: BatchPayload): Int32Array | null {
    const bytes = this.#bytesOf(batch);
    const marks = batch.marks();
    const keyless = this.#ledPartitions[this.#keylessTurn++ % this.#ledPartitions.length];
    const partitions = partitionsOf(batch, bytes, stagedRunsOf(marks), this.#partitionCount, keyless);
    if (partitions.every((partition) => partition === partitions[0])) {
      this.#addPiece(partitions[0], batch, false);
      return null;
    }
    const record = new RecordCursor(bytes, batch.baseTimestamp);
    return partitions.map((partition, index) => {
      record.next();
      const piece = this.#reserve(partition, batch, record);
      const { copier, marks: pieceMarks } = this.#pieces[piece];
      pieceMarks?.inherit((copier as RecordCopier).recordCount - 1, marks, index);
      return piece;
    });
  }

  #reserve(partition: number, batch: BatchPayload, record: RecordCursor): number {
    const open = this.#openPieces.get(partition);
    if (open !== undefined) {
      const { source, copier } = this.#pieces[open];
      if (source.lease.codec === batch.lease.codec && copier?.reserve(record, this.parts.batchBytes))
        return open;
    }
    this.#addPiece(partition, batch, true).copier?.reserve(record);
    return this.#pieces.length - 1;
  }

  #addPiece(partition: number, source: BatchPayload, isCopy: boolean): Piece {
    const { deques, stagingDeque } = this.state;
    const piece: Piece = {
      destination: partition < this.#partitionCount ? deques[partition] : stagingDeque,
      source,
      copier: isCopy ? new RecordCopier() : null,
      marks: isCopy ? new Marks() : null,
      backing: [],
    };
    this.#openPieces.set(partition, this.#pieces.push(piece) - 1);
    return piece;
  }

  /**
   * Lets each copy keep the blocks of as many staged bytes as it has. One leader's copies keep the same
   * staged batches, so that the others are freed although that leader is stalled.
   */
  #shareOutBlocks(copied: BatchPayload[]): void {
    const leaderOf = ({ destination }: Piece): number => destination.partition?.leaderId ?? -1;
    const copies = this.#pieces.filter(({ copier }) => copier).sort((a, b) => leaderOf(a) - leaderOf(b));
    let at = 0;
    let bytesLeft = copied[0]?.byteLength;
    for (const { copier, backing } of copies) {
      backing.push(copied[at].lease);
      bytesLeft -= (copier as RecordCopier).byteLength;
      while (bytesLeft < 0 && at + 1 < copied.length) {
        backing.push(copied[++at].lease);
        bytesLeft += copied[at].byteLength;
      }
    }
  }

  #payloadOf({ destination, source, copier, marks, backing }: Piece): BatchPayload {
    const { incomplete, services } = this.parts;
    if (!copier)
      return new BatchPayload(
        services,
        source.lease,
        destination,
        source.recordCount,
        source.plainBytes,
        null,
      );
    const lease = incomplete.addCopy(source.lease, backing);
    const payload = new BatchPayload(
      services,
      lease,
      destination,
      copier.recordCount,
      copier.byteLength,
      marks,
    );
    payload.fill(copier);
    return payload;
  }

  /** The result is valid until the next call. */
  #bytesOf(batch: BatchPayload): Buffer {
    const chunks = batch.chunks();
    if (chunks.length === 1) return chunks[0];
    if (this.#scratch.length < batch.byteLength) this.#scratch = Buffer.allocUnsafe(batch.byteLength);
    let end = 0;
    for (const chunk of chunks) end += chunk.copy(this.#scratch, end);
    return this.#scratch.subarray(0, end);
  }

  #needsPause({ byteLength }: BatchPayload): boolean {
    this.#bytesSincePause += byteLength;
    if (this.#bytesSincePause < BYTES_BETWEEN_PAUSES) return false;
    this.#bytesSincePause = 0;
    return true;
  }
}
