import type { Clock } from '../clock';
import { GAP, mayHavePartial } from './container-line';
import { boundaryBefore, type Entry, Joiner, type JoinRules } from './joiner';
import { breaksIn } from './line-breaks';
import { type Chunker, EVENT_TIMEOUT_MS, type LineChunker, type Piece } from './line-chunker';
import { maxHeldBytes } from './lines';

/** A container that dies in the middle of a line leaves its last piece partial for ever. */
const PARTIAL_TIMEOUT_MS = 5000;

/**
 * Cuts a container's log only where no line or event of either stream is unfinished. So every chunk can be
 * joined by itself, and an offset is all that a checkpoint needs.
 */
export class ContainerChunker implements Chunker {
  private readonly joiner: Joiner;
  /** The text from `heldStart` on. */
  private held: Buffer[] = [];
  private heldStart = 0;
  /** For each stream, where its open entries ended when they last grew, and when that was. */
  private readonly growth = [0, 1].map(() => ({ end: 0, atMs: 0 }));

  constructor(
    private readonly lines: LineChunker,
    private readonly rules: JoinRules,
    private readonly clock: Clock,
  ) {
    this.joiner = new Joiner(rules);
  }

  get releaseAtMs(): number | undefined {
    const atMs = Math.min(this.deadlineMs(0), this.deadlineMs(1));
    return atMs === Infinity ? undefined : atMs;
  }

  resume(earlierText: Buffer): void {
    if (!mayHavePartial(earlierText, this.rules.container ?? 'cri')) return;
    const earlier = new Joiner(this.rules);
    earlier.add(earlierText);
    earlier.closeAll();
    earlier.streams.forEach(({ broken }, stream) => {
      this.joiner.streams[stream].broken = broken && { ...broken, end: -1 };
    });
  }

  push(block: Buffer): Piece[] {
    const pieces = this.lines.push(block);
    // A gap ends a line, so that a long one cannot make the line after it too long.
    if (block[block.length - 1] === 0 && block.subarray(-GAP.length).equals(GAP))
      pieces.push(...this.lines.end());
    return pieces.length === 1 ? this.take(pieces[0]) : pieces.flatMap((piece) => this.take(piece));
  }

  release(nowMs = Infinity): Piece[] {
    this.joiner.streams.forEach((open, stream) => {
      if (this.deadlineMs(stream) > nowMs) return;
      this.joiner.closeLine(open);
      open.event = undefined;
    });
    return this.cut();
  }

  end(): Piece[] {
    return [...this.lines.end().flatMap((piece) => this.take(piece)), ...this.release()];
  }

  private deadlineMs(stream: number): number {
    const { line, event } = this.joiner.streams[stream];
    return this.growth[stream].atMs + (line ? PARTIAL_TIMEOUT_MS : event ? EVENT_TIMEOUT_MS : Infinity);
  }

  private take(piece: Piece): Piece[] {
    if (piece.kind === 'overlong') return [...this.release(), piece];
    const { joiner } = this;
    const { container = 'cri', eventStart } = this.rules;
    let text = piece.parts.length === 1 ? piece.parts[0] : Buffer.concat(piece.parts);
    const isAtRest = this.held.length === 0 && !joiner.streams[0].broken && !joiner.streams[1].broken;
    const isAllWhole = isAtRest && !eventStart && !mayHavePartial(text, container);
    if (isAllWhole) return [{ kind: 'whole', parts: [text] }];
    // The reader reuses its block.
    if (piece.parts.length === 1) text = Buffer.from(text);
    this.held.push(text);
    joiner.add(text);
    joiner.streams.forEach(({ line, event }, stream) => {
      const end = (line ?? event?.eventLines?.at(-1) ?? event)?.end ?? 0;
      if (end !== this.growth[stream].end) this.growth[stream] = { end, atMs: this.clock.now() };
    });
    const pieces = this.cut();
    // Two streams can overlap without end, and then only a forced cut bounds the memory.
    const isOverfull = joiner.length - this.heldStart > 2 * maxHeldBytes(this.rules.maxLineBytes);
    return isOverfull ? [...pieces, ...this.release()] : pieces;
  }

  private cut(): Piece[] {
    const { entries, streams, breaks, length } = this.joiner;
    const startOf = (entry: Entry | undefined) => entry?.start ?? length;
    const firstOpen = Math.min(...streams.flatMap(({ line, event }) => [startOf(line), startOf(event)]));
    const boundary = firstOpen === this.heldStart ? firstOpen : boundaryBefore(entries, firstOpen);
    if (boundary === this.heldStart) return [];
    entries.splice(0, entries.findLastIndex(({ start }) => start < boundary) + 1);
    const text = this.held.length === 1 ? this.held[0] : Buffer.concat(this.held);
    const cutBytes = boundary - this.heldStart;
    this.held = cutBytes < text.length ? [text.subarray(cutBytes)] : [];
    const own = breaks.length > 0 ? breaksIn(breaks, this.heldStart, boundary) : undefined;
    breaks.splice(0, breaks.findLastIndex(({ start }) => start < boundary) + 1);
    this.heldStart = boundary;
    return [{ kind: 'whole', parts: [text.subarray(0, cutBytes)], breaks: own }];
  }
}
