import type { Recipe } from '../pipeline/task';
import { LF, startsEvent } from './lines';

/** Pieces cover the text exactly, in order. They may be views of the block that was pushed. */
export type Piece = { kind: 'whole'; parts: Buffer[] } | Overlong;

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
  /** When, by `performance.now()`, a follower that has read all there is should call `release`. */
  readonly releaseAtMs?: number;
  /** Gives up an event that is waiting for more lines, but not a half-written line. */
  release(): Piece[];
  /** Gives up everything. */
  end(): Piece[];
}

/** A multi-line event is taken to be whole when nothing has followed it for this long. */
const EVENT_TIMEOUT_MS = 1000;

const NOTHING = Buffer.alloc(0);

export function createChunker({
  maxLineBytes,
  eventStart,
}: Pick<Recipe, 'maxLineBytes' | 'eventStart'>): Chunker {
  // The pool applies the exact limit. Anything beyond this is too long even without its carriage returns.
  const maxHeldBytes = 2 * maxLineBytes + 8192;
  const lines = new LineChunker(new Held(maxHeldBytes));
  return eventStart ? new EventChunker(lines, new Held(maxHeldBytes), eventStart) : lines;
}

/** The beginning of a record. Once that is too long, it is passed on instead of kept. */
class Held {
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

class LineChunker implements Chunker {
  constructor(readonly held: Held) {}

  push(block: Buffer): Piece[] {
    const cut = block.lastIndexOf(LF) + 1;
    const whole = cut > 0 ? this.held.complete(block.subarray(0, cut), block.indexOf(LF) + 1) : [];
    return [...whole, ...this.held.add(block.subarray(cut))];
  }

  release(): Piece[] {
    return [];
  }

  end(): Piece[] {
    return this.held.complete();
  }
}

class EventChunker implements Chunker {
  releaseAtMs?: number;

  constructor(
    private readonly lines: LineChunker,
    private readonly held: Held,
    private readonly eventStart: RegExp,
  ) {}

  push(block: Buffer): Piece[] {
    this.releaseAtMs = performance.now() + EVENT_TIMEOUT_MS;
    return this.lines.push(block).flatMap((piece) => this.take(piece));
  }

  release(): Piece[] {
    this.releaseAtMs = undefined;
    return this.lines.held.isOverlong ? [] : this.held.complete();
  }

  end(): Piece[] {
    return [...this.lines.end().flatMap((piece) => this.take(piece)), ...this.held.complete()];
  }

  private take(piece: Piece): Piece[] {
    if (piece.kind === 'overlong') {
      const isNewEvent = piece.isFirst && this.startsAt(piece.bytes, 0);
      return [...(isNewEvent ? this.held.complete() : []), ...this.held.overflow(piece.bytes)];
    }
    const text = Buffer.concat(piece.parts);
    const last = this.lastStart(text);
    if (last < 0) return this.held.add(text);
    const whole = this.held.complete(
      text.subarray(0, last),
      this.held.isOverlong ? this.firstStart(text) : 0,
    );
    return [...whole, ...this.held.add(text.subarray(last))];
  }

  private startsAt(text: Buffer, lineStart: number): boolean {
    const lineFeed = text.indexOf(LF, lineStart);
    return startsEvent(this.eventStart, text, lineStart, lineFeed < 0 ? text.length : lineFeed);
  }

  /** There must be one. */
  private firstStart(text: Buffer): number {
    let lineStart = 0;
    while (!this.startsAt(text, lineStart)) lineStart = text.indexOf(LF, lineStart) + 1;
    return lineStart;
  }

  private lastStart(text: Buffer): number {
    for (let next = text.length; next > 0; ) {
      next = text.subarray(0, next - 1).lastIndexOf(LF) + 1;
      if (this.startsAt(text, next)) return next;
    }
    return -1;
  }
}
