import { once } from 'node:events';
import type { Destination } from '../append/destination';
import { type Cursor, NO_CURSOR } from '../checkpoint/positions';
import type { Committer } from '../commit/committer';
import type { InputParts, Sent } from '../commit/sent';
import { TimeLimits } from '../commit/time-limits';
import type { Piece, Whole } from '../format/chunker';
import { LF } from '../format/lines';
import { type SourceInfo, sourceInfoOf } from '../format/source-info';
import type { InputPlan, Plan } from '../plan';
import { isPlain, type Recipe } from '../recipe';
import type { BadLines } from '../rejects/bad-lines';
import type { Run } from '../run';
import { BLOCK_BYTES } from '../text/blocks';
import { OverlongLines } from './overlong-lines';
import type { Running, Workers } from './pool';
import { Slots } from './slots';
import type { Source } from './source';
import { Cell, type Chunk, type ChunkResult } from './task';

/** Chunks are sized to take about this long to prepare, so that a slow transform is shared out too. */
const CHUNK_MS = 20;
const MIN_CHUNK_BYTES = 4096;
/** Prepared lines are objects. In larger chunks they outlive the young heap, and the run takes twice as long. */
const MAX_PREPARED_CHUNK_BYTES = 64 * 1024;

interface Parts {
  plan: Plan;
  index: number;
  run: Run;
  workers: Workers;
  committer: Committer;
  badLines: BadLines;
  /** Absent in a dry run. */
  destination: Destination | undefined;
}

/** Hands one input's pieces to the pool, and takes up the results in the same order. */
export class Pipeline implements InputParts {
  readonly index: number;
  readonly recipe: Recipe;
  readonly workers: Workers;
  readonly committer: Committer;
  readonly badLines: BadLines;
  readonly timeLimits: TimeLimits;
  /** Of the input's topic. Undefined if the run stopped before that was known. */
  readonly partitionCount: Promise<number | undefined>;
  /** How much text to cut at a time. */
  chunkBytes: number;
  private readonly input: InputPlan;
  private readonly run: Run;
  private knownPartitionCount?: number;
  private readonly maxChunkBytes: number;
  private readonly slots: Slots;
  private sequence = 0;
  /** Of the chunks that are out, oldest first. Each resolves when its result has been taken up. */
  private readonly outstanding: Promise<void>[] = [];
  private last: Promise<void> = Promise.resolve();
  /** After a chunk that is not wholly done, no position may advance. */
  private hasGap = false;
  private isStoppedAlone = false;
  private readonly overlong: OverlongLines;
  private readonly sourceInfos = new WeakMap<Source, SourceInfo>();
  /** The sources whose remaining chunks count for nothing, because they will be read again. */
  private readonly cutShort = new WeakSet<Source>();
  private readonly toldNotices = new Set<string>();
  /** Chunks that have been submitted and whose results have not been taken up. */
  private waitingChunks = 0;

  constructor(private readonly parts: Parts) {
    const { plan, index, run, committer, badLines, destination } = parts;
    this.index = index;
    this.run = run;
    this.workers = parts.workers;
    this.slots = new Slots(parts.workers.isThisThread ? ArrayBuffer : SharedArrayBuffer);
    this.committer = committer;
    this.badLines = badLines;
    this.input = plan.inputs[index];
    this.recipe = this.input.recipe;
    this.timeLimits = new TimeLimits(run);
    this.overlong = new OverlongLines(this, committer, run);
    this.partitionCount = destination?.partitionCount(this.input) ?? Promise.resolve(0);
    this.maxChunkBytes = isPlain(this.recipe) ? BLOCK_BYTES : MAX_PREPARED_CHUNK_BYTES;
    this.chunkBytes = plan.chunkBytes ?? (this.recipe.transform ? MIN_CHUNK_BYTES : this.maxChunkBytes);
    run.failed.addEventListener('abort', () => committer.window.wake());
  }

  nextSequence(): number {
    return this.sequence++;
  }

  get hasWaitingText(): boolean {
    return this.waitingChunks > 0;
  }

