import { once } from 'node:events';
import type { RecordCounts } from 'millrace';
import type { Destination } from '../append/destination';
import { Checkpointer } from '../checkpoint/checkpointer';
import type { Checkpoint } from '../checkpoint/open';
import { isInDoubt } from '../checkpoint/saved';
import type { CheckpointStore } from '../checkpoint/store';
import type { ExactlyOnce, Plan } from '../plan';
import type { Run } from '../run';
import { Committer } from './committer';
import { Journal } from './transaction-text';
import { explainRights, type TransactionalProducer } from './transactional-producer';

/** Nothing is appended during a commit, so a backfill makes few. Its text stays in memory until then. */
const BACKFILL = { windowBytes: 64 * 1024 * 1024, intervalMs: 1000 };

const RENEW_MS = 10_000;

/**
 * Saves progress in the transaction that holds its records. A commit admits no chunk, and waits for those that
 * are out. So the places say exactly what the transaction holds.
 */
export class TransactionalCheckpointer extends Checkpointer {
  override readonly journal: Journal;
  private readonly producer: TransactionalProducer;
  private readonly committer: Committer;
  private readonly renewTimer: NodeJS.Timeout;
  private readonly wasInDoubt: boolean;
  private isAbandoned = false;
  private onAdvanced = () => {};

  constructor(
    plan: Plan,
    checkpoint: Checkpoint,
    private readonly destination: Destination,
    syncRejects: () => Promise<void>,
    private readonly run: Run,
  ) {
    const { follow, windowBytes = follow ? undefined : BACKFILL.windowBytes } = plan;
    super({ follow, windowBytes }, checkpoint, syncRejects, (error) => {
      if (!this.isAbandoned) run.fail(error.message);
    });
    if (!follow) this.intervalMs = BACKFILL.intervalMs;
    this.earlyCommitBytes = Infinity;
    const options = plan.exactlyOnce as ExactlyOnce;
    const store = checkpoint.store as CheckpointStore;
    this.producer = destination.transactional as TransactionalProducer;
    this.journal = new Journal(this.windowBytes);
    const { producer, journal, places } = this;
    this.committer = new Committer({
      options,
      follow,
      producer,
      journal,
      places,
      store,
      syncRejects,
      warn: run.warn,
    });
    this.wasInDoubt = isInDoubt(store.exactlyOnce);
    run.failed.addEventListener('abort', () => this.wakeReaders());
    void this.exclusively(async () => {
      await destination.findTopic(options.markerTopic).catch((error) => {
        this.isAbandoned = run.stopped.aborted;
        throw explainRights(error, options.markerTopic);
      });
      await destination.waitFor(this.committer.resume());
      await this.transact(this.committer.claim());
    });
    this.renewTimer = setInterval(() => this.renew(), RENEW_MS).unref();
  }

  /** Records count as delivered only when they are committed. */
  get counts(): RecordCounts {
    return this.committer.counts;
  }

  /** Resolves to whether the places are true, so that the files may be read. */
  async isReady(): Promise<boolean> {
    return !this.wasInDoubt || ((await this.endsBeforeStop()) && !this.hasFailed);
  }

  override async admit(bytes: number, stop: AbortSignal): Promise<boolean> {
    const isAdmitted = await super.admit(bytes, stop);
    // A stop that ends the start is no failure, unless a line was waiting for it.
    if (this.hasFailed) this.run.fail('The run was stopped before its first transaction. Nothing was sent.');
    return isAdmitted;
  }

  override advanced(bytes = 0): void {
    super.advanced(bytes);
    this.onAdvanced();
  }

  override async close(): Promise<void> {
    clearInterval(this.renewTimer);
    // A stop does not wait for brokers that are away, if no line depends on them.
    if (this.admittedBytes === this.savedBytes && !(await this.endsBeforeStop())) {
      this.isAbandoned = true;
      await this.producer.close();
    }
    await super.close();
  }

  protected override tryAdmit(bytes: number): boolean {
    if (this.committing) return false;
    const hasRoom = super.tryAdmit(bytes);
    if (hasRoom) this.committer.use();
    else void this.commit();
    return hasRoom;
  }

  protected override async confirm(): Promise<number> {
    while (this.appendedBytes < this.admittedBytes) {
      await new Promise<void>((resolve) => {
        this.onAdvanced = resolve;
      });
    }
    // Progress that has no records needs no transaction.
    if (this.journal.isEmpty) return super.confirm();
    const { appendedBytes } = this;
    await this.transact(this.committer.commit(this.advances.take()));
    return appendedBytes;
  }

  private async transact(commit: Promise<void>): Promise<void> {
    await this.destination.waitFor(commit);
    await Promise.all([this.save(), this.isClosed || this.destination.waitFor(this.committer.next())]);
  }

  private renew(): void {
    const isIdle = !this.committing && !this.isDirty && this.admittedBytes === this.savedBytes;
    if (isIdle && !this.hasFailed) void this.exclusively(() => this.transact(this.committer.renew()));
  }

  /** Waits for the commit that is under way. False if the run stops first. */
  private async endsBeforeStop(): Promise<boolean> {
    const { stopped } = this.run;
    if (!stopped.aborted) await Promise.race([this.committing, once(stopped, 'abort')]);
    return !this.committing;
  }
}
