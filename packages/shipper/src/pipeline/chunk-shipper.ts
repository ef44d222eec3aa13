import { Appender, emptyResult } from '../append/append';
import { printTo } from '../append/printer';
import type { Sink } from '../append/sink';
import type { Turn } from '../append/turn';
import { split } from '../format/split';
import { Preparer } from '../transform/prepare';
import type { Chunk, ChunkResult, Recipe } from './task';

/** One thread's work on chunks: it splits and prepares each, and appends it when its turn comes. */
export class ChunkShipper {
  private preparer?: Promise<Preparer>;
  private lastPreparation: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly recipe: Recipe,
    private readonly turn: Turn,
    /** Null in a dry run. */
    private readonly topic: Sink | Promise<Sink> | null,
  ) {}

  /** Rejects if the transform cannot be loaded. */
  load(): Promise<Preparer> {
    this.preparer ??= Preparer.load(this.recipe);
    return this.preparer;
  }

  async ship(chunk: Chunk): Promise<ChunkResult> {
    const { recipe, turn } = this;
    const text = Buffer.from(chunk.memory, 0, chunk.length);
    // A thread holds several chunks, but an asynchronous transform sees one line at a time.
    const preparation = this.lastPreparation.then(() => this.prepare(chunk, text));
    this.lastPreparation = preparation;
    const { spans, prepared, prepareMs } = await preparation;

    const topic = await this.topic;
    if (recipe.ordered ? !(await turn.wait(chunk.sequence)) : turn.isClosed) return emptyResult();
    const printed: string[] = [];
    const result = await new Appender(recipe, topic ?? printTo(printed), chunk, text, spans, prepared).run();
    if (recipe.ordered) {
      chunk.linesBefore[0] += result.lines;
      if (result.doneBytes === chunk.length) turn.pass(chunk.sequence);
      else turn.close();
    }
    return { ...result, printed, prepareMs };
  }

  private async prepare(chunk: Chunk, text: Buffer) {
    const { recipe, turn } = this;
    const preparer = await this.load();
    const startedMs = performance.now();
    const spans = split(turn.isClosed ? text.subarray(0, 0) : text, recipe.eventStart);
    const prepared = await preparer.prepare(chunk, text, spans, turn);
    return { spans, prepared, prepareMs: performance.now() - startedMs };
  }
}
