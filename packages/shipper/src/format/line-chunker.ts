import type { LineBreak } from './line-breaks';
import { LF } from './lines';

/** Pieces cover the text exactly, in order. They may be views of the block that was pushed. */
export type Piece = Whole | Overlong;

export interface Whole {
  kind: 'whole';
  parts: Buffer[];
  breaks?: LineBreak[];
}

/** Part of a line or event that is too long to hold. */
export interface Overlong {
  kind: 'overlong';
  bytes: Buffer;
  isFirst: boolean;
  isLast: boolean;
}

/** Cuts text only between records, holding back what may be incomplete. */
export interface Chunker {
  push(block: Buffer): Piece[];
  /** Takes the log's text just before the first block, to learn whether that continues a line. */
  resume?(earlierText: Buffer): void;
  /** When, by the clock, a follower that has read all there is should call `release`. */
  readonly releaseAtMs?: number;
  /**
   * Gives up what is waiting for more lines, but not a half-written line. With `nowMs`, a container's stream
   * whose time is not yet up goes on waiting.
   */
  release(nowMs?: number): Piece[];
  /** Gives up everything. */
  end(): Piece[];
}

/** A multi-line event is taken to be whole when nothing has followed it for this long. */
export const EVENT_TIMEOUT_MS = 1000;

const NOTHING = Buffer.alloc(0);

/** The beginning of a record. Once that is too long, it is passed on instead of kept. */
export class Held {
  private parts: Buffer[] = [];
  private length = 0;
  isOverlong = false;

  constructor(private readonly maxBytes: number) {}

  add(bytes: Buffer): Piece[] {
    if (bytes.length === 0) return [];
    if (this.isOverlong || this.length + bytes.length > this.maxBytes) return this.overflow(bytes);
    this.parts.push(Buffer.from(bytes));
    this.length += bytes.length;
    return [];
  }

  overflow(bytes: Buffer): Piece[] {
    const isFirst = !this.isOverlong;
    this.isOverlong = true;
    const all = isFirst ? Buffer.concat([...this.take(), bytes]) : bytes;
    return [{ kind: 'overlong', bytes: all, isFirst, isLast: false }];
  }

  /** Ends the record with the first `restBytes` of `text`, whose remainder is whole records. */
  complete(text: Buffer = NOTHING, restBytes = 0): Piece[] {
    if (!this.isOverlong) {
      return this.length + text.length > 0 ? [{ kind: 'whole', parts: [...this.take(), text] }] : [];
    }
    this.isOverlong = false;
    const last: Overlong = {
      kind: 'overlong',
      bytes: text.subarray(0, restBytes),
      isFirst: false,
      isLast: true,
    };
    return [last, ...this.complete(text.subarray(restBytes))];
  }

  private take(): Buffer[] {
    this.length = 0;
    return this.parts.splice(0);
  }
}

export class LineChunker implements Chunker {
  constructor(readonly held: Held) {}

  push(block: Buffer): Piece[] {
    const cut = block.lastIndexOf(LF) + 1;
    const restBytes = this.held.isOverlong ? block.indexOf(LF) + 1 : 0;
    if (cut === block.length) return cut > 0 ? this.held.complete(block, restBytes) : [];
    const whole = cut > 0 ? this.held.complete(block.subarray(0, cut), restBytes) : [];
    return [...whole, ...this.held.add(block.subarray(cut))];
  }

  release(): Piece[] {
    return [];
  }

  end(): Piece[] {
    return this.held.complete();
  }
}
