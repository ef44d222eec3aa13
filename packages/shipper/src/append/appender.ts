import type { ProducerError } from 'millrace';
import { type Divided, divide, originalAt, resumePointBefore } from '../format/divide';
import { tooLong } from '../format/lines';
import { BAD_BEFORE, LineError } from '../line-error';
import { type Chunk, emptyResult, type Progress } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { Prepared } from '../transform/preparer';
import type { OwnMessage } from '../transform/transform';
import { printTo } from './printer';
import type { Sink } from './sink';
import type { Topics } from './topics';

/** Keyless lines go to one partition in runs of this many, which makes full batches. */
const RUN_LINES = 1000;

/** The producer's codes for a fault in one record. Any other means that it takes no more. */
export const RECORD_FAULTS = new Set(['INVALID_RECORD', 'INVALID_PARTITION', 'RECORD_TOO_LARGE']);

/** Appends one chunk's records in order. */
export class Appender {
  readonly progress: Progress;
  private readonly sink: Sink;
  /** The sink that last had no room. */
  private fullSink: Sink;
  /** Set if a topic's partitions must be counted again before the next append. */
  private shrunkTopic?: string;
  /** The producer copies a message at once, so one object serves for all. */
  private readonly outgoing: OwnMessage;
  private readonly linesBefore: number;

  constructor(
    private readonly recipe: Recipe,
    /** Absent in a dry run. */
    private readonly topics: Topics | undefined,
    private readonly chunk: Chunk,
    private readonly spans: Divided,
    /** Absent if the lines are sent as they lie. */
    private readonly prepared: Prepared[] | undefined,
  ) {
    this.progress = chunk.retry?.progress ?? { index: 0, part: 0, result: emptyResult(), isFinished: false };
    this.sink = topics?.own ?? printTo(this.progress.result.printed);
    this.fullSink = this.sink;
    this.outgoing = {
      value: null,
      key: undefined,
      headers: undefined,
      partition: undefined,
      timestamp: undefined,
    };
    this.linesBefore = chunk.linesBefore[0];
  }