  /** Whether the input sends nothing more, even if the run goes on. */
  get hasStopped(): boolean {
    return this.isStoppedAlone || this.committer.hasFailed;
  }

  /** Appends no further chunk. What has been appended is still acknowledged and saved. */
  stop(): void {
    this.isStoppedAlone = true;
    this.workers.sequencer.close();
  }

  async submit(source: Source, pieces: readonly Piece[]): Promise<void> {
    for (const piece of pieces.length === 1 ? this.divided(pieces[0]) : pieces.flatMap(this.divided, this)) {
      if (source.cells[Cell.isCutShort]) return;
      if (piece.kind === 'overlong') {
        await this.after(() => this.cutShort.has(source) || this.overlong.take(source, piece));
        continue;
      }
      const length = piece.parts.reduce((sum, part) => sum + part.length, 0);
      this.waitingChunks++;
      this.knownPartitionCount ??= await this.partitionCount;
      const described = this.sourceInfoOf(source);
      const sourceInfo = described instanceof Promise ? await described : described;
      for (let wait = this.admit(length); wait; wait = this.admit(length)) await wait;
      const running = this.isRefusing ? this.refuse() : this.start(source, sourceInfo, piece, length);
      if (running) await running;
    }
  }

  /** Runs `step` once all that was submitted has been appended, unless the run fails first. */
  after(step: () => void): Promise<void> {
    return this.enqueue(() => {
      if (!this.hasGap) step();
    });
  }

  /** For progress that has no records. It is saved once all that was appended before it is safe. */
  readonly commit = (cursor: Cursor): void => this.committer.add(0, cursor);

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
  private divided(piece: Piece): Piece[] {
    if (piece.kind !== 'whole' || piece.parts.length === 1) return [piece];
    if (!this.workers.isThisThread || !isPlain(this.recipe)) return [piece];
    const last = piece.parts[piece.parts.length - 1];
    const restStart = last.indexOf(LF) + 1;
    if (restStart === 0 || restStart === last.length) return [piece];
    const first = [...piece.parts.slice(0, -1), last.subarray(0, restStart)];
    return [first, [last.subarray(restStart)]].map((parts) => ({ kind: 'whole', parts }));
  }

  private get isRefusing(): boolean {
    return this.knownPartitionCount === undefined || this.hasStopped || this.run.hasFailed;
  }

  /** Takes a chunk into the window, unless none is wanted any more. Otherwise returns what to await before the next try. */
  private admit(length: number): Promise<unknown> | undefined {
    const { committer, outstanding } = this;
    if (outstanding.length >= this.workers.capacity) return outstanding[0];
    return this.isRefusing || committer.tryAdmit(length) ? undefined : committer.window.changed();
  }

  private async refuse(): Promise<void> {
    const { isStopped, stopped } = this.run;
    // An input that has failed alone reads no further, so its files keep their lines for the next run.
    if (!isStopped) await once(stopped, 'abort');
    void this.enqueue(() => {
      this.hasGap = true;
      this.waitingChunks--;
    });
  }

  /** The reader may reuse its block once the result has resolved, or at once if there is none. */
  private start(
    source: Source,
    sourceInfo: SourceInfo,
    { parts, breaks }: Whole,
    length: number,
  ): Promise<void> | undefined {
    const { committer, workers } = this;
    const { transactionText } = committer;
    const isBorrowed = !transactionText && workers.isThisThread && parts.length === 1;
    const slot = isBorrowed || transactionText ? undefined : this.slots.keep(parts, length);
    const chunk: Chunk = {
      input: this.index,
      sequence: this.nextSequence(),
      text: transactionText?.keep(parts, length) ?? slot ?? parts[0],
      sourceInfo,
      fileIndex: source.index,
      offset: source.cut(length),
      breaks,
      cells: source.cells,
      partitionCount: this.knownPartitionCount as number,
      transaction: transactionText?.transaction,
      waits: this.waitsOf(source),
      timeRanges: this.timeLimits.current(),
    };
    const running = workers.run(chunk);
    const finished = this.enqueue(() => this.finish(source, chunk, running, slot));
    if (isBorrowed) return finished;
    this.outstanding.push(finished.then(() => void this.outstanding.shift()));
    return undefined;
  }

