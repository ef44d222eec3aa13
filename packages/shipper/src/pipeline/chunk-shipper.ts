import type { Producer } from 'millrace';
import { Appender } from '../append/appender';
import type { Sequencer } from '../append/sequencer';
import { Topics } from '../append/topics';
import { TransactionTopics } from '../exactly-once/transaction-topics';
import { divide } from '../format/divide';
import { isPlain, type Recipe } from '../recipe';
import type { Heartbeat } from '../transform/heartbeat';
import { Preparer, type Transformer } from '../transform/preparer';
import { type Chunk, type ChunkResult, emptyResult, type Progress } from './task';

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
}

/** One thread's work on one input's chunks: format, transform and, when a chunk's turn comes, append. */
export class ChunkShipper {
  private readonly preparer?: Preparer;
  private readonly topics?: Topics;
  private readonly transactions?: TransactionTopics;
  private lastPreparation: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly recipe: Recipe,
    private readonly sequencer: Sequencer,
    /** Absent in a dry run. */
    target: Target | undefined,
    private readonly transformer?: Transformer,
    private readonly supervision?: Supervision,
  ) {
    this.preparer = isPlain(recipe) ? undefined : new Preparer(recipe, sequencer, transformer);
    if (target?.isTransactional) this.transactions = new TransactionTopics(target.producer);
    this.topics = target && new Topics(this.transactions ?? target.producer, target.topic, recipe);
  }

  async ship(chunk: Chunk): Promise<ChunkResult> {
    const { recipe, sequencer } = this;
    try {
      const { spans, preparation, prepareMs } = await this.prepare(chunk);
      const { lines, messages } = preparation ?? {};
      if (lines && this.transformer) await this.topics?.check(lines, chunk.partitionCount);
      if (chunk.transaction) await this.transactions?.join(chunk.transaction);
      if (recipe.ordered ? !(await sequencer.wait(chunk.sequence)) : sequencer.isClosed) return emptyResult();
      const appender = new Appender(recipe, this.topics, chunk, spans, lines);
      Object.assign(appender.progress.result, { notices: messages?.notices ?? [], prepareMs });
      while (!this.append(chunk, appender)) await appender.waitForRoom();
      messages?.json.release();
      appender.progress.result.refusal = this.transactions?.refusal;
      return appender.progress.result;
    } catch (error) {
      return { ...emptyResult(), failure: describeFailure(error, chunk) };
    }
  }

  private async prepare(chunk: Chunk) {
    const calls = chunk.retry?.isIsolated ? this.transformer?.calls : undefined;
    if (calls) calls.isolatedChunks++;
    try {
      // A thread holds several chunks, but the transform is given their lines in order.
      const begun = this.lastPreparation.then(() => this.beginLines(chunk));
      this.lastPreparation = begun.catch(() => {});
      await Promise.all((await begun).preparation?.calls ?? []);
      return await begun;
    } finally {
      if (calls) calls.isolatedChunks--;
    }
  }

  private async beginLines(chunk: Chunk) {
    const startedMs = performance.now();
    const text = Buffer.from(
      chunk.text.buffer,
      chunk.text.byteOffset,
      this.sequencer.isClosed ? 0 : chunk.text.length,
    );
    const spans = divide(text, this.recipe);
    const preparation = await this.preparer?.prepare(chunk, spans);
    return { spans, preparation, prepareMs: performance.now() - startedMs };
  }

  /** Appends what there is room for, and returns whether the chunk is finished. */
  private append(chunk: Chunk, appender: Appender): boolean {
    const { recipe, sequencer, supervision } = this;
    const { progress } = appender;
    const step = () => {
      appender.append();
      supervision?.report(chunk, progress);
      if (progress.isFinished && recipe.ordered) {
        chunk.linesBefore[0] += progress.result.lines;
        if (progress.result.doneBytes === chunk.text.length) sequencer.pass(chunk.sequence);
        else sequencer.close();
      }
      return progress.isFinished;
    };
    return supervision ? supervision.heartbeat.protect(step) : step();
  }
}

function describeFailure(error: unknown, { origin, offset }: Chunk): string {
  const { message, stack, written } = error as Error & { written?: string };
  if (written) return message;
  return `An internal error stopped the run in ${origin.file}, after byte ${offset}. Please report it: ${stack ?? error}`;
}
