import { dirname } from 'node:path';
import type { Cancel, Clock } from '../../clock';
import { Arrivals } from './arrivals';
import type { Context } from './context';
import { obstacleAt, statOf } from './folder';
import { GenerationOrder } from './generation-order';
import { Pacer } from './pacer';
import { Scheduler } from './scheduler';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';
import { Watcher } from './watcher';

/** Notifications are gathered for this long, so that a busy file is read many lines at a time. */
const GATHER_MS = 20;

/** A new file waits for this many rounds of related arrivals, so that a steady stream of them cannot stall it. */
const MAX_SORTING_ROUNDS = 5;

/** It also waits for a generation that may be about to turn up, in steps of this length, and no more than so many. */
const AWAIT = { stepMs: 100, steps: 150 };

/** Between rescans lies this many times what the last one took, within the bounds below. */
const RESCAN_REST = { watched: 2000, unwatched: 20 };
const MIN_RESCAN_MS = 1000;
const MAX_RESCAN_MS = 60_000;
const RESCAN_SLICE_MS = 5;

/** Follows one input's files. Notifications say where to look, and a slow rescan finds what they miss. */
export class Follower {
  private readonly watcher: Watcher;
  private readonly pacer: Pacer;
  private readonly arrivals: Arrivals;
  private readonly scheduler: Scheduler;
  private readonly order: GenerationOrder;
  /** The paths to look at next, each with whether it is known to have been written to. */
  private notified = new Map<string, boolean>();
  private nextLook?: Promise<void>;
  private readonly clock: Clock;
  private cancelGather?: Cancel;
  private cancelRescan?: Cancel;
  private isRescanning = false;
  private hasUnwatched = false;
  private readonly counted = new WeakSet<TrackedFile>();

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {
    this.clock = context.run.clock;
    this.scheduler = new Scheduler(context, tracker);
    this.arrivals = new Arrivals(context, tracker, {
      onRetry: (path) => this.notify(path, false),
      onNoCopy: (lost) => this.scheduler.add(lost),
    });
    this.order = new GenerationOrder(
      tracker,
      (tracked) => this.earlierOnesFound(tracked),
      (tracked) => this.scheduler.add(tracked),
    );
    tracker.listener = {
      onChanged: (tracked) => this.onChanged(tracked),
      onObstacle: (path, error) => this.arrivals.reportError(path, error),
      onLost: (lost, names) => {
        this.arrivals.addLost(lost);
        for (const name of names) this.notify(name, false);
      },
    };
    this.watcher = new Watcher(context.input.operands, this.clock, {
      onPath: (path, wasWritten) => this.notify(path, wasWritten),
      pollOpen: (path) => tracker.pollOpen(path),
      onWriteIn: (folder) => this.pacer.noteWrite(folder),
      onUnsearchable: (folder, error) => this.arrivals.reportError(folder, error),
      onUnwatchable: (folder, error) => this.onUnwatchable(folder, error as NodeJS.ErrnoException),
    });
    const totals = context.run.totalsOf(context.index);
    this.pacer = new Pacer(
      this.watcher,
      this.clock,
      () => totals.bytes,
      () => this.lookAtNotified(),
    );
    this.start();
  }

  /** Resolves when the run stops. Following has then done all that was asked. */
  async read(): Promise<boolean> {
    const { plan, feeder, run } = this.context;
    try {
      await this.scheduler.read();
      // With a checkpoint, the next run reads a waiting event again, and then has all of it.
      for (const { input, leftover = input } of plan.checkpoint ? [] : this.tracker.files.all)
        if (leftover) await feeder.release(leftover);
    } catch (error) {
      run.fail((error as Error).message);
    }
    this.pacer.close();
    this.watcher.close();
    this.cancelGather?.();
    this.cancelRescan?.();
    await this.arrivals.close();
    return true;
  }

  private start(): void {
    const startedMs = this.clock.now();
    for (const _ of this.watcher.scan());
    const paths = [...this.takeNotified().keys()];
    for (const path of this.tracker.recover(paths)) this.arrivals.addUnknown(path, true);
    this.arrivals.start();
    // The first scan does far more than a later one.
    this.scheduleRescan((this.clock.now() - startedMs) / 10);
    this.context.run.onHangUp(() => void this.rescan());
  }

  private notify(path: string, wasWritten: boolean): void {
    if (this.context.run.isStopped) return;
    if (wasWritten || !this.notified.has(path)) this.notified.set(path, wasWritten);
    this.cancelGather ??= this.clock.after(GATHER_MS, () => this.lookAtNotified());
  }

  private takeNotified(): Map<string, boolean> {
    const { notified } = this;
    this.notified = new Map();
    this.cancelGather?.();
    this.cancelGather = undefined;
    return notified;
  }

