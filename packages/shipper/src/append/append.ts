import { LF, tooLong } from '../format/lines';
import { type Spans, split } from '../format/split';
import { type Chunk, type ChunkResult, noLines, type Recipe } from '../pipeline/task';
import type { Prepared } from '../transform/prepare';
import type { OwnMessage } from '../transform/transform';
import type { Sink } from './sink';

/** Keyless lines go to one partition in runs of this many, which makes full batches. */
const RUN_LINES = 1000;

/** The producer's codes for a fault in one record. Any other means that it takes no more. */
const RECORD_FAULTS = new Set(['INVALID_RECORD', 'INVALID_PARTITION', 'RECORD_TOO_LARGE']);

export function emptyResult(): ChunkResult {
  return { ...noLines(), doneBytes: 0, badLines: [], printed: [], prepareMs: 0 };
}

/** Appends one chunk's records in order. */
export class Appender {
  private readonly result = emptyResult();
  /** The next span, and the next of its messages: where to go on after a wait for room. */
  private index = 0;
  private part = 0;
  /** The producer copies a message at once, so one object serves for all. */
  private readonly outgoing: OwnMessage;
  private readonly linesBefore: number;

  constructor(
    private readonly recipe: Recipe,
    private readonly sink: Sink,
    private readonly chunk: Chunk,
    private readonly text: Buffer,
    private readonly spans: Spans,
    private readonly prepared: Prepared[] | undefined,
  ) {
    const headers = recipe.headers.length > 0 ? recipe.headers : undefined;
    this.outgoing = { value: null, key: undefined, headers, partition: undefined, timestamp: undefined };
    this.linesBefore = chunk.linesBefore[0];
  }

  async run(): Promise<ChunkResult> {
    for (;;) {
      try {
        while (!(this.prepared ? this.appendPrepared(this.prepared) : this.appendLines())) {
          await this.sink.ready();
        }
        const { lines, blankLines } = this.spans;
        return { ...this.result, lines, blankLines, doneBytes: this.text.length };
      } catch (error) {
        if (!(error instanceof Error)) throw error;
        const { code } = error as { code?: string };
        if (code !== undefined && !RECORD_FAULTS.has(code)) return { ...this.stop(), refusal: error.message };
        const { starts, ends, firstLines } = this.spans;
        const { index } = this;
        const bad = { line: firstLines[index], start: starts[index], end: ends[index], cause: error.message };
        this.result.badLines.push(bad);
        if (!this.recipe.skipBadLines) return this.stop();
        this.index++;
        this.part = 0;
      }
    }
  }

  /** The fast path: runs of lines straight from the chunk, with no message for each. False if the buffer is full. */
  private appendLines(): boolean {
    const { sink, outgoing, result, recipe } = this;
    const { starts, ends } = this.spans;
    const source = new Uint8Array(this.chunk.memory);
    outgoing.timestamp = this.now();
    while (this.index < starts.length) {
      const from = this.index;
      const runEnd = this.endOfRun();
      let to = from;
      while (to < runEnd && ends[to] - starts[to] <= recipe.maxLineBytes) to++;
      if (to === from) throw new Error(tooLong(recipe.maxLineBytes));
      outgoing.partition = recipe.partition ?? this.keylessPartition();
      if (sink.tryAppendSlices) {
        const { headers, partition, timestamp } = outgoing;
        this.index = sink.tryAppendSlices({ source, starts, ends, headers, partition, timestamp }, from, to);
      } else {
        outgoing.value = source.subarray(starts[from], ends[from]);
        if (sink.tryAppend(outgoing)) this.index++;
      }
      if (this.index === from) return false;
      result.records += this.index - from;
    }
    return true;
  }

  private appendPrepared(prepared: Prepared[]): boolean {
    const { sink, outgoing, result, recipe } = this;
    const now = this.now();
    for (; this.index < prepared.length; this.index++, this.part = 0) {
      const messages = prepared[this.index];
      if (typeof messages === 'string') throw new Error(messages);
      if (messages.length === 0) result.droppedLines++;
      for (; this.part < messages.length; this.part++) {
        const { value, key, headers, partition = recipe.partition, timestamp } = messages[this.part];
        const isKeyless = key === undefined || key === null;
        outgoing.value = value;
        outgoing.key = key;
        outgoing.headers = headers;
        outgoing.partition = partition ?? (isKeyless ? this.keylessPartition() : undefined);
        outgoing.timestamp = timestamp ?? now;
        if (!sink.tryAppend(outgoing)) return false;
        result.records++;
        if (isKeyless && recipe.key) result.missingKeys++;
      }
    }
    return true;
  }

  /** A dry run knows no partitions, and prints only what the user chose. */
  private get isDryRun(): boolean {
    return this.chunk.partitionCount === 0;
  }

  private now(): number | undefined {
    return this.isDryRun ? undefined : Date.now();
  }

  /** Follows from the line's number, and so not from threads, chunks, line ends or compression. */
  private keylessPartition(): number | undefined {
    if (this.isDryRun) return undefined;
    const { fileIndex, sequence, partitionCount } = this.chunk;
    // Out of order, no chunk knows the number of its first line.
    return ((this.recipe.ordered ? fileIndex : sequence) + this.runOf(this.index)) % partitionCount;
  }

  private runOf(index: number): number {
    return Math.floor((this.linesBefore + this.spans.firstLines[index]) / RUN_LINES);
  }

  /** The first span after the current one's run. Blank lines count towards a run, so it may be short. */
  private endOfRun(): number {
    const { firstLines } = this.spans;
    const endLine = (this.runOf(this.index) + 1) * RUN_LINES - this.linesBefore;
    let end = Math.min(firstLines.length, this.index + endLine - firstLines[this.index]);
    while (firstLines[end - 1] >= endLine) end--;
    return end;
  }

  /** The result of a chunk that ends before the current span. */
  private stop(): ChunkResult {
    const doneBytes = this.text.subarray(0, this.spans.starts[this.index]).lastIndexOf(LF) + 1;
    const { lines, blankLines } = split(this.text.subarray(0, doneBytes), this.recipe.eventStart);
    return { ...this.result, lines, blankLines, doneBytes };
  }
}
