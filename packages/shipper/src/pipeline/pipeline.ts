import type { Rejects } from '../append/rejects';
import type { Ledger } from '../checkpoint/ledger';
import type { Overlong, Piece } from '../format/chunker';
import { LF, tooLong } from '../format/lines';
import { BLOCK_BYTES } from '../input/blocks';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';
import type { Pool } from './pool';
import { Slots } from './slots';
import type { Source } from './source';
import { type ChunkResult, isPlain } from './task';

/** Chunks are sized to take about this long to prepare, so that a slow transform is shared out too. */
const CHUNK_MS = 20;
const MIN_CHUNK_BYTES = 4096;
/** Prepared lines are objects. In larger chunks they outlive the young heap, and the run takes twice as long. */
const MAX_PREPARED_CHUNK_BYTES = 64 * 1024;

interface OverlongSoFar {
  lineFeeds: number;
  bytes: number;
  endsLine: boolean;
}

/** Hands pieces to the pool, and takes up the results in the same order. */
export class Pipeline {
  /** How much text to cut at a time. */
  chunkBytes: number;
  private readonly maxChunkBytes: number;
  private readonly slots = new Slots();
  private sequence = 0;
  /** Of the chunks that are out, oldest first. Each resolves when its result has been taken up. */
  private readonly outstanding: Promise<void>[] = [];
  private last: Promise<void> = Promise.resolve();
  /** After a chunk that is not wholly done, no place may advance. */
  private hasGap = false;
  private readonly overlongOf = new WeakMap<Source, OverlongSoFar>();

  constructor(
    private readonly plan: InputPlan & Pick<Plan, 'chunkBytes'>,
    private readonly run: Run,
    private readonly pool: Pool,
    private readonly ledger: Ledger,
    private readonly rejects: Rejects | undefined,
    private readonly partitionCount: Promise<number | undefined>,
  ) {
    this.maxChunkBytes = isPlain(plan.recipe) ? BLOCK_BYTES : MAX_PREPARED_CHUNK_BYTES;
    this.chunkBytes = plan.chunkBytes ?? (plan.transform ? MIN_CHUNK_BYTES : this.maxChunkBytes);
  }

  async submit(input: Source, pieces: readonly Piece[]): Promise<void> {
    for (const piece of pieces) {
      if (piece.kind === 'whole') await this.submitChunk(input, piece.parts);
      else await this.after(() => this.passOver(input, piece));
    }
  }

  /** Runs `step` once all that was submitted has been appended, unless the run fails first. */
  after(step: () => void): Promise<void> {
    return this.enqueue(() => {
      if (!this.hasGap) step();
    });
  }

  drained(): Promise<void> {
    return this.last;
  }

  private enqueue(step: () => void | Promise<void>): Promise<void> {
    this.last = this.last.then(step).catch((error) => this.halt(error.message));
    return this.last;
  }

  private halt(reason: string): void {
    this.hasGap = true;
    this.pool.turn.close();
    this.run.fail(reason);
  }

  private async submitChunk(input: Source, parts: Buffer[]): Promise<void> {
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    const partitionCount = await this.partitionCount;
    if (this.outstanding.length >= this.pool.capacity) await this.outstanding.shift();
    await this.ledger.admit(length, this.run.failed);
    if (partitionCount === undefined || this.run.failed.aborted) {
      void this.enqueue(() => {
        this.hasGap = true;
      });
      return;
    }
    const text = this.slots.share(parts, length);
    const { name: file, index: fileIndex, cutOffset: offset, linesBefore } = input;
    const chunk = { sequence: this.sequence++, memory: text.buffer, length, file, fileIndex, offset };
    input.cutOffset += length;
    const outcome = this.pool.run({ ...chunk, linesBefore, partitionCount }).catch((error) => String(error));
    this.outstanding.push(
      this.enqueue(async () => {
        try {
          const result = await outcome;
          if (typeof result !== 'string') await this.takeUp(input, text, result);
          else
            this.halt(`A thread died on ${file}, at or after line ${input.appendedLines() + 1}: ${result}`);
        } finally {
          this.slots.release(text);
          this.ledger.advanced(length);
        }
      }),
    );
  }

  private async takeUp(input: Source, text: Buffer, result: ChunkResult): Promise<void> {
    this.run.count(result, result.doneBytes);
    // A thread can die after it has passed the turn on, and take its printed lines with it.
    const mayPrint = !(this.hasGap && this.plan.recipe.ordered);
    if (result.printed.length > 0 && mayPrint) await this.run.print(result.printed);
    if (this.hasGap) return;
    for (const { line, start, end, cause } of result.badLines) {
      this.rejects?.write(Buffer.concat([text.subarray(start, end), Buffer.of(LF)]));
      this.badLine(input, line, cause);
    }
    const done = text.subarray(0, result.doneBytes);
    input.advance(done, result.lines, true);
    if (done.length < text.length) this.halt(result.refusal ?? 'The run was cut short.');
    this.resize(text.length, result.prepareMs);
  }

  /** An overlong line goes by in pieces, and is never held. */
  private passOver(input: Source, { bytes, isFirst, isLast }: Overlong): void {
    const fresh = { lineFeeds: 0, bytes: 0, endsLine: false };
    const seen = (!isFirst && this.overlongOf.get(input)) || fresh;
    this.overlongOf.set(input, seen);
    const { skipBadLines, maxLineBytes } = this.plan.recipe;
    if (!skipBadLines && !this.rejects) {
      this.badLine(input, 0, tooLong(maxLineBytes));
      return;
    }
    this.rejects?.write(bytes);
    for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) seen.lineFeeds++;
    seen.bytes += bytes.length;
    if (bytes.length > 0) seen.endsLine = bytes.at(-1) === LF;
    if (!isLast) {
      input.advance(bytes, 0, false);
      return;
    }

    if (!seen.endsLine) this.rejects?.write('\n');
    this.badLine(input, 0, tooLong(maxLineBytes));
    if (!skipBadLines) return;
    const lines = seen.lineFeeds + (seen.endsLine ? 0 : 1);
    input.cutOffset += seen.bytes;
    input.linesBefore[0] += lines;
    this.run.count({ lines }, seen.bytes);
    input.advance(bytes, lines, true);
    this.ledger.advanced();
  }

  private badLine(input: Source, linesAhead: number, cause: string): void {
    const message = `${input.name}:${input.appendedLines() + linesAhead + 1}: ${cause}`;
    this.run.totals.badLines++;
    if (this.plan.recipe.skipBadLines) this.run.warn(message);
    else this.halt(message);
  }

  private resize(length: number, prepareMs: number): void {
    if (this.plan.chunkBytes || length < this.chunkBytes / 4) return;
    const fitting = Math.min((length * CHUNK_MS) / prepareMs, 2 * this.chunkBytes, this.maxChunkBytes);
    this.chunkBytes = Math.round(Math.max(MIN_CHUNK_BYTES, fitting));
  }
}
