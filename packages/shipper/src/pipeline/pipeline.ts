import { once } from 'node:events';
import type { Rejects } from '../append/rejects';
import type { Checkpointer } from '../checkpoint/checkpointer';
import { type KeptChunk, Replayer } from '../exactly-once/replayer';
import type { Overlong, Piece } from '../format/chunker';
import { LF, tooLong } from '../format/lines';
import { type Origin, originOf } from '../format/origin';
import type { InputPlan, Plan } from '../plan';
import { isPlain } from '../recipe';
import type { Run } from '../run';
import { BLOCK_BYTES } from '../text/blocks';
import type { Workers } from './pool';
import { Slots } from './slots';
import type { Source } from './source';
import type { ChunkResult } from './task';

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

const placeOf = (source: Source, linesAhead: number) =>
  `${source.name}:${source.appendedLines() + linesAhead + 1}`;

/** Hands one input's pieces to the pool, and takes up the results in the same order. */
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
  private isStoppedAlone = false;
  private readonly overlongOf = new WeakMap<Source, OverlongSoFar>();
  private readonly origins = new WeakMap<Source, Origin>();
  private readonly toldNotices = new Set<string>();
  /** Chunks that have been submitted and whose results have not been taken up. */
  private waitingChunks = 0;
  /** Set if records go into transactions. */
  private readonly replayer?: Replayer;

  constructor(
    private readonly plan: InputPlan & Pick<Plan, 'chunkBytes'>,
    private readonly run: Run,
    private readonly workers: Workers,
    readonly checkpointer: Checkpointer,
    private readonly rejects: Rejects | undefined,
    private readonly partitionCount: Promise<number | undefined>,
  ) {
    this.maxChunkBytes = isPlain(plan.recipe) ? BLOCK_BYTES : MAX_PREPARED_CHUNK_BYTES;
    this.chunkBytes = plan.chunkBytes ?? (plan.recipe.transform ? MIN_CHUNK_BYTES : this.maxChunkBytes);
    if (!checkpointer.journal) return;
    this.replayer = new Replayer({
      recipe: plan.recipe,
      run,
      workers,
      rejects,
      nextSequence: () => this.sequence++,
    });
    checkpointer.journal.replayers.push(this.replayer);
  }

  get hasWaitingText(): boolean {
    return this.waitingChunks > 0;
  }

  /** Whether the input sends nothing more, even if the run goes on. */
  get hasStopped(): boolean {
    return this.isStoppedAlone || this.checkpointer.hasFailed;
  }

  /** Appends no further chunk. What has been appended is still acknowledged and saved. */
  stop(): void {
    this.isStoppedAlone = true;
    this.workers.sequencer.close();
  }

  async submit(source: Source, pieces: readonly Piece[]): Promise<void> {
    for (const piece of pieces) {
      if (piece.kind === 'overlong') await this.after(() => this.passOver(source, piece));
      else for (const parts of this.chunksOf(piece.parts)) await this.submitChunk(source, parts);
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
    this.workers.sequencer.close();
    this.run.fail(reason);
  }

  /** On this thread, text in one part needs no copy. So a line that began in an earlier block goes by itself. */
  private chunksOf(parts: Buffer[]): Buffer[][] {
    const last = parts[parts.length - 1];
    const restStart = last.indexOf(LF) + 1;
    const isWorthIt = this.workers.isThisThread && isPlain(this.plan.recipe) && parts.length > 1;
    if (!isWorthIt || restStart === 0 || restStart === last.length) return [parts];
    return [[...parts.slice(0, -1), last.subarray(0, restStart)], [last.subarray(restStart)]];
  }

  private async submitChunk(source: Source, parts: Buffer[]): Promise<void> {
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    this.waitingChunks++;
    const partitionCount = await this.partitionCount;
    if (this.outstanding.length >= this.workers.capacity) await this.outstanding.shift();
    const { failed, stopped } = this.run;
    const isAdmitted =
      partitionCount !== undefined && (await this.checkpointer.admit(length, failed)) && !this.isStoppedAlone;
    // An input that has failed alone reads no further, so its files keep their lines for the next run.
    if (!isAdmitted && !stopped.aborted) await once(stopped, 'abort');
    if (!isAdmitted || failed.aborted) {
      void this.enqueue(() => {
        this.hasGap = true;
        this.waitingChunks--;
        if (partitionCount !== undefined) this.checkpointer.advanced(length);
      });
      return;
    }
    const { journal } = this.checkpointer;
    const isBorrowed = !journal && this.workers.isThisThread && parts.length === 1;
    const slot = isBorrowed || journal ? undefined : this.slots.share(parts, length);
    const text = journal?.keep(parts, length) ?? slot ?? parts[0];
    const { name: file, index: fileIndex, cutOffset: offset, linesBefore } = source;
    const origin = this.originOf(source);
    const chunk = { text, origin, fileIndex, offset, partitionCount };
    source.cutOffset += length;
    const outcome = this.workers
      .run({ ...chunk, linesBefore, sequence: this.sequence++, transaction: journal?.transaction })
      .catch((error) => String(error));
    this.outstanding.push(
      this.enqueue(async () => {
        try {
          const result = await outcome;
          if (typeof result !== 'string') await this.takeUp(source, chunk, result);
          else
            this.halt(`A thread died on ${file}, at or after line ${source.appendedLines() + 1}: ${result}`);
        } catch (error) {
          this.halt((error as Error).message);
        } finally {
          if (journal && this.hasGap) journal.isCutShort = true;
          this.waitingChunks--;
          if (slot) this.slots.release(slot);
          this.checkpointer.advanced(length);
        }
      }),
    );
    // The reader may reuse its block as soon as this returns.
    if (isBorrowed) await this.last;
  }

  private originOf(source: Source): Origin {
    let origin = this.origins.get(source);
    if (origin?.file !== source.name) {
      origin = originOf(source.name, this.plan.recipe);
      this.origins.set(source, origin);
    }
    return origin;
  }

  private async takeUp(
    source: Source,
    chunk: KeptChunk & { text: Buffer },
    result: ChunkResult,
  ): Promise<void> {
    const text: Buffer = chunk.text;
    this.run.count(result, result.doneBytes);
    // A thread can die after it has passed the turn on, and take its printed lines with it.
    const mayPrint = !(this.hasGap && this.plan.recipe.ordered);
    if (result.printed.length > 0 && mayPrint) await this.run.print(result.printed);
    if (this.hasGap) return;
    for (const { line, text } of result.notices) {
      if (!this.toldNotices.has(text))
        this.run.warn(`${placeOf(source, line)}: ${text} This is said only once.`);
      this.toldNotices.add(text);
    }
    for (const { line, original, cause } of result.badLines) {
      this.rejects?.write(original);
      this.badLine(source, line, cause);
    }
    const done = text.subarray(0, result.doneBytes);
    this.replayer?.add({ ...chunk, text: done }, source.appendedLines(), result);
    this.checkpointer.noteTopics(result.otherTopics);
    source.advance(done, result.lines, true);
    if (done.length < text.length) {
      if (this.isStoppedAlone && !result.failure) this.hasGap = true;
      else this.halt(result.failure ?? 'The run was cut short.');
    }
    this.resize(text.length, result.prepareMs);
  }

  /** An overlong line goes by in pieces, and is never held. */
  private passOver(source: Source, { bytes, isFirst, isLast }: Overlong): void {
    const fresh = { lineFeeds: 0, bytes: 0, endsLine: false };
    const seen = (!isFirst && this.overlongOf.get(source)) || fresh;
    this.overlongOf.set(source, seen);
    const { skipBadLines, maxLineBytes } = this.plan.recipe;
    if (!skipBadLines && !this.rejects) {
      this.badLine(source, 0, tooLong(maxLineBytes));
      return;
    }
    this.rejects?.write(bytes);
    for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) seen.lineFeeds++;
    seen.bytes += bytes.length;
    if (bytes.length > 0) seen.endsLine = bytes.at(-1) === LF;
    if (!isLast) {
      source.advance(bytes, 0, false);
      return;
    }

    if (!seen.endsLine) this.rejects?.write('\n');
    this.badLine(source, 0, tooLong(maxLineBytes));
    if (!skipBadLines) return;
    const lines = seen.lineFeeds + (seen.endsLine ? 0 : 1);
    source.cutOffset += seen.bytes;
    source.linesBefore[0] += lines;
    this.run.count({ lines }, seen.bytes);
    source.advance(bytes, lines, true);
    this.checkpointer.advanced();
  }

  private badLine(source: Source, linesAhead: number, cause: string): void {
    const message = `${placeOf(source, linesAhead)}: ${cause}`;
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