  private lookAtNotified(): void {
    if (this.context.run.isStopped) return;
    if (this.notified.size === 0) return;
    const notified = this.takeNotified();
    const writtenWhileClosed: TrackedFile[] = [];
    for (const [path, wasWritten] of notified) {
      const tracked = wasWritten ? this.tracker.files.byPath.get(path) : undefined;
      if (tracked && !tracked.file) writtenWhileClosed.push(tracked);
    }
    for (const { path } of this.tracker.notice(notified.keys())) this.arrivals.addUnknown(path, false);
    for (const { loss } of writtenWhileClosed) if (loss) loss.mayHaveGrown = true;
  }

  private async earlierOnesFound({ log, logPath, position }: TrackedFile): Promise<void> {
    await this.sortedOut(logPath);
    for (let step = 0; step < AWAIT.steps; step++) {
      if (position.appended.offset > 0 || !this.arrivals.awaitsGenerationOf(log)) return;
      await new Promise<void>((resolve) => this.clock.after(AWAIT.stepMs, resolve));
      await this.sortedOut(logPath);
    }
  }

  /** A rotation can fall between a file's notification and its identification, so later ones are awaited too. */
  private async sortedOut(logPath: string): Promise<void> {
    for (let round = 0; round < MAX_SORTING_ROUNDS; round++) {
      this.nextLook ??= this.clock.nextTurn().then(() => {
        this.nextLook = undefined;
        this.lookAtNotified();
      });
      await this.nextLook;
      const job = this.arrivals.sortedOut(logPath);
      if (!job) return;
      await job;
    }
  }

  private onChanged(tracked: TrackedFile): void {
    if (tracked.seen?.size && !tracked.isFinished && !this.counted.has(tracked)) {
      this.counted.add(tracked);
      this.context.run.count(this.context.index, 'files');
    }
    this.order.request(tracked);
  }

  private onUnwatchable(folder: string, { code, message }: NodeJS.ErrnoException): void {
    if (this.hasUnwatched) return;
    this.hasUnwatched = true;
    const remedy = ['ENOSPC', 'EMFILE'].includes(code ?? '')
      ? ' On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances.'
      : '';
    this.context.run.warn(
      `${folder} cannot be watched (${message}), so its new lines are found later.${remedy}`,
    );
  }

  private scheduleRescan(lastTookMs: number): void {
    const restMs = lastTookMs * (this.hasUnwatched ? RESCAN_REST.unwatched : RESCAN_REST.watched);
    const { rescanMs = Math.min(MAX_RESCAN_MS, Math.max(MIN_RESCAN_MS, restMs)) } = this.context.plan;
    this.cancelRescan?.();
    this.cancelRescan = this.clock.after(rescanMs, () => void this.rescan());
  }

  private async rescan(): Promise<void> {
    const { run } = this.context;
    if (this.isRescanning || run.isStopped) return;
    this.isRescanning = true;
    let tookMs = 0;
    let sliceStartMs = this.clock.now();
    for (const _ of this.rescanSteps()) {
      if (this.clock.now() - sliceStartMs < RESCAN_SLICE_MS) continue;
      tookMs += this.clock.now() - sliceStartMs;
      await this.clock.nextTurn();
      if (run.isStopped) return;
      sliceStartMs = this.clock.now();
    }
    this.isRescanning = false;
    this.scheduleRescan(tookMs + this.clock.now() - sliceStartMs);
  }

  private *rescanSteps(): Generator<void> {
    const { arrivals, tracker } = this;
    yield* this.watcher.scan();
    yield* tracker.absent.review();
    for (const [path, tracked] of [...tracker.files.byPath]) {
      if (this.watcher.isPolled(dirname(path))) continue;
      const stats = statOf(path);
      const isSame = stats && String(stats.ino) === tracked.position.identity?.inode;
      const hasChanged =
        Number(stats?.size) !== tracked.seen?.size || String(stats?.mtimeNs) !== tracked.seen?.modifiedNs;
      if (isSame && hasChanged && this.clock.wallMs() - tracked.changedMs > MIN_RESCAN_MS / 2)
        this.scheduler.polled.add(tracked);
      if (!isSame || hasChanged) this.notify(path, false);
      yield;
    }
    for (const path of arrivals.untracked.keys()) {
      if (statOf(path) ?? obstacleAt(path)) this.notify(path, false);
      else arrivals.untracked.delete(path);
      yield;
    }
    // These were in a folder that could not be read when the run began.
    const unseen = [...tracker.files.all].filter(
      ({ names, file, loss }) => names.length === 0 && !file && !loss,
    );
    if (unseen.length > 0) tracker.locate(unseen);
  }
}