  /** Goes on from `progress` until the chunk is finished, or the buffer is full. */
  append(): void {
    const { progress, prepared, spans } = this;
    while (!progress.isFinished) {
      try {
        if (!(prepared ? this.appendPrepared(prepared) : this.appendLines())) return;
        this.finish(spans);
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
      await (shrunkTopic === undefined ? this.fullSink.ready() : this.topics?.recount(shrunkTopic));
    } catch (error) {
      this.takeError(error as ProducerError);
    }
  }

  /** Appends runs of lines straight from the chunk, with no message for each. False if the buffer is full. */
  private appendLines(): boolean {
    const { progress, recipe } = this;
    const { text: source, starts, ends, firstLines } = this.spans;
    const { badLines } = this.chunk;
    const headers = recipe.headers.length > 0 ? recipe.headers : undefined;
    const timestamp = this.now();
    while (progress.index < starts.length) {
      const from = progress.index;
      const runEnd = this.endOfRun();
      let to = from;
      if (badLines?.has(firstLines[from])) throw new LineError(BAD_BEFORE);
      while (to < runEnd && ends[to] - starts[to] <= recipe.maxLineBytes && !badLines?.has(firstLines[to]))
        to++;
      if (to === from) throw new LineError(tooLong(recipe.maxLineBytes));
      const partition = recipe.partition ?? this.keylessPartition();
      progress.index = this.sink.tryAppendSlices(
        { source, starts, ends, headers, partition, timestamp },
        from,
        to,
      );
      if (progress.index === from) return false;
      progress.result.records += progress.index - from;
    }
    return true;
  }

  /** False if the buffer is full. */
  private appendPrepared(prepared: Prepared[]): boolean {
    const { progress, recipe } = this;
    const now = this.now();
    for (
      const end = this.endOfSendable(prepared);
      progress.index < end;
      progress.index++, progress.part = 0
    ) {
      const messages = prepared[progress.index];
      if (typeof messages === 'string') throw new LineError(messages);
      if (messages.length === 0) progress.result.droppedLines++;
      for (; progress.part < messages.length; progress.part++) {
        const message = messages[progress.part];
        if (!this.appendMessage(message, now)) return false;
        progress.result.records++;
        if (recipe.key && (message.key === undefined || message.key === null)) progress.result.missingKeys++;
      }
    }
    if (progress.index === prepared.length) return true;
    progress.index = prepared.findIndex((line) => typeof line === 'string');
    throw new LineError(prepared[progress.index] as string);
  }

  private appendMessage(
    { value, key, headers, partition, timestamp, topic }: OwnMessage,
    now: number | undefined,
  ): boolean {
    const { outgoing, topics } = this;
    const isElsewhere = topic !== undefined && topics !== undefined && topic !== topics.own.name;
    outgoing.partition = partition ?? (isElsewhere ? undefined : this.recipe.partition);
    if (key === undefined || key === null || (key.length === 0 && this.recipe.keylessHash !== undefined)) {
      outgoing.partition ??= this.keylessPartition(isElsewhere ? topic : undefined);
    }
    outgoing.value = value;
    outgoing.key = key;
    outgoing.headers = headers;
    outgoing.timestamp = timestamp ?? now;
    if (isElsewhere) this.progress.result.otherTopics.add(topic);
    const sink = isElsewhere ? topics.writer(topic) : this.sink;
    if (sink.tryAppend(topics ? outgoing : { ...outgoing, topic })) return true;
    this.fullSink = sink;
    return false;
  }

  /**
   * A run that stops at a bad line is resumed from a place inside no record. In a container's log that can lie
   * before some good lines of the other stream, and those must then not be sent yet.
   */
  private endOfSendable(prepared: Prepared[]): number {
    if (this.recipe.skipBadLines || !this.spans.entries) return prepared.length;
    const bad = prepared.findIndex((line) => typeof line === 'string');
    if (bad < 0) return prepared.length;
    const resumePoint = resumePointBefore(this.spans, bad);
    return this.spans.starts.findIndex((start) => start >= resumePoint);
  }

  /** A dry run knows no partitions, and prints only what the user chose. */
  private get isDryRun(): boolean {
    return this.chunk.partitionCount === 0;
  }

  private now(): number | undefined {
    return this.isDryRun ? undefined : Date.now();
  }

  /** Follows from the line's number, and so not from threads, chunks, line ends or compression. */
  private keylessPartition(otherTopic?: string): number | undefined {
    const { topics } = this;
    if (this.isDryRun || !topics) return undefined;
    const partitionCount =
      otherTopic === undefined
        ? topics.partitionCount(topics.own.name, this.chunk.partitionCount)
        : topics.partitionCount(otherTopic);
    if (this.recipe.keylessHash !== undefined) return this.recipe.keylessHash % partitionCount;
    const { fileIndex, sequence } = this.chunk;
    // Out of order, no chunk knows the number of its first line.
    return ((this.recipe.ordered ? fileIndex : sequence) + this.runOf(this.progress.index)) % partitionCount;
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
      const ownTopic = this.topics?.own.name;
      const topic = this.currentMessage?.topic ?? ownTopic;
      // The topic has been created again with fewer partitions. Only one that the user fixed cannot be chosen anew.
      if (this.recipe.partition === undefined || topic !== ownTopic) {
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
        line: spans.firstLines[index],
        cause: message,
        original: originalAt(spans, index),
      });
    } else if (written) {
      progress.result.failure = message;
    } else {
      throw error;
    }
    if (isBadLine && this.recipe.skipBadLines) {
      progress.index++;
      progress.part = 0;
    } else {
      this.finish(divide(spans.text.subarray(0, resumePointBefore(spans, progress.index)), this.recipe));
    }
  }

  private finish({ text, lines, blankLines }: Divided): void {
    Object.assign(this.progress.result, { lines, blankLines, doneBytes: text.length });
    this.progress.isFinished = true;
  }
}
