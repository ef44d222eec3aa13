import { type Cursor, moveBack, type Position, type Positions } from '../checkpoint/positions';
import type { Progress } from '../checkpoint/progress';
import type { Saver } from '../checkpoint/saver';
import type { Source } from '../pipeline/source';
import type { Settlement } from '../pipeline/task';
import type { BadLines } from '../rejects/bad-lines';
import type { Run } from '../run';
import type { Committer } from './committer';
import { settleRefusals, TopicRefusal } from './refused-lines';
import type { Sent } from './sent';
import type { Window } from './window';

/** A followed file's chunk may be one line, so the window alone would not bound their memory. */
const MAX_WAITING_STEPS = 8192;

interface Step {
  bytes: number;
  cursor: Cursor;
  source: Source | undefined;
  sent: Sent | undefined;
  next: Step | undefined;
}

interface Parts {
  window: Window;
  positions: Positions;
  saver: Saver;
  badLines: BadLines;
  run: Run;
  endLinger: (() => void) | undefined;
  onFailure(error: Error): void;
}

/** Commits one input's cursors in order, each as soon as the brokers have acknowledged the records before it. */
export class AtLeastOnce implements Committer {
  readonly window: Window;
  hasFailed = false;
  private first?: Step;
  private last?: Step;
  private steps = 0;
  private working?: Promise<void>;
  /** Set while refused lines are sent again, which new lines must not overtake. */
  private isResending = false;
  /** Progress past a bad line that the rejects file could not take yet. The input's other positions go on. */
  private readonly held = new Map<Position, Progress>();
  /** What the latest save has, or will have. */
  private savingBytes = 0;

  constructor(private readonly parts: Parts) {
    const { window, saver } = parts;
    this.window = window;
    saver.onSave(() => {
      const { committedBytes } = window;
      this.savingBytes = committedBytes;
      return () => {
        window.savedBytes = Math.max(window.savedBytes, committedBytes);
        window.wake();
      };
    });
  }

  /** The topics that the oldest chunk waits for. */
  get awaitedTopics(): readonly string[] {
    return (!this.hasFailed && this.first?.sent?.result.topics) || [];
  }

  tryAdmit(bytes: number): boolean {
    const { window } = this;
    this.isResending &&= window.committedBytes < window.admittedBytes;
    if (this.isResending || this.steps >= MAX_WAITING_STEPS) return false;
    if (window.tryAdmit(bytes)) return true;
    this.parts.endLinger?.();
    // With nothing to write, the save makes room at once.
    this.saveNow();
    return window.tryAdmit(bytes);
  }

  add(bytes: number, cursor: Cursor, source?: Source, sent?: Sent): void {
    if (this.hasFailed) return;
    const step = { bytes, cursor, source, sent, next: undefined };
    if (this.last) this.last.next = step;
    this.first ??= step;
    this.last = step;
    this.steps++;
    this.working ??= Promise.resolve().then(() => this.work());
  }

  async idle(): Promise<void> {
    if (this.working) this.parts.endLinger?.();
    while (this.working) await this.working;
  }

  async close(): Promise<void> {
    await this.idle();
    if (this.held.size > 0)
      this.parts.run.fail('Some bad lines could not be kept, so the checkpoint stays before them.');
  }

  private async work(): Promise<void> {
    const { window, saver, onFailure } = this.parts;
    try {
      for (let step = this.first; step; step = this.first) {
        const settlement = step.sent && (await step.sent.settled);
        if (settlement?.failedRecords || settlement?.failure) await this.settle(step, settlement);
        this.acknowledge(step);
        this.first = step.next;
        this.steps--;
        window.commitUpTo(window.committedBytes + step.bytes);
        if (window.committedBytes - this.savingBytes >= window.capacityBytes / 4) this.saveNow();
        window.wake();
      }
    } catch (error) {
      // After one lost record no later progress is true.
      this.hasFailed = true;
      onFailure(error as Error);
      window.wake();
    }
    this.first = this.last = this.working = undefined;
    saver.saveSoon();
  }

  private saveNow(): void {
    if (this.window.committedBytes > this.savingBytes) void this.parts.saver.save();
  }

  private async settle({ sent, cursor }: Step, settlement: Settlement): Promise<void> {
    const { result } = sent as Sent;
    this.isResending ||= settlement.text !== undefined;
    try {
      await settleRefusals(sent as Sent, settlement, this.parts.run);
    } catch (error) {
      // The next run begins at the line that ends this one.
      const { resumeAt } = settlement;
      if (!(error instanceof TopicRefusal) && resumeAt && !this.held.size)
        this.parts.positions.acknowledge(
          moveBack(cursor, result.doneBytes - resumeAt.start, result.lines - resumeAt.line),
        );
      throw error;
    }
  }

  private acknowledge({ cursor, source }: Step): void {
    const { positions, badLines } = this.parts;
    const { rejects } = badLines;
    const { held } = this;
    if (held.size === 0 && !rejects?.hasUnwritten) {
      positions.acknowledge(cursor);
      return;
    }
    const isOffender = source && badLines.hasUnwrittenOf(source);
    if (isOffender && held.size === 0 && cursor.length > 0)
      void rejects?.written().then((isWritten) => isWritten && this.releaseHeld());
    for (const moved of cursor) {
      if (isOffender || held.has(moved.position)) held.set(moved.position, moved.progress);
      else positions.acknowledge([moved]);
    }
  }

  private releaseHeld(): void {
    this.parts.positions.acknowledge([...this.held].map(([position, progress]) => ({ position, progress })));
    this.held.clear();
    this.parts.saver.saveSoon();
  }
}
