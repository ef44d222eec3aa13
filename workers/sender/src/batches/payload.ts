import type { Failure } from '@millrace/contract';
import {
  BATCH_HEADER_BYTES,
  BatchAttribute,
  type BatchRecord,
  type Crc32c,
  decodeRecords,
  encodeRecords,
  writeBatchHeader,
} from '@millrace/protocol';
import { copyInto, Mark } from '@millrace/shared-memory';
import type { BatchSequence, Payload } from '../core/payload';
import type { Compressor } from '../io/compressor';
import type { Lease } from './incomplete-batches';

/** Where a batch is bound. The partition is null while it is staged. */
export interface Destination {
  topic: string;
  partition: number | null;
  deque: number;
}

export interface Content {
  chunks: Buffer[];
  baseTimestamp: number;
  maxTimestamp: number;
}

export interface PayloadServices {
  crc: Crc32c;
  compressor: Compressor;
  onBegun(payload: BatchPayload): void;
  onDivided(payload: BatchPayload): void;
  onDelivered(payload: BatchPayload, baseOffset: number | null, appendTimeMs: number): void;
  onFailed(payload: BatchPayload, failure: Failure): void;
}

const lengthOf = (parts: Uint8Array[]): number => parts.reduce((bytes, part) => bytes + part.length, 0);

/** Encodes some records as a batch of their own. Their deltas count from `baseTimestamp`. */
export function contentOf(records: BatchRecord[], baseTimestamp: number): Content {
  const firstDelta = records[0].timestampDelta;
  const renumbered = records.map((record, offsetDelta) => ({
    ...record,
    offsetDelta,
    timestampDelta: record.timestampDelta - firstDelta,
  }));
  const newestDelta = records.reduce((newest, record) => Math.max(newest, record.timestampDelta), firstDelta);
  return {
    chunks: [encodeRecords(renumbered)],
    baseTimestamp: baseTimestamp + firstDelta,
    maxTimestamp: baseTimestamp + newestDelta,
  };
}

/**
 * A detached batch, or a piece of one. A whole batch's chunks are views of the arena. A piece is a
 * private copy, and keeps its batch's blocks leased, so that it still counts against the buffer.
 */
export class BatchPayload implements Payload {
  ready = false;
  defect: Failure | null = null;
  byteLength = 0;
  #content: Content | null = null;
  #whenFilled: (() => void)[] = [];
  #isCompressed = false;
  #ended = false;

  constructor(
    private readonly services: PayloadServices,
    readonly lease: Lease,
    readonly destination: Destination,
    readonly recordCount: number,
    /** `Mark` structs. Valid until the payload ends. */
    readonly marks: () => number[],
  ) {
    services.onBegun(this);
  }

  get createdAtMs(): number {
    return this.lease.createdAtMs;
  }

  fill(content: Content): void {
    this.#content = content;
    this.byteLength = lengthOf(content.chunks);
    for (const read of this.#whenFilled.splice(0)) read();
    if (this.lease.codec === 0 || this.destination.partition === null) this.ready = true;
    else this.#compress(content);
  }

  /** Calls back at once, unless the records must first be decompressed. They are valid during the call. */
  read(then: (records: BatchRecord[], baseTimestamp: number) => void): void {
    const content = this.#content;
    if (!content) {
      this.#whenFilled.push(() => this.read(then));
      return;
    }
    const bytes = content.chunks.length === 1 ? content.chunks[0] : Buffer.concat(content.chunks);
    const decode = (plain: Buffer): void => then(decodeRecords(plain), content.baseTimestamp);
    if (this.#isCompressed) this.services.compressor.decompress(this.lease.codec, bytes, decode);
    else decode(bytes);
  }

  lend(stamp: BatchSequence): Uint8Array[] {
    const { chunks, baseTimestamp, maxTimestamp } = this.#content as Content;
    // A header for each attempt: a socket may still hold the last one.
    const header = Buffer.allocUnsafe(BATCH_HEADER_BYTES);
    const fields = {
      recordCount: this.recordCount,
      recordBytes: this.byteLength,
      attributes:
        (this.#isCompressed ? this.lease.codec : 0) |
        (stamp.transactional ? BatchAttribute.TRANSACTIONAL : 0),
      baseTimestamp,
      maxTimestamp,
      producerId: stamp.producerId,
      producerEpoch: stamp.epoch,
      baseSequence: stamp.sequence,
    };
    writeBatchHeader(header, fields, chunks, this.services.crc);
    this.lease.hold();
    return [header, ...chunks];
  }

  giveBack(): void {
    this.lease.release();
  }

  divide(groups: number[][], destinations?: Destination[]): BatchPayload[] {
    const authors = this.authors();
    const pieces = groups.map((indexes, group) => {
      const marks = indexes.flatMap((index, record) => [record, ...authors[index].slice(Mark.record + 1)]);
      return new BatchPayload(
        this.services,
        this.lease,
        destinations?.[group] ?? this.destination,
        indexes.length,
        () => marks,
      );
    });
    if (groups.length === 1 && this.#content && !this.#isCompressed) pieces[0].fill(this.#content);
    else {
      this.read((records, baseTimestamp) => {
        for (const [group, indexes] of groups.entries())
          pieces[group].fill(
            contentOf(
              indexes.map((index) => records[index]),
              baseTimestamp,
            ),
          );
      });
    }
    this.#ended = true;
    this.services.onDivided(this);
    return pieces;
  }

  deliver(baseOffset: number | null, appendTimeMs: number): void {
    this.#ended = true;
    this.services.onDelivered(this, baseOffset, appendTimeMs);
  }

  fail(failure: Failure): void {
    this.#ended = true;
    this.services.onFailed(this, failure);
  }

  /** For each record, the `Mark` that covers it. */
  authors(): number[][] {
    const marks = this.marks();
    const authors: number[][] = new Array(this.recordCount);
    for (let at = 0; at < marks.length; at += Mark.size) {
      authors.fill(
        marks.slice(at, at + Mark.size),
        marks[at + Mark.record],
        marks[at + Mark.size + Mark.record],
      );
    }
    return authors;
  }

  #compress(content: Content): void {
    this.services.compressor.compress({
      codec: this.lease.codec,
      // An ended payload's blocks may already belong to another batch.
      input: () => (this.#ended ? null : content.chunks),
      onError: (failure) => {
        this.defect = failure;
      },
      onDone: (compressed) => {
        if (!this.#ended && lengthOf(compressed) < this.byteLength) this.#overwrite(content, compressed);
        this.ready = true;
      },
    });
  }

  /** The compressed form takes the records' place, so it needs no memory of its own. */
  #overwrite(content: Content, compressed: Uint8Array[]): void {
    const { chunks } = content;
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
    this.#content = { ...content, chunks: [...chunks.slice(0, last), chunks[last].subarray(0, filled)] };
    this.byteLength = lengthOf(compressed);
    this.#isCompressed = true;
  }
}
