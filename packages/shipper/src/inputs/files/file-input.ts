import { type Cancel, every } from '../../clock';
import type { InputState } from '../../run';
import type { Input } from '../input';
import { Backfill } from './backfill';
import type { Context } from './context';
import { DeletedFiles } from './deleted-files';
import { Follower } from './follower';
import { bytesOf, HeldFiles, isHeld } from './held-files';
import { Tracker } from './tracker';

const CHECK_MS = 1000;

/** The files and streams that one input's operands name. */
export class FileInput implements Input {
  private readonly tracker: Tracker;
  private readonly deleted: DeletedFiles;
  private readonly held: HeldFiles;
  private readonly stopChecks: Cancel;

  /** Takes the checkpoint's positions that the operands cover. */
  constructor(private readonly context: Context) {
    const { run } = context;
    this.tracker = new Tracker(context);
    this.deleted = new DeletedFiles(context, this.tracker);
    this.held = new HeldFiles(run.warn);
    this.stopChecks = every(run.clock, CHECK_MS, () => this.check());
  }

  /** It has found its known files by the time that this returns. */
  async read(): Promise<boolean> {
    const { context, tracker } = this;
    const { plan, input, run } = context;
    const readsStream = input.operands.isOneStream && !plan.checkpoint;
    const reader =
      plan.follow && !readsStream ? new Follower(context, tracker) : new Backfill(context, tracker);
    if (plan.follow) run.stopped.addEventListener('abort', () => this.deleted.saveAll());
    return (await reader.read()) || plan.follow;
  }

  state(): InputState {
    const files = [...this.tracker.files.all].filter(({ loss }) => !loss);
    const held = files.filter(isHeld);
    const nowMs = this.context.run.clock.wallMs();
    return {
      followedFiles: files.length,
      openFiles: files.filter(({ file }) => file).length,
      heldFiles: held.length,
      heldBytes: bytesOf(held),
      lagBytes: files.reduce((sum, { unreadBytes }) => sum + unreadBytes, 0),
      lagMs: files.reduce((most, { unreadSinceMs = nowMs }) => Math.max(most, nowMs - unreadSinceMs), 0),
    };
  }

  paths(): string[] {
    return [...this.tracker.files.all].map(({ position }) => position.path);
  }

  close(): void {
    const { deleted } = this;
    this.stopChecks();
    if (this.context.plan.follow) {
      deleted.saveAll();
      deleted.reportLost();
    } else deleted.removeShipped();
    this.tracker.closeAll();
  }

  private check(): void {
    const { tracker } = this;
    const { openFiles, covers, forbidden, run } = this.context;
    if (run.isStopped) return;
    covers.recheck();
    forbidden.check();
    this.deleted.removeShipped();
    tracker.goneUnacknowledged();
    const held = [...openFiles.all.keys()].filter(
      (tracked) => isHeld(tracked) && tracker.files.all.has(tracked),
    );
    for (const tracked of this.held.check(held, run.clock.wallMs())) tracker.lose(tracked, 'given up');
  }
}
