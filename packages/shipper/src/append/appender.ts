import type { ProducerError } from 'millrace';
import { type Divided, divide, originalAt, resumePointBefore } from '../format/divide';
import { tooLong } from '../format/lines';
import { LineError } from '../line-error';
import { Cell, type Chunk, emptyResult, type Progress } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { Prepared } from '../transform/preparer';
import type { OwnMessage } from '../transform/transform';
import { printTo } from './printer';
import { type Receipt, RecordLines } from './receipt';
import type { Sink } from './sink';
import type { Topics, Wait } from './topics';

/** Keyless lines go to one partition in runs of this many, which makes full batches. */
const RUN_LINES = 1000;

/** Bounds the work that is repeated when the producer takes only a part of a run. */
const MAX_RUN_MESSAGES = 512;

/** The producer's codes for a fault in one record. Any other means that it takes no more. */
export const RECORD_FAULTS = new Set(['INVALID_RECORD', 'INVALID_PARTITION', 'RECORD_TOO_LARGE']);

/** Where a chunk's records go. A dry run has no such thing. */
export interface Outlet {
  topics: Topics;
  receipt: Receipt;
  nowMs: number;
}

/** Appends one chunk's records in order. */
export class Appender {
  readonly progress: Progress;
  /** The sink that was last appended to. */
  private sink?: Sink;
  /** Set if a topic's partitions must be counted again before the next append. */
  private shrunkTopic?: string;
  private readonly linesBefore: number;
  /** The span at which the chunk ends early: a line that waits, or a bad one that ends the run. Otherwise -1. */
  private readonly stopIndex: number;

  constructor(
    private readonly recipe: Recipe,
    private readonly outlet: Outlet | undefined,
    private readonly chunk: Chunk,
    private readonly spans: Divided,
    /** Absent if the lines are sent as they lie. */
    private readonly prepared: Prepared[] | undefined,
    private readonly wait: Wait | undefined,
  ) {
    this.progress = chunk.retry?.progress ?? { index: 0, part: 0, result: emptyResult(), isFinished: false };
    this.linesBefore = chunk.cells[Cell.linesBefore];
    const firstBad =
      recipe.skipBadLines || !prepared ? -1 : prepared.findIndex((line) => typeof line === 'string');
    this.stopIndex = firstBad >= 0 && !(wait && wait.index < firstBad) ? firstBad : (wait?.index ?? -1);
  }

  /** Goes on from `progress` until the chunk is finished, or the buffer is full. */
  append(): void {
    const { progress, prepared, spans } = this;
    while (!progress.isFinished) {
      try {
        if (!(prepared ? this.appendPrepared(prepared) : this.appendLines())) return;
        if (this.stopIndex < 0) this.finish(spans);
        else this.stop();
      } catch (error) {
        this.takeError(error as ProducerError);
        if (this.shrunkTopic !== undefined) return;
      }
    }
  }

  async waitForRoom(): Promise<void> {
    const { shrunkTopic } = this;
    this.shrunkTopic = undefined;
    try {
      await (shrunkTopic === undefined ? this.sink?.ready() : this.outlet?.topics.recount(shrunkTopic));
    } catch (error) {
      this.takeError(error as ProducerError);
    }
  }

  /** Appends runs of lines straight from the chunk, with no message for each. False if the buffer is full. */
  private appendLines(): boolean {
    const { progress, recipe } = this;
    const { text: source, starts, ends } = this.spans;
    const { skipped } = this.chunk;
    const headers = recipe.headers.length > 0 ? recipe.headers : undefined;
    const topic = this.outlet?.topics.own;
    const timestamp = this.timestampFor(topic, undefined);
    while (progress.index < starts.length) {
      if (skipped?.has(progress.index)) {
        progress.index++;
        continue;
      }
      const from = progress.index;
      const runEnd = this.endOfRun();
      let to = from;
      while (to < runEnd && ends[to] - starts[to] <= recipe.maxLineBytes && !skipped?.has(to)) to++;
      if (to === from) throw new LineError(tooLong(recipe.maxLineBytes));
      const partition = recipe.partition ?? this.keylessPartition(topic, from);
      const slices = { source, starts, ends, headers, partition, timestamp };
      const listener = this.outlet?.receipt.listener(topic as string);
      progress.index = this.sinkFor(topic).tryAppendSlices(slices, from, to, listener);
      if (progress.index === from) return false;
      this.appended(topic, progress.index - from);
    }
    return true;
  }

