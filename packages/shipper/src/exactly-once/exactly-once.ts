import { once } from 'node:events';
import type { RecordCounts } from 'millrace';
import type { Destination } from '../append/destination';
import type { Checkpoint } from '../checkpoint/open';
import type { Cursor, Position } from '../checkpoint/positions';
import type { Progress } from '../checkpoint/progress';
import { isInDoubt } from '../checkpoint/saved';
import type { Saver } from '../checkpoint/saver';
import type { CheckpointStore } from '../checkpoint/store';
import { type Cancel, every } from '../clock';
import type { Committer } from '../commit/committer';
import type { Sent } from '../commit/sent';
import { WINDOW_BYTES, Window } from '../commit/window';
import type { Source } from '../pipeline/source';
import type { ExactlyOnce as Options, Plan } from '../plan';
import type { RejectsFile } from '../rejects/rejects-file';
import type { Run } from '../run';
import { TransactionText } from './transaction-text';
import { explainRights, type TransactionalProducer } from './transactional-producer';
import { Transactions } from './transactions';

const FOLLOWING = { windowBytes: WINDOW_BYTES, intervalMs: 200 };

/** Nothing is appended during a commit, so a backfill makes few. Its text stays in memory until then. */
const BACKFILL = { windowBytes: 64 * 1024 * 1024, intervalMs: 1000 };

const RENEW_MS = 10_000;

interface Parts {
  plan: Plan;
  checkpoint: Checkpoint;
  saver: Saver;
  destination: Destination;
  rejects: RejectsFile[];
  run: Run;
}

/**
 * Commits the cursors of all inputs in the transaction that holds their records. A commit admits no chunk, and waits
 * for those that are out. So the cursors say exactly what the transaction holds.
 */
export class ExactlyOnce implements Committer {
  readonly window: Window;
  readonly transactionText: TransactionText;
  hasFailed = false;
  private readonly producer: TransactionalProducer;
  private readonly transactions: Transactions;
  private readonly intervalMs: number;
  private readonly wasInDoubt: boolean;
  private readonly stopRenewing: Cancel;
  /** What has been added since the last commit. */
  private moved = new Map<Position, Progress>();
  private addedBytes = 0;
  /** Set once a line has asked to be admitted. */
  private isAwaited = false;
  private cancelCommit?: Cancel;
  private committing?: Promise<void>;
  /** `abandoned`: the run stopped while nothing depended on the brokers, so a failure is none. */
  private state: 'open' | 'closing' | 'abandoned' = 'open';

  constructor(private readonly parts: Parts) {
    const { plan, checkpoint, destination, run } = parts;
    const pace = plan.follow ? FOLLOWING : BACKFILL;
    const options = plan.exactlyOnce as Options;
    const store = checkpoint.store as CheckpointStore;
    this.intervalMs = pace.intervalMs;
    this.window = new Window(plan.windowBytes ?? pace.windowBytes, run.clock);
    this.producer = destination.transactional as TransactionalProducer;
    this.transactionText = new TransactionText(this.window.capacityBytes, run);
    this.transactions = new Transactions({
      ...{ options, follow: plan.follow, producer: this.producer, text: this.transactionText },
      ...{
        positions: checkpoint.positions,
        store,
        save: () => this.save(),
        clock: run.clock,
        warn: run.warn,
      },
    });
    this.wasInDoubt = isInDoubt(store.exactlyOnce);
    void this.exclusively(async () => {
      await destination.findTopic(options.markerTopic).catch((error) => {
        if (run.isStopped) this.state = 'abandoned';
        throw explainRights(error, options.markerTopic);
      });
      await destination.waitFor(this.transactions.resume());
      await this.transact(this.transactions.claim());
    });
    this.stopRenewing = every(run.clock, RENEW_MS, () => this.renew());
  }

  /** Records count as delivered only when they are committed. */
  get counts(): RecordCounts {
    return this.transactions.counts;
  }

  /** Resolves to whether the positions are true, so that the files may be read. */
  async isReady(): Promise<boolean> {
    return !this.wasInDoubt || ((await this.endsBeforeStop()) && !this.hasFailed);
  }

