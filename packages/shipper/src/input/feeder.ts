import type { Ledger } from '../checkpoint/ledger';
import type { Pipeline } from '../pipeline/pipeline';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';
import { stampOf } from './folder';
import type { Input } from './inputs';

/** Moves text from inputs into the pipeline. */
export class Feeder {
  private readonly lastTextMs = new WeakMap<Input, number>();

  constructor(
    private readonly plan: Plan & InputPlan,
    private readonly run: Run,
    private readonly pipeline: Pipeline,
    private readonly ledger: Ledger,
  ) {}

  /** Reads until the input pauses or ends, or the run stops. */
  async pump(input: Input): Promise<'paused' | 'ended' | 'unreadable'> {
    const { run, pipeline } = this;
    // A stream is read on after a signal, to ship what has already been taken from it.
    while (!(input.file ? run.stopped : run.failed).aborted) {
      let next: IteratorResult<Buffer>;
      try {
        next = await input.text.next();
      } catch (error) {
        await this.release(input);
        await this.unreadable(input.name, error);
        return 'unreadable';
      }
      if (next.done) {
        await pipeline.submit(input, input.chunker.end());
        void this.finish(input);
        return 'ended';
      }
      if (next.value.length === 0) {
        if (this.plan.follow && performance.now() >= (input.chunker.releaseAtMs ?? Infinity))
          await this.release(input);
        break;
      }
      await this.cut(input, next.value);
    }
    return 'paused';
  }

  /** Sends an event that is waiting for further lines. */
  release(input: Input): Promise<void> {
    return this.pipeline.submit(input, input.chunker.release());
  }

  quietMs(input: Input): number {
    if (!this.lastTextMs.has(input)) this.lastTextMs.set(input, performance.now());
    return performance.now() - (this.lastTextMs.get(input) ?? 0);
  }

  /** Reported in its place among the lines. One bad file does not end a run that follows others. */
  unreadable(name: string, error: unknown): Promise<void> {
    const message = `${name}: ${(error as Error).message}`;
    return this.pipeline.after(() => {
      this.run.totals.failedFiles++;
      if (this.plan.recipe.skipBadLines || this.plan.follow) this.run.warn(message);
      else this.run.fail(message);
    });
  }

  /** Notes that all of a file has been submitted. */
  private finish({ file, place }: Input): Promise<void> {
    const finished = file ? stampOf(file.stats) : null;
    return this.pipeline.after(() => {
      place.appended = { ...place.appended, finished };
      this.ledger.advanced();
    });
  }

  private async cut(input: Input, block: Buffer): Promise<void> {
    // A file can be read again, so its reading may stop inside a block.
    const stop = input.file ? this.run.stopped : this.run.failed;
    for (let at = 0; at < block.length && !stop.aborted; ) {
      const slice = block.subarray(at, at + this.pipeline.chunkBytes);
      await this.pipeline.submit(input, input.chunker.push(slice));
      at += slice.length;
    }
    this.lastTextMs.set(input, performance.now());
  }
}
