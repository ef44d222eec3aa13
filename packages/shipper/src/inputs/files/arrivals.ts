import { Yielder } from '../../clock';
import type { Context } from './context';
import { Copies } from './copies';
import { type Found, isMissing, Listings, statOf } from './folder';
import { Identifier } from './identify';
import { directoryAdvice, NOT_A_FILE, NOT_FOLLOWED } from './operands';
import { groupOf, hasRotatedName, livePathOf, oldestFirst } from './rotated-names';
import { Timers } from './timers';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';
import { wasCopiedAndTruncated } from './truncations';

/** Comparing a large compressed file takes long, so a few groups are worked on at once. */
const MAX_RUNNING_JOBS = 4;

/** Less than the reader's time, so that a file is read while it is still open from being identified. */
const YIELD_EVERY_MS = 1;

/** A file that could not be identified is looked at again after this long. */
const RETRY_MS = 250;

/** A lost file is remembered for this long, in case it or its copy turns up. */
const FORGET_AFTER_MS = 2000;

/** A piece of a line is awaited for this long after each look at it, which outlasts a change of its name. */
const PIECE_MS = 4 * RETRY_MS;

/** What has happened in one group of names, to be sorted out together. */
interface Job {
  lost: Set<TrackedFile>;
  /** Paths, each with whether it existed when the run began. */
  unknown: Map<string, boolean>;
  waiters: (() => void)[];
}

export interface ArrivalsListener {
  /** The path should be looked at again. */
  onRetry(path: string): void;
  /** A lost file has no copy, so nothing more of it will be read. */
  onNoCopy(lost: TrackedFile): void;
}