  /** False if the buffer is full. */
  private appendPrepared(prepared: Prepared[]): boolean {
    const { progress } = this;
    for (const end = this.endOfSendable(prepared); progress.index < end; ) {
      const messages = prepared[progress.index];
      const isSkipped = this.chunk.skipped?.has(progress.index);
      if (isSkipped || (typeof messages !== 'string' && messages.length === 0)) {
        if (!isSkipped) progress.result.droppedLines++;
        progress.index++;
      } else if (typeof messages === 'string') throw new LineError(messages);
      else if (!this.appendRun(prepared, end, this.topicOf(messages[progress.part]))) return false;
    }
    return true;
  }

  /** Appends the next messages that go to this topic. False if the buffer is full. */
  private appendRun(prepared: Prepared[], end: number, topic: string | undefined): boolean {
    const { progress, recipe } = this;
    const run: OwnMessage[] = [];
    const recordLines = new RecordLines();
    for (let { index, part } = progress; index < end && run.length < MAX_RUN_MESSAGES; index++, part = 0) {
      const messages = prepared[index];
      if (typeof messages === 'string') break;
      for (; part < messages.length && this.topicOf(messages[part]) === topic; part++) {
        recordLines.add(run.length, index, part);
        run.push(this.outgoing(messages[part], topic, index));
      }
      if (part < messages.length) break;
    }
    const listener = this.outlet?.receipt.listener(topic as string, recordLines);
    const taken = this.sinkFor(topic).tryAppendMany(run, 0, listener);
    if (taken === 0) return false;
    this.appended(topic, taken);
    for (let at = 0; recipe.key && at < taken; at++)
      if ((run[at].key ?? null) === null) progress.result.missingKeys++;
    const last = recordLines.at(taken - 1);
    for (; progress.index < last.index; progress.index++)
      if (prepared[progress.index].length === 0) progress.result.droppedLines++;
    progress.part = last.part + 1;
    if (progress.part === prepared[progress.index].length) this.nextLine();
    return true;
  }

  private outgoing(message: OwnMessage, topic: string | undefined, index: number): OwnMessage {
    const { recipe, outlet } = this;
    const { value, key, headers } = message;
    let partition =
      message.partition ?? (!outlet || topic === outlet.topics.own ? recipe.partition : undefined);
    if (key === undefined || key === null || (key.length === 0 && recipe.keylessHash !== undefined))
      partition ??= this.keylessPartition(topic, index);
    return { value, key, headers, partition, timestamp: this.timestampFor(topic, message.timestamp) };
  }

  private topicOf(message: OwnMessage | undefined): string | undefined {
    return message?.topic ?? this.outlet?.topics.own;
  }

  private sinkFor(topic: string | undefined): Sink {
    this.sink = this.outlet?.topics.writer(topic as string) ?? printTo(this.progress.result.printed, topic);
    return this.sink;
  }

  private appended(topic: string | undefined, records: number): void {
    const { result } = this.progress;
    result.records += records;
    this.outlet?.receipt.expect();
    if (topic !== undefined && !result.topics.includes(topic)) result.topics.push(topic);
  }

  private nextLine(): void {
    this.progress.index++;
    this.progress.part = 0;
  }

  /**
   * A chunk that ends early is resumed from a place inside no record. In a container's log that can lie
   * before some good lines of the other stream, and those must then not be sent yet.
   */
  private endOfSendable(prepared: Prepared[]): number {
    if (this.stopIndex < 0) return prepared.length;
    const resumePoint = resumePointBefore(this.spans, this.stopIndex);
    return this.spans.starts.findIndex((start) => start >= resumePoint);
  }