  private sourceInfoOf(source: Source): SourceInfo | Promise<SourceInfo> {
    let sourceInfo = this.sourceInfos.get(source);
    if (!sourceInfo) {
      sourceInfo = sourceInfoOf(source.name, this.recipe);
      this.sourceInfos.set(source, sourceInfo);
    }
    return this.input.describe?.(sourceInfo) ?? sourceInfo;
  }

  /** Out of order, later lines may have gone already, so none can wait. */
  private waitsOf(source: Source): Chunk['waits'] {
    const { destination } = this.parts;
    if (!source.wait || !destination || !this.recipe.ordered) return undefined;
    return { awaitedTopics: destination.awaitedTopics, atBadLines: this.badLines.isFull };
  }

  private async finish(source: Source, chunk: Chunk, running: Running, slot?: Buffer): Promise<void> {
    const { committer } = this;
    let cursor = NO_CURSOR;
    let sent: Sent | undefined;
    let result: ChunkResult | undefined;
    try {
      result = await running.appended;
      this.run.countChunk(this.index, result);
      // A thread can die after it has passed the turn on, and take its printed lines with it.
      if (result.printed.length > 0 && !(this.hasGap && this.recipe.ordered))
        await this.run.print(result.printed);
      if (this.hasGap || this.cutShort.has(source)) return;
      const { sourceInfo, fileIndex, offset, breaks, partitionCount, sequence } = chunk;
      const done = (chunk.text as Buffer).subarray(0, result.doneBytes);
      const text = chunk.transaction && done;
      const { settled } = running;
      const linesBefore = source.appendedLines();
      const taken = {
        owner: this,
        source,
        sourceInfo,
        fileIndex,
        offset,
        breaks,
        partitionCount,
        sequence,
        linesBefore,
        result,
        settled,
        text,
      };
      this.report(taken);
      cursor = source.advance(done, result.lines, true);
      sent = taken;
      if (done.length < chunk.text.length) this.endEarly(source, result);
      this.resize(chunk.text.length, result.prepareMs);
    } catch (error) {
      const place = `${source.name}, at or after line ${source.appendedLines() + 1}`;
      this.halt(result ? (error as Error).message : `A thread died on ${place}: ${error}`);
    } finally {
      if (committer.transactionText && this.hasGap) committer.transactionText.isCutShort = true;
      this.waitingChunks--;
      if (slot) this.slots.release(slot);
      committer.add(chunk.text.length, cursor, source, sent);
    }
  }

  /** Throws if a bad line cannot be kept, so that no cursor passes it. */
  private report(sent: Sent): void {
    const { source, linesBefore, result } = sent;
    for (const { line, text } of result.notices) {
      if (!this.toldNotices.has(text))
        this.run.warn(`${source.name}:${linesBefore + line + 1}: ${text} This is said only once.`);
      this.toldNotices.add(text);
    }
    const fatal = this.badLines.report(sent, result.badLines);
    if (fatal) this.halt(fatal);
  }

  private endEarly(source: Source, { wait, failure }: ChunkResult): void {
    if (wait) {
      const { topic } = wait;
      const destination = this.parts.destination as Destination;
      this.setAside(
        source,
        topic ? destination.untilCreated(topic, source.name) : this.badLines.room(source),
      );
    } else if (this.isStoppedAlone && !failure) this.hasGap = true;
    else this.halt(failure ?? 'The run was cut short.');
  }

  /** The source is read again from its last appended line, once `until` has resolved. */
  setAside(source: Source, until: Promise<void>): void {
    source.cells[Cell.isCutShort] = 1;
    this.cutShort.add(source);
    source.wait?.(until, true);
  }

  private resize(length: number, prepareMs: number): void {
    if (this.parts.plan.chunkBytes || length < this.chunkBytes / 4) return;
    const fitting = Math.min((length * CHUNK_MS) / prepareMs, 2 * this.chunkBytes, this.maxChunkBytes);
    this.chunkBytes = Math.round(Math.max(MIN_CHUNK_BYTES, fitting));
  }
}
