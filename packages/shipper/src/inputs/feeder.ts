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

/** Moves text from inputs into one pipeline, from one input at a time. */
export class Feeder {
  private memory?: Buffer;
  private yieldedMs = 0;

  constructor(
    private readonly run: Run,
    readonly pipeline: Pipeline,
    private readonly follow: boolean,
  ) {}

  /** Memory to read into. It is free again when `feed` has returned. */
  readonly borrow = (): Buffer => {
    const { follow } = this;
    const bytes = follow ? FOLLOWED_BLOCK_BYTES : BLOCK_BYTES;
    this.memory ??= Buffer.allocUnsafeSlow(SKIPPED_BYTES + bytes).subarray(SKIPPED_BYTES);
    const wanted = follow ? Math.min(bytes, Math.max(this.pipeline.chunkBytes, 4096)) : bytes;
    if (this.memory.length !== wanted) this.memory = Buffer.from(this.memory.buffer, SKIPPED_BYTES, wanted);
    return this.memory;
  };

  /** A reading that suits this pipeline. */
  open(name: string, index: number, ...rest: ReadingParts): Reading {
    const { recipe, workers } = this.pipeline;
    return new Reading(
      { name, index, isShared: !workers.isThisThread },
      createChunker(recipe, this.run.clock),
      ...rest,
    );
  }

  /** Ships the input's next block, and further ones while `goesOn` says so. */
  async feed(input: Reading, goesOn?: () => boolean): Promise<FeedResult> {
    const { pipeline, run } = this;
    // A file can be read again, so its reading may stop inside a block.
    const stop = input.stored ? run.stopped : run.failed;
    do {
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
      for (let at = 0; at < block.length && !stop.aborted && !input.isCutShort; ) {
        const goesAlone = this.isSuspect(input);
        // Line by line also after a rotation, so that the record that spans it is a chunk of its own.
        const lineEnd = goesAlone || input.cutOffset < 0 ? block.indexOf(LF, at) + 1 : 0;
        const end = Math.min(lineEnd || block.length, at + pipeline.chunkBytes);
        await pipeline.submit(
          input,
          input.chunker.push(end - at >= block.length ? block : block.subarray(at, end)),
        );
        if (goesAlone && !this.isSuspect(input))
          await pipeline.drained().then(() => pipeline.committer.idle());
        at = end;
      }
      if (run.clock.now() - this.yieldedMs >= YIELD_EVERY_MS) {
        await run.clock.nextTurn();
        this.yieldedMs = run.clock.now();
      }
    } while (goesOn?.());
    return 'more';
  }

  /** Sends what is waiting for further lines: all of it, or what is due by `nowMs`. */
  release(input: Reading, nowMs?: number): Promise<void> {
    return this.pipeline.submit(input, input.chunker.release(nowMs));
  }

  /** Sends all that is waiting, a last line without its line end too. */
  end(input: Reading): Promise<void> {
    return this.pipeline.submit(input, input.chunker.end());
  }

  /** A run that ends at a bad line may have ended at this one. If so, no later line is to be stored again. */
  private isSuspect({ cutOffset, firstOffset }: Reading): boolean {
    return !this.follow && !this.pipeline.recipe.skipBadLines && cutOffset > 0 && cutOffset === firstOffset;
  }
}
