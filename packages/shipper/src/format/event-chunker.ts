import type { Clock } from '../clock';
import { type Chunker, EVENT_TIMEOUT_MS, type Held, type LineChunker, type Piece } from './line-chunker';
import { LF, startsEvent } from './lines';

/** Cuts text only where a multi-line event begins. */
export class EventChunker implements Chunker {
  releaseAtMs?: number;

  constructor(
    private readonly lines: LineChunker,
    private readonly held: Held,
    private readonly eventStart: RegExp,
    private readonly clock: Clock,
  ) {}

  push(block: Buffer): Piece[] {
    this.releaseAtMs = this.clock.now() + EVENT_TIMEOUT_MS;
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
