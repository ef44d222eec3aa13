import { threadId } from 'node:worker_threads';
import type { Producer } from 'millrace';
import { Appender } from '../append/appender';
import { Receipt } from '../append/receipt';
import type { Sequencer } from '../append/sequencer';
import { Topics, type Wait } from '../append/topics';
import { TransactionTopics } from '../exactly-once/transaction-topics';
import type { Divided } from '../format/divide';
import type { Recipe } from '../recipe';
import type { Heartbeat } from '../transform/heartbeat';
import { type Preparation, type Prepared, Preparer, type Transformer } from '../transform/preparer';
import { Slots } from './slots';
import { Cell, type Chunk, type ChunkResult, emptyResult, type Progress, type Settlement } from './task';

/** A shorter text is copied to the heap, because a slot for each would add up while the brokers are away. */
const MIN_SLOT_BYTES = 32 * 1024;

/** On a thread that may be ended for a hung transform, the main thread must learn of every record appended. */
export interface Supervision {
  heartbeat: Heartbeat;
  report(chunk: Chunk, progress: Progress): void;
}

/** Where one input's records go. */
export interface Target {
  producer: Producer;
  topic: string;
  isTransactional: boolean;
  /** Whether a line that a broker refuses is needed again. */
  keepsText: boolean;
  wallMs(): number;
  /** Called for each chunk that had its turn. That may be before `ship` has resolved. */
  onSettled(sequence: number, settlement: Settlement): void;
}

/** One thread's work on one input's chunks: format, transform and, when a chunk's turn comes, append. */
export class ChunkShipper {
  private readonly preparer: Preparer;
  private readonly topics?: Topics;
  private readonly transactions?: TransactionTopics;
  private readonly slots = new Slots();
  private lastPreparation: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly recipe: Recipe,
    private readonly sequencer: Sequencer,
    /** Absent in a dry run. */
    private readonly target: Target | undefined,
    private readonly transformer?: Transformer,
    private readonly supervision?: Supervision,
  ) {
    this.preparer = new Preparer(recipe, sequencer, transformer);
    if (target?.isTransactional) this.transactions = new TransactionTopics(target.producer);
    this.topics =
      target &&
      new Topics(
        this.transactions ?? target.producer,
        target.producer,
        recipe.routes ? undefined : target.topic,
        recipe,
      );
  }

  async ship(chunk: Chunk): Promise<ChunkResult> {
    const { recipe, sequencer, topics, target, transformer } = this;
    try {
      const begun = transformer ? this.transform(chunk, transformer) : this.preparer.prepare(chunk);
      const preparation = begun instanceof Promise ? await begun : begun;
      const { spans, messages, prepareMs } = preparation;
      const lines = messages && preparation.lines;
      if (lines && chunk.refusedParts) keepOnly(lines, chunk.refusedParts);
      const isRouted = lines && topics && (transformer || recipe.routes);
      const wait = firstWait(chunk, lines, isRouted ? await topics.check(lines, chunk) : undefined);
      if (chunk.transaction) await this.transactions?.join(chunk.transaction);
      if (
        !chunk.refusedParts &&
        (this.isInTurn(chunk)
          ? !sequencer.isAt(chunk.sequence) && !(await sequencer.wait(chunk.sequence))
          : sequencer.isClosed)
      )
        return emptyResult();
      if (chunk.cells[Cell.isCutShort]) {
        sequencer.pass(chunk.sequence);
        return emptyResult();
      }
      const outlet = topics &&
        target && { topics, receipt: this.receiptFor(chunk, spans, target), nowMs: target.wallMs() };
      const appender = new Appender(recipe, outlet, chunk, spans, lines, wait);
      const { result } = appender.progress;
      result.prepareMs = prepareMs;
      result.threadId = threadId;
      if (messages) {
        result.notices = messages.notices;
        result.unparsedLines = wait ? 0 : messages.unparsedLines;
      }
      while (!this.append(chunk, appender)) await appender.waitForRoom();
      outlet?.receipt.close();
      messages?.json.release();
      result.refusal = this.transactions?.refusal;
      return result;
    } catch (error) {
      return { ...emptyResult(), failure: describeFailure(error, chunk) };
    }
  }

  private isInTurn(chunk: Chunk): boolean {
    return this.recipe.ordered && !chunk.refusedParts;
  }

  private receiptFor({ sequence, transaction }: Chunk, spans: Divided, target: Target): Receipt {
    const { text } = spans;
    // The reader reuses a chunk's memory as soon as that is appended, unless a transaction holds it.
    const isCopied = target.keepsText && !transaction;
    const slot = isCopied && text.length >= MIN_SLOT_BYTES ? this.slots.keep([text], text.length) : undefined;
    const kept = slot ?? (isCopied ? Buffer.from(text) : target.keepsText ? text : undefined);
    return new Receipt(this.recipe, spans, kept, this.settler(sequence, slot));
  }

  /** Apart from `receiptFor`, so that the function does not keep a chunk's lines alive. */
  private settler(sequence: number, slot: Buffer | undefined) {
    return (settlement: Settlement) => {
      if (slot) this.slots.release(slot);
      this.target?.onSettled(sequence, settlement);
    };
  }

  /** A thread holds several chunks, but a transform is given their lines in order. */
  private async transform(chunk: Chunk, { calls }: Transformer): Promise<Preparation> {
    if (chunk.retry?.isIsolated) calls.isolatedChunks++;
    try {
      const begun = this.lastPreparation.then(() => this.preparer.prepare(chunk));
      this.lastPreparation = begun.catch(() => {});
      await Promise.all((await begun).calls);
      return await begun;
    } finally {
      if (chunk.retry?.isIsolated) calls.isolatedChunks--;
    }
  }

  /** Appends what there is room for, and returns whether the chunk is finished. */
  private append(chunk: Chunk, appender: Appender): boolean {
    const { sequencer, supervision } = this;
    const { progress } = appender;
    const step = () => {
      appender.append();
      supervision?.report(chunk, progress);
      if (progress.isFinished && this.isInTurn(chunk)) {
        const { lines, doneBytes, wait } = progress.result;
        chunk.cells[Cell.linesBefore] += lines;
        if (wait) chunk.cells[Cell.isCutShort] = 1;
        if (wait || doneBytes === chunk.text.length) sequencer.pass(chunk.sequence);
        else sequencer.close();
      }
      return progress.isFinished;
    };
    return supervision ? supervision.heartbeat.protect(step) : step();
  }
}

function keepOnly(lines: Prepared[], partsOfLines: ReadonlyMap<number, number[]>): void {
  for (const [index, parts] of partsOfLines) {
    const messages = lines[index];
    if (typeof messages !== 'string') lines[index] = messages.filter((_, part) => parts.includes(part));
  }
}

/** The first line that waits, be it for its topic or for room in the rejects file. */
function firstWait(
  { waits }: Chunk,
  lines: Prepared[] | undefined,
  forTopic: Wait | undefined,
): Wait | undefined {
  const index = waits?.atBadLines && lines ? lines.findIndex((line) => typeof line === 'string') : -1;
  return index >= 0 && !(forTopic && forTopic.index < index) ? { index } : forTopic;
}

function describeFailure(error: unknown, { sourceInfo, offset }: Chunk): string {
  const { message, stack, written } = error as Error & { written?: string };
  if (written) return message;
  return `An internal error stopped the run in ${sourceInfo.file}, after byte ${offset}. Please report it: ${stack ?? error}`;
}
