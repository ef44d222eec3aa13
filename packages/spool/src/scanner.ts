import { type Crc32c, MalformedError } from '@millrace/protocol';
import { decodeBatch, type StoredBatch } from './batch';
import { codeOf, type Disk } from './disk';
import {
  FORMAT_VERSION,
  FRAME_HEADER_BYTES,
  type FrameHeader,
  FrameKind,
  MAGIC,
  readFrameHeader,
} from './frame';
import { decodeProgress, type Progress } from './progress';
import type { Segment } from './segment';
import type { Task } from './task';

/** Two full batches of the default size fit, with their frames and some progress. */
const CHUNK_BYTES = 1040 * 1024;

/** `bytes` is the whole frame, header included. */
export type Frame = { bytes: Buffer; version: number } & (
  | { kind: FrameKind.batch; batch: StoredBatch }
  | { kind: FrameKind.progress | FrameKind.snapshot; progress: Progress }
);

/** Bytes of a segment that are not a valid frame. */
export interface Damage {
  segment: string;
  start: number;
  end: number;
  /** Its header is intact, so it is known to be no more than one frame. */
  isOneFrame: boolean;
}

/** Either some frames or one piece of damage. The frames' bytes are valid until the next scan. */
export interface Scan {
  frames: Frame[];
  damage: Damage | null;
  end: number;
}

export class NewerFormatError extends Error {
  constructor(readonly version: number) {
    super(`It has format version ${version}, and this release of millrace reads up to ${FORMAT_VERSION}.`);
  }
}

/** Reads frames, and finds the next one after damage. It allocates no more than the file's own size. */
export class Scanner {
  readonly #chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);

  constructor(
    private readonly disk: Disk,
    private readonly crc: Crc32c,
  ) {}

  /** Reads from `start`, which is below `size`. The result's `end` is always beyond `start`. Skipped frames are only checked. */
  *scan({ name }: Segment, start: number, size: number, skipsProgress = false): Task<Scan> {
    let bytes = yield* this.#read(name, start, size, CHUNK_BYTES);
    const first = readFrameHeader(bytes, 0);
    if (!first) return damaged(name, start, yield* this.#findFrame(name, start + 1, size), false);
    if (first.version > FORMAT_VERSION) throw new NewerFormatError(first.version);
    const firstBytes = FRAME_HEADER_BYTES + first.bodyBytes;
    if (start + firstBytes > size) return damaged(name, start, size, true);
    if (firstBytes > bytes.length) bytes = yield* this.#read(name, start, size, firstBytes);
    const frames: Frame[] = [];
    let at = 0;
    for (let header: FrameHeader | null = first; header; header = readFrameHeader(bytes, at)) {
      const end = at + FRAME_HEADER_BYTES + header.bodyBytes;
      const frame = this.#decode(header, bytes.subarray(at, end), skipsProgress);
      if (!frame) break;
      if (frame !== 'skipped') frames.push(frame);
      at = end;
    }
    return at === 0
      ? damaged(name, start, start + firstBytes, true)
      : { frames, damage: null, end: start + at };
  }

  *scanAll(segment: Segment, visit: (scan: Scan) => void): Task<void> {
    for (let at = 0; at < segment.size; ) {
      const scan = yield* this.scan(segment, at, segment.size);
      visit(scan);
      at = scan.end;
    }
  }

  #decode(
    { version, kind, bodyBytes, bodyCrc }: FrameHeader,
    bytes: Buffer,
    skipsProgress: boolean,
  ): Frame | 'skipped' | null {
    const body = bytes.subarray(FRAME_HEADER_BYTES);
    if (version < 1 || version > FORMAT_VERSION || body.length < bodyBytes || this.crc([body], 0) !== bodyCrc)
      return null;
    try {
      if (kind === FrameKind.batch) return { bytes, version, kind, batch: decodeBatch(body, version) };
      const isProgress = kind === FrameKind.progress || kind === FrameKind.snapshot;
      if (isProgress && skipsProgress) return 'skipped';
      return isProgress ? { bytes, version, kind, progress: decodeProgress(body, version) } : null;
    } catch (error) {
      if (error instanceof MalformedError) return null;
      throw error;
    }
  }

  /** Returns where the next valid header starts, or `size`. */
  *#findFrame(name: string, from: number, size: number): Task<number> {
    for (let start = from; start < size; start += CHUNK_BYTES - FRAME_HEADER_BYTES) {
      const bytes = yield* this.#read(name, start, size, CHUNK_BYTES);
      for (let at = bytes.indexOf(MAGIC); at >= 0; at = bytes.indexOf(MAGIC, at + 1))
        if (readFrameHeader(bytes, at)) return start + at;
    }
    return size;
  }

  /** A file that somebody has removed reads as empty, so all of it counts as damage. */
  *#read(name: string, start: number, size: number, mostBytes: number): Task<Buffer> {
    const length = Math.min(mostBytes, size - start);
    const into = length <= CHUNK_BYTES ? this.#chunk.subarray(0, length) : Buffer.allocUnsafeSlow(length);
    try {
      return into.subarray(0, yield* this.disk.read(name, start, into));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return into.subarray(0, 0);
      throw error;
    }
  }
}

const damaged = (segment: string, start: number, end: number, isOneFrame: boolean): Scan => ({
  frames: [],
  damage: { segment, start, end, isOneFrame },
  end,
});