/** Sorts out unknown and lost files while following, apart from reading, which may be waiting for the brokers. */
export class Arrivals {
  /** Matches that are not tracked, each with the problem that has been reported for it, if any. */
  readonly untracked = new Map<string, string | undefined>();
  private readonly copies: Copies;
  private readonly identifier: Identifier;
  private readonly waiting = new Map<string, Job>();
  private readonly running = new Map<string, Job>();
  private readonly workers = new Set<Promise<void>>();
  private readonly retries: Timers<string>;
  private readonly expiries: Timers<TrackedFile>;
  /** The logs of which an earlier generation may be about to turn up. */
  private readonly awaited: Timers<string>;
  /** Settles once the checkpoint's files have been looked for, which comes before all else. */
  private recovery?: Promise<void>;
  private readonly yielder: Yielder;

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
    private readonly listener: ArrivalsListener,
  ) {
    this.yielder = new Yielder(context.run.clock, YIELD_EVERY_MS);
    this.copies = new Copies(context, tracker);
    this.identifier = new Identifier(context, tracker, this.copies);
    this.retries = new Timers(context.run.clock, listener.onRetry);
    this.expiries = new Timers(context.run.clock, (lost) => this.addLost(lost));
    this.awaited = new Timers(context.run.clock, () => {});
  }

  /** Call once the tracker has recovered the checkpoint's files. */
  start(): void {
    this.awaitUnseenCopies();
    this.addWorker();
  }

  addUnknown(path: string, existedAtStart: boolean): void {
    const { unknown } = this.jobFor(this.tracker.files.logPathOf(path));
    unknown.set(path, existedAtStart || unknown.get(path) === true);
  }

  addLost(lost: TrackedFile): void {
    this.jobFor(lost.logPath).lost.add(lost);
  }

  reportError(path: string, error: unknown): void {
    if (this.context.input.operands.excludesAllIn(path)) return;
    this.context.forbidden.note(path, error);
    this.report(path, (error as Error).message, true);
  }

  /** Says once what is wrong with a path. */
  private report(path: string, problem: string, isFailure: boolean): void {
    const { run, input } = this.context;
    if (this.untracked.get(path) === problem) return;
    this.untracked.set(path, problem);
    if (isFailure) run.count(this.context.index, 'failedFiles');
    run.warn(`${input.operands.nameOf(path) || '.'}: ${problem}`);
  }

  /** Resolves when all that has so far happened to files with names like this one has been sorted out. */
  sortedOut(path: string): Promise<void> | undefined {
    const group = groupOf(path);
    const job = this.waiting.get(group) ?? this.running.get(group);
    return job && new Promise((resolve) => job.waiters.push(resolve));
  }

  /** Whether a generation of this log may be about to turn up. */
  awaitsGenerationOf(log: string): boolean {
    return this.awaited.has(log);
  }

  /** Without a checkpoint no later run can look for a lost file, so it is reported now. */
  async close(): Promise<void> {
    this.retries.close();
    this.expiries.close();
    this.awaited.close();
    await Promise.all(this.workers);
    if (this.context.plan.checkpoint) return;
    for (const tracked of this.tracker.files.all)
      if (tracked.loss && tracked.loss.search !== 'due') this.copies.giveUp(tracked);
  }

  private jobFor(path: string): Job {
    const group = groupOf(path);
    const job = this.waiting.get(group) ?? { lost: new Set(), unknown: new Map(), waiters: [] };
    this.waiting.set(group, job);
    this.addWorker();
    return job;
  }

  private addWorker(): void {
    if (this.workers.size >= MAX_RUNNING_JOBS) return;
    const worker: Promise<void> = this.work(() => this.workers.delete(worker));
    this.workers.add(worker);
  }

  private async work(onEnd: () => void): Promise<void> {
    const { run } = this.context;
    try {
      // The caller goes on to add all that it has seen, and those belong in the same jobs.
      await run.clock.nextTurn();
      this.recovery ??= this.recover();
      await this.recovery;
      // A map's iterator also visits what is added meanwhile.
      for (let hasWorked = true; hasWorked && !run.isStopped; ) {
        hasWorked = false;
        for (const [group, job] of this.waiting) {
          if (this.running.has(group) || run.isStopped) continue;
          hasWorked = true;
          await this.runJob(group, job);
        }
      }
    } catch (error) {
      if (!run.isStopped) run.fail((error as Error).message);
    } finally {
      onEnd();
    }
  }

  private async recover(): Promise<void> {
    const listings = new Listings();
    for (const tracked of [...this.tracker.files.all]) {
      if (tracked.loss?.isFromBefore) await this.copies.search(tracked, listings);
    }
    this.copies.warnOfUnmatched(listings);
  }

  /** A live file of which nothing is shipped can have been truncated unseen, and its copy may be on its way. */
  private awaitUnseenCopies(): void {
    const { files } = this.tracker;
    const sinceMs = this.context.run.clock.wallMs() - FORGET_AFTER_MS;
    for (const tracked of files.all) {
      const { log, position } = tracked;
      const live = files.byPath.get(log);
      if (position.path !== log || live?.position.appended.offset) continue;
      const isAwaited = live
        ? live.changedMs > sinceMs
        : !position.identity || (position.movedTo !== null && wasCopiedAndTruncated(tracked, files));
      if (isAwaited) this.awaited.set(log, FORGET_AFTER_MS);
    }
  }

  private async runJob(group: string, job: Job): Promise<void> {
    this.waiting.delete(group);
    this.running.set(group, job);
    const listings = new Listings();
    // An original takes over the copy that it needs before that copy's own position can.
    const lost = [...job.lost].sort(
      (a, b) => Number(a.position.copyOf !== null) - Number(b.position.copyOf !== null),
    );
    const losses = lost.map(({ loss }) => loss);
    for (const tracked of lost) await this.findCopy(tracked, listings);
    for (const path of inOrderOfAge([...job.unknown.keys()]))
      await this.identify(path, job.unknown.get(path) === true);
    // Only now, because a copy in another folder is found among the unknown files.
    for (const [index, tracked] of lost.entries())
      if (tracked.loss === losses[index]) this.noteNoCopy(tracked);
    this.running.delete(group);
    for (const wake of job.waiters) wake();
  }

  private async findCopy(lost: TrackedFile, listings: Listings): Promise<void> {
    if (!this.tracker.files.all.has(lost)) return;
    for (let current = listings; !(await this.copies.search(lost, current)); ) current = new Listings();
    await this.breathe();
  }

  private noteNoCopy(lost: TrackedFile): void {
    const { loss } = lost;
    if (!loss || !this.tracker.files.all.has(lost)) return;
    if (loss.search === 'failed' || (loss.search === 'repeated' && !lost.leftover?.heldBytes)) {
      this.copies.giveUp(lost);
      return;
    }
    this.expiries.set(lost, FORGET_AFTER_MS);
    // A truncated file's copy may be being moved or compressed just now, and have the rest of an unfinished line.
    const mayHaveCopy = lost.position.identity === null && lost.samples.length > 0;
    loss.search = mayHaveCopy && loss.search === 'due' ? 'repeated' : 'failed';
    if (loss.search === 'failed') this.listener.onNoCopy(lost);
  }

  private async identify(path: string, existedAtStart: boolean): Promise<void> {
    const { operands } = this.context.input;
    const [found] = this.tracker.notice([path]);
    const stats = found && !operands.isOwn(path) ? found.stats : undefined;
    try {
      if (stats?.isDirectory()) {
        if (operands.isLiteral(path)) this.report(path, `it ${directoryAdvice(operands.nameOf(path))}`, true);
      } else if (stats && !stats.isFile()) {
        const isNamed = operands.isLiteral(path);
        this.report(path, isNamed ? NOT_FOLLOWED : NOT_A_FILE, isNamed);
      } else {
        const verdict = stats && (await this.identifier.identify(path, existedAtStart));
        if (typeof verdict !== 'string') this.untracked.delete(path);
        else if (!this.untracked.has(path)) this.untracked.set(path, undefined);
        // An empty file needs no timer, because its first write is notified.
        if (typeof verdict === 'string' && stats?.size) this.retries.set(path, RETRY_MS);
        if (stats && verdict === 'piece') this.awaitPiece({ path, stats });
      }
    } catch (error) {
      if (this.context.run.isStopped) throw error;
      if (!isMissing(error)) this.reportError(path, error);
    }
    await this.breathe();
  }

  /** A file that is older than the live one was not copied from it, so no line of that goes on from the piece. */
  private awaitPiece({ path, stats }: Found): void {
    const log = livePathOf(this.tracker.files.logPathOf(path));
    if (hasRotatedName(path) && stats.birthtimeNs >= (statOf(log)?.birthtimeNs ?? 0n))
      this.awaited.set(log, PIECE_MS);
  }

  /** Sorting out plain files never waits, and would keep notifications and the reader out. */
  private breathe(): Promise<void> | undefined {
    this.context.run.stopped.throwIfAborted();
    return this.yielder.due();
  }
}

/** Oldest first, and live names last. Paths that lead to nothing any more are left out. */
function inOrderOfAge(paths: string[]): string[] {
  if (paths.length < 2) return paths;
  const isLive = ({ path }: Found) => Number(!hasRotatedName(path));
  return paths
    .map((path) => ({ path, stats: statOf(path) }))
    .filter((found): found is Found => found.stats !== undefined)
    .sort((a, b) => isLive(a) - isLive(b) || oldestFirst(a, b))
    .map(({ path }) => path);
}