  tryAdmit(bytes: number): boolean {
    this.isAwaited = true;
    if (this.committing) return false;
    const hasRoom = this.window.tryAdmit(bytes);
    if (hasRoom) this.transactions.use();
    else void this.commit();
    return hasRoom;
  }

  add(bytes: number, cursor: Cursor, _source?: Source, sent?: Sent): void {
    this.addedBytes += bytes;
    for (const { position, progress } of cursor) this.moved.set(position, progress);
    if (sent) this.transactionText.add(sent);
    this.window.wake();
    this.schedule();
  }

  async idle(): Promise<void> {
    while (this.committing) await this.committing;
    await this.commit();
  }

  async close(): Promise<void> {
    this.stopRenewing();
    // A stop does not wait for brokers that are away, if no line depends on them.
    if (this.window.pending.bytes === 0 && !(await this.endsBeforeStop())) {
      this.state = 'abandoned';
      await this.producer.close();
    }
    if (this.state === 'open') this.state = 'closing';
    await this.idle();
  }

  private get isDirty(): boolean {
    return this.moved.size > 0 || this.addedBytes > this.window.committedBytes;
  }

  private schedule(): void {
    if (this.committing || !this.isDirty || this.state !== 'open' || this.hasFailed) return;
    this.cancelCommit ??= this.parts.run.clock.after(this.intervalMs, () => void this.commit());
  }

  private commit(): Promise<void> {
    this.cancelCommit?.();
    this.cancelCommit = undefined;
    return this.exclusively(async () => {
      const { window, transactionText } = this;
      if (this.hasFailed) return;
      while (this.addedBytes < window.admittedBytes) await window.changed();
      const cursor = [...this.moved].map(([position, progress]) => ({ position, progress }));
      this.moved = new Map();
      // Progress that has no records needs no transaction.
      const hasRecords = !transactionText.isEmpty;
      if (hasRecords)
        await this.transact(
          this.transactions.commit(cursor.map(({ position, progress }) => ({ id: position.id, progress }))),
        );
      else await this.keepBadLines();
      // Also for positions that the checkpoint has forgotten meanwhile.
      this.parts.checkpoint.positions.acknowledge(
        hasRecords ? cursor.filter(({ position, progress }) => position.acknowledged !== progress) : cursor,
      );
      if (!hasRecords) this.parts.saver.saveSoon();
      window.commitUpTo(window.admittedBytes);
      window.savedBytes = window.admittedBytes;
    });
  }

  /** No commit begins until `work` has ended. */
  private exclusively(work: () => Promise<void>): Promise<void> {
    const { run } = this.parts;
    this.committing = work()
      .catch((error) => {
        this.hasFailed = true;
        if (this.state !== 'abandoned') run.fail(error.message);
        // A stop that ends the start is no failure, unless a line was waiting for it.
        else if (this.isAwaited && this.window.admittedBytes === 0)
          run.fail('The run was stopped before its first transaction. Nothing was sent.');
      })
      .finally(() => {
        this.committing = undefined;
        this.window.wake();
        this.schedule();
      });
    return this.committing;
  }

  private async transact(commit: Promise<void>): Promise<void> {
    const { destination, saver } = this.parts;
    await destination.waitFor(commit);
    await Promise.all([saver.save(), this.state !== 'open' || destination.waitFor(this.transactions.next())]);
  }

  private async keepBadLines(): Promise<void> {
    for (const rejects of this.parts.rejects) {
      if (!(await rejects.written()))
        throw new Error('Some bad lines could not be kept, so the checkpoint stays before them.');
    }
  }

  private async save(): Promise<void> {
    await this.keepBadLines();
    await this.parts.saver.saveSurely();
  }

  private renew(): void {
    const isIdle = !this.committing && !this.isDirty && this.window.pending.bytes === 0;
    if (isIdle && !this.hasFailed) void this.exclusively(() => this.transact(this.transactions.renew()));
  }

  /** Waits for the commit that is under way. False if the run stops first. */
  private async endsBeforeStop(): Promise<boolean> {
    const { isStopped, stopped } = this.parts.run;
    if (!isStopped) await Promise.race([this.committing, once(stopped, 'abort')]);
    return !this.committing;
  }
}