  /** Ends the chunk at `stopIndex`. */
  private stop(): void {
    const { progress, stopIndex, wait } = this;
    progress.index = stopIndex;
    if (stopIndex !== wait?.index) throw new LineError(this.prepared?.[stopIndex] as string);
    progress.result.wait = { topic: wait.topic };
    this.finishBefore(stopIndex);
  }

  /** A dry run prints only the times that the user chose. */
  private timestampFor(topic: string | undefined, given: number | undefined): number | undefined {
    const ms = given ?? this.outlet?.nowMs;
    const range = this.chunk.timeRanges?.get(topic as string);
    return range && ms !== undefined && (ms < range.minMs || ms > range.maxMs) ? range.insteadMs : ms;
  }

  /** Follows from the line's number, and so not from threads, chunks, line ends or compression. */
  private keylessPartition(topic: string | undefined, index: number): number | undefined {
    if (!this.outlet) return undefined;
    const partitionCount = this.outlet.topics.partitionCount(topic as string, this.chunk.partitionCount);
    if (this.recipe.keylessHash !== undefined) return this.recipe.keylessHash % partitionCount;
    const { fileIndex, sequence } = this.chunk;
    // Out of order, no chunk knows the number of its first line.
    return ((this.recipe.ordered ? fileIndex : sequence) + this.runOf(index)) % partitionCount;
  }

  private runOf(index: number): number {
    return Math.floor((this.linesBefore + this.spans.firstLines[index]) / RUN_LINES);
  }

  /** The first span after the current one's run. Blank lines count towards a run, so it may be short. */
  private endOfRun(): number {
    const { firstLines } = this.spans;
    const endLine = (this.runOf(this.progress.index) + 1) * RUN_LINES - this.linesBefore;
    let end = Math.min(firstLines.length, this.progress.index + endLine - firstLines[this.progress.index]);
    while (firstLines[end - 1] >= endLine) end--;
    return end;
  }

  private get currentMessage(): OwnMessage | undefined {
    const messages = this.prepared?.[this.progress.index];
    return typeof messages === 'string' ? undefined : messages?.[this.progress.part];
  }

  /** Only a fault of the current line is a bad line. An error of the shipper's own is thrown on. */
  private takeError(error: ProducerError): void {
    const { progress, spans } = this;
    const { code, message, written } = error;
    const isMisplaced = code === 'INVALID_PARTITION' && this.currentMessage?.partition === undefined;
    if (isMisplaced) {
      const topic = this.topicOf(this.currentMessage);
      // The topic has been created again with fewer partitions. Only one that the user fixed cannot be chosen anew.
      if (this.recipe.partition === undefined || topic !== this.outlet?.topics.own) {
        this.shrunkTopic = topic;
        return;
      }
    }
    // Once a line's first message is sent, skipping the line would hide that it was sent in part.
    const isBadLine =
      error instanceof LineError || (RECORD_FAULTS.has(code) && !isMisplaced && progress.part === 0);
    if (isBadLine) {
      const { index } = progress;
      progress.result.badLines.push({
        index,
        line: spans.firstLines[index],
        start: spans.starts[index],
        end: spans.ends[index],
        cause: message,
        original: originalAt(spans, index),
      });
    } else if (written) {
      progress.result.failure = message;
    } else {
      throw error;
    }
    if (isBadLine && this.recipe.skipBadLines) this.nextLine();
    else this.finishBefore(progress.index);
  }

  private finishBefore(index: number): void {
    const { spans } = this;
    this.finish(divide(spans.text.subarray(0, resumePointBefore(spans, index)), this.recipe));
  }

  private finish({ text, lines, blankLines }: Divided): void {
    const { result } = this.progress;
    result.lines = lines;
    result.blankLines = blankLines;
    result.doneBytes = text.length;
    this.progress.isFinished = true;
  }
}
