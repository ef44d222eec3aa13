import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Parts } from '../ship';
import { type Found, isRotatedName, oldestFirst, sameFile, statOf } from './folder';
import type { FileInput } from './inputs';
import { LogFile } from './log-file';

const POLL_MS = 100;

/** A renamed or deleted file is left when its writer has been silent for this long. */
const LEAVE_AFTER_MS = 30_000;

/** Long before that, its last line is taken to be whole. */
const LAST_LINE_AFTER_MS = 2000;

/** A file that looks like a copy counts as one of its own once it is this still, or this old. */
const COPY_STILL_MS = 5000;
const COPY_AGE_MS = 60_000;

/** A compressor has finished, and deleted its input, once its output is this still. */
const COMPRESSED_STILL_MS = 2000;

const stillMs = ({ stats }: LogFile) => Math.abs(Date.now() - Number(stats.ctimeMs));
const keyOf = ({ stats }: Pick<Found, 'stats'>) => `${stats.dev}:${stats.ino}`;
const versionOf = ({ stats }: Pick<Found, 'stats'>) => `${stats.size}:${stats.ctimeNs}`;

/**
 * Tails files through rotation. Watching runs apart from reading, so that it holds on to each new file
 * also while the brokers are away and nothing can be read.
 */
export class Follower {
  /** Oldest first, which is also the order of reading: a rotated file comes before its successor. */
  private readonly followed: FileInput[] = [];
  /** Since when a followed file has no longer had the name under which it was opened. */
  private readonly rotatedMs = new WeakMap<FileInput, number>();
  /** Files that have been reported as unreadable, and their stamp at the time. */
  private readonly unreadable = new Map<string, string>();
  private isPruneDue = false;

  constructor(private readonly parts: Parts) {}

  async follow(): Promise<void> {
    const { run, inputs, plan, feeder } = this.parts;
    try {
      for await (const input of inputs.recover()) this.add(input);
      await this.look();
      const loops = [() => this.look(), () => this.read()].map(async (step) => {
        while (!run.stopped.aborted) {
          const pause = sleep(POLL_MS);
          await step().catch((error) => run.fail(error.message));
          await pause;
        }
      });
      await Promise.all(loops);
      // With a checkpoint, the next run reads a waiting event again, and then has all of it.
      if (!plan.checkpoint) for (const input of this.followed) await feeder.release(input);
    } finally {
      for (const { file } of this.followed) file.close();
    }
  }

  private add(input: FileInput): void {
    this.followed.push(input);
    this.parts.run.totals.files++;
  }

  private async look(): Promise<void> {
    const { plan, places, inputs, ledger } = this.parts;
    const files = plan.operands.files().sort(oldestFirst);
    const named = new Set(files.map(keyOf));
    for (const input of this.followed) {
      // After listing: a copy that was listed is then claimed by its truncated original.
      input.file.look();
      if (sameFile(statOf(input.file.path), input.file.stats)) this.rotatedMs.delete(input);
      else if (!this.rotatedMs.has(input)) this.rotatedMs.set(input, performance.now());
    }
    for (const key of this.unreadable.keys()) if (!named.has(key)) this.unreadable.delete(key);
    const isNew = ({ stats }: Found) => stats.size > 0n && !places.isOpen(stats) && !places.isFinished(stats);
    // A new file may be the heir of a deleted one.
    if (this.isPruneDue && !files.some((found) => isNew(found) && !this.unreadable.has(keyOf(found)))) {
      inputs.prune();
      this.isPruneDue = false;
    }
    const known = this.parts.run.totals.files;
    for (const found of files) if (isNew(found)) await this.open(found);
    if (this.parts.run.totals.files > known) await ledger.saveFiles();
  }

  private async open(found: Found): Promise<void> {
    const { inputs, run } = this.parts;
    let file: LogFile | undefined;
    const version = versionOf(found);
    if (this.unreadable.get(keyOf(found)) === version) return;
    try {
      file = new LogFile(found.path);
      // If the name has just passed to another file, the next look sorts them out.
      if (sameFile(file.stats, found.stats) && (await this.isDue(file))) this.add(await inputs.open(file));
      else file.close();
    } catch (error) {
      file?.close();
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return;
      if (!this.unreadable.has(keyOf(found))) {
        run.totals.failedFiles++;
        run.warn(`${found.path}: ${(error as Error).message}`);
      }
      this.unreadable.set(keyOf(found), version);
    }
  }

  /** False while the file may be, or is, another form of one that is being read. */
  private async isDue(file: LogFile): Promise<boolean> {
    const { inputs, places } = this.parts;
    if (!file.isCompressed) return !this.mayBeCopy(file);
    if (places.of(file.stats).length > 0 || inputs.relatives(file.path).length === 0) return true;
    if (stillMs(file) < COMPRESSED_STILL_MS) return false;
    await inputs.inherit(file);
    return !places.isOpen(file.stats);
  }

  /** Copy-and-truncate makes the copy first. It must wait for its original, or it would be shipped twice. */
  private mayBeCopy(file: LogFile): boolean {
    return (
      stillMs(file) < COPY_STILL_MS &&
      Math.abs(Date.now() - Number(file.stats.birthtimeMs || file.stats.ctimeMs)) < COPY_AGE_MS &&
      this.followed.some(
        ({ file: original }) =>
          !original.truncation &&
          dirname(original.path) === dirname(file.path) &&
          isRotatedName(basename(file.path), basename(original.path)) &&
          original.beginsLike(file),
      )
    );
  }

  private async read(): Promise<void> {
    const { feeder, pipeline } = this.parts;
    // A copy of the list: a file's successor is read only after the file was, with the successor already there.
    for (const input of [...this.followed]) {
      const rotatedMs = this.rotatedMs.get(input);
      const state = await feeder.pump(input);
      if (state !== 'paused') {
        await this.leave(input, state);
      } else if (rotatedMs !== undefined && !this.parts.run.stopped.aborted) {
        const quietMs = Math.min(feeder.quietMs(input), performance.now() - rotatedMs);
        await pipeline.submit(
          input,
          quietMs < LAST_LINE_AFTER_MS ? input.chunker.release() : input.chunker.end(),
        );
        if (quietMs >= LEAVE_AFTER_MS) input.file.isFollowed = false;
      }
    }
  }

  private async leave(input: FileInput, state: 'ended' | 'unreadable'): Promise<void> {
    const { inputs, pipeline, run } = this.parts;
    const { file } = input;
    await pipeline.drained();
    if (file.truncation === 'lost') {
      run.warn(`${input.name} was truncated, and no copy of it was found. It is read again from its start.`);
    }
    if (state === 'unreadable') this.unreadable.set(keyOf(file), versionOf(file));
    this.followed.splice(this.followed.indexOf(input), 1);
    inputs.close(input);
    this.isPruneDue = true;
  }
}
