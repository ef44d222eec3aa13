import { Yielder } from '../clock';
import { createChunker } from '../format/chunker';
import { LF } from '../format/lines';
import type { Pipeline } from '../pipeline/pipeline';
import type { Run } from '../run';
import { BLOCK_BYTES, PAUSE, TextChanged } from '../text/blocks';
import { Reading } from './reading';

/**
 * A large allocation begins 16 bytes into a page. On some AMD processors the kernel's copy from a file's
 * pages to just that place is five times as slow, so a block begins at the next cache line.
 */
const SKIPPED_BYTES = 48;

/** When following, a block is at most this long, because other files wait while it is shipped. */
const FOLLOWED_BLOCK_BYTES = 512 * 1024;

/** Timers, signals and notifications are let in this often, also when the pipeline never makes the reader wait. */
const YIELD_EVERY_MS = 2;

/** So many followed files can be fed side by side, each through its own share of the memory for a block. */
export const SHARES = 16;

export type FeedResult =
  /** There is more to read now. */
  | 'more'
  /** All that there is for now has been read. */
  | 'paused'
  | 'ended'
  /** The file no longer holds its text. */
  | 'changed'
  /** It cannot be read any further. */
  | Error;

type ReadingParts =
  ConstructorParameters<typeof Reading> extends [unknown, unknown, ...infer Rest] ? Rest : never;

/** Moves text from inputs into one pipeline. */
export class Feeder {
  private block: Buffer;
  private readonly shares: Buffer[];
  private readonly yielder: Yielder;

  constructor(
    private readonly run: Run,
    readonly pipeline: Pipeline,
    private readonly follow: boolean,
  ) {
    const bytes = follow ? FOLLOWED_BLOCK_BYTES : BLOCK_BYTES;
    this.block = Buffer.allocUnsafeSlow(SKIPPED_BYTES + bytes).subarray(SKIPPED_BYTES);
    this.shares = Array.from({ length: SHARES }, (_, index) =>
      this.block.subarray((index * bytes) / SHARES, ((index + 1) * bytes) / SHARES),
    );
    this.yielder = new Yielder(run.clock, YIELD_EVERY_MS);
  }

  /** A reading that suits this pipeline. */
  open(name: string, index: number, ...rest: ReadingParts): Reading {
    const { recipe, workers } = this.pipeline;
    return new Reading(
      { name, index, isShared: !workers.isThisThread },
      createChunker(recipe, this.run.clock),
      ...rest,
    );
  }

  /**
   * Ships the input's next block, and further ones while `goesOn` says so. Inputs may be fed at the same time only if
   * each has another `share`.
   */
  async feed(input: Reading, goesOn?: () => boolean, share?: number): Promise<FeedResult> {
    const { pipeline } = this;
    do {
      input.memory = share === undefined ? this.wholeBlock() : this.shares[share];
      let next: IteratorResult<Buffer>;
      try {
        next = await input.text.next();
      } catch (error) {
        if (error instanceof TextChanged) return 'changed';
        await this.release(input);
        return error as Error;
      }
      if (next.done) return 'ended';
      const block = next.value;
      if (block === PAUSE) return 'paused';
      input.noteRead(block);
      for (let rest = block; rest.length > 0 && !this.hasStopped(input) && !input.isCutShort; ) {
        const wasSuspect = this.isSuspect(input);
        const part = this.firstPartOf(rest, input);
        await pipeline.submit(input, input.chunker.push(part));
        if (wasSuspect && !this.isSuspect(input))
          await pipeline.drained().then(() => pipeline.committer.idle());
        rest = part === rest ? PAUSE : rest.subarray(part.length);
      }
      const turn = this.yielder.due();
      if (turn) await turn;
    } while (goesOn?.());
    return 'more';
  }

  /** A file can be read again, so its reading stops at a signal. What was taken from a stream is still shipped. */
  hasStopped({ stored }: Reading): boolean {
    return stored ? this.run.isStopped : this.run.hasFailed;
  }

  /** Sends what is waiting for further lines: all of it, or what is due by `nowMs`. */
  release(input: Reading, nowMs?: number): Promise<void> {
    return this.pipeline.submit(input, input.chunker.release(nowMs));
  }

  /** Sends all that is waiting, a last line without its line end too. */
  end(input: Reading): Promise<void> {
    return this.pipeline.submit(input, input.chunker.end());
  }

  /** When following, a block is no longer than a chunk. */
  private wholeBlock(): Buffer {
    const wanted = Math.min(FOLLOWED_BLOCK_BYTES, Math.max(this.pipeline.chunkBytes, 4096));
    if (this.follow && this.block.length !== wanted)
      this.block = Buffer.from(this.block.buffer, SKIPPED_BYTES, wanted);
    return this.block;
  }

  private firstPartOf(text: Buffer, input: Reading): Buffer {
    // Line by line also after a rotation, so that the record that spans it is a chunk of its own.
    const lineEnd = this.isSuspect(input) || input.cutOffset < 0 ? text.indexOf(LF) + 1 : 0;
    const end = Math.min(lineEnd || text.length, this.pipeline.chunkBytes);
    return end < text.length ? text.subarray(0, end) : text;
  }

  /** A run that ends at a bad line may have ended at this one. If so, no later line is to be stored again. */
  private isSuspect({ cutOffset, firstOffset }: Reading): boolean {
    return !this.follow && !this.pipeline.recipe.skipBadLines && cutOffset > 0 && cutOffset === firstOffset;
  }
}
