import type { Journal } from '../exactly-once/transaction-text';
import type { Plan } from '../plan';
import { Advances } from './advances';
import type { Checkpoint } from './open';
import type { Places } from './places';

/** The most text that may be on its way but not in the checkpoint: what a crash can make the next run repeat. */
const WINDOW_BYTES = 8 * 1024 * 1024;

/** Inputs that are acknowledged apart divide the window, but a smaller part than this would slow a backlog down. */
const MIN_PART_BYTES = 1024 * 1024;

export const windowOfEach = (inputs: number) => Math.max(MIN_PART_BYTES, Math.floor(WINDOW_BYTES / inputs));

/** What has been appended and is to be made safe. */
export interface Appended {
  /** The topics that transforms named. */
  otherTopics: ReadonlySet<string>;
  /** None of the text was admitted before this time. It is Infinity if there is no text. */
  sinceMs: number;
}

const COMMIT_INTERVAL_MS = 200;

/** Turns what was appended into what is acknowledged, and saves only that. It serves one input, or all. */
export class Checkpointer {
  readonly places: Places;
  readonly advances = new Advances(() => this.advanced());
  private otherTopics = new Set<string>();
  /** Set if records go into transactions. */
  readonly journal?: Journal;
  private readonly store: Checkpoint['store'];
  protected readonly windowBytes: number;
  /** A commit begins this long after text was appended, or as soon as this much was. */
  protected intervalMs = COMMIT_INTERVAL_MS;
  protected earlyCommitBytes: number;
  protected admittedBytes = 0;
  protected appendedBytes = 0;
  protected savedBytes = 0;
  /** When text was admitted, for as long as it is not saved. One entry stands for a commit interval. */
  private readonly admissions: { atMs: number; endBytes: number }[] = [];
  protected isDirty = false;
  /** Once set, nothing more is acknowledged. */
  hasFailed = false;
  protected isClosed = false;
  private commitTimer?: NodeJS.Timeout;
  private saveTimer?: NodeJS.Timeout;
  protected committing?: Promise<void>;
  private readonly waitingReaders: (() => void)[] = [];

  constructor(
    plan: Pick<Plan, 'follow' | 'windowBytes'>,
    { places, store }: Checkpoint,
    /** Resolves once everything appended so far is safe, and rejects if any of it never will be. */
    private readonly flush: (appended: Appended) => Promise<void>,
    private readonly onFailure: (error: Error) => void,
  ) {
    this.places = places;
    this.store = store;
    // When following, the window also keeps a backlog from filling the producer's buffer ahead of new lines.
    this.windowBytes = store || plan.follow ? (plan.windowBytes ?? WINDOW_BYTES) : Number.POSITIVE_INFINITY;
    this.earlyCommitBytes = this.windowBytes / 4;
    // A save writes the changes of every input, so any one checkpointer can see to it.
    places.onChange = () => this.saveSoon();
  }

  /** Text that has been admitted and is not acknowledged, and how long the oldest has waited. */
  get pending(): { bytes: number; ms: number } {
    const oldest = this.admissions[0];
    return { bytes: this.admittedBytes - this.savedBytes, ms: oldest ? performance.now() - oldest.atMs : 0 };
  }

  /** Waits until this much more fits into the window. False if it must not be sent, because a commit has failed. */
  async admit(bytes: number, stop: AbortSignal): Promise<boolean> {
    while (!this.hasFailed && !stop.aborted && !this.tryAdmit(bytes)) {
      await new Promise<void>((resolve) => this.waitingReaders.push(resolve));
    }
    this.admittedBytes += bytes;
    const last = this.admissions.at(-1);
    const atMs = performance.now();
    if (last && atMs - last.atMs < COMMIT_INTERVAL_MS) last.endBytes = this.admittedBytes;
    else this.admissions.push({ atMs, endBytes: this.admittedBytes });
    return !this.hasFailed;
  }

  /** Call before a place passes the lines whose records went there. */
  noteTopics(topics: Iterable<string>): void {
    for (const topic of topics) this.otherTopics.add(topic);
  }

  /** Call once admitted bytes have been appended. */
  advanced(bytes = 0): void {
    this.appendedBytes += bytes;
    this.isDirty = true;
    this.schedule();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.saveTimer);
    await this.committing;
    await this.commit();
  }

  protected tryAdmit(bytes: number): boolean {
    const unsavedBytes = this.admittedBytes - this.savedBytes;
    return unsavedBytes === 0 || unsavedBytes + bytes <= this.windowBytes;
  }

  /** Acknowledges what has been appended, once it is safe. Resolves to how many bytes that is. */
  protected async confirm(): Promise<number> {
    const { appendedBytes, otherTopics } = this;
    const snapshot = this.advances.take();
    this.otherTopics = new Set();
    await this.flush({ otherTopics, sinceMs: this.admissions[0]?.atMs ?? Infinity });
    this.places.acknowledge(snapshot);
    return appendedBytes;
  }

  /** Saves which files are known without waiting for the brokers, which may be away. */
  private saveSoon(): void {
    if (this.isClosed) return;
    this.saveTimer ??= setTimeout(() => {
      this.saveTimer = undefined;
      this.save().catch(this.onFailure);
    }, COMMIT_INTERVAL_MS);
  }

  protected async save(): Promise<void> {
    if (this.store) await this.store.save();
    else this.places.takeChanges();
  }

  private schedule(): void {
    if (this.committing || !this.isDirty || this.isClosed) return;
    if (this.appendedBytes - this.savedBytes >= this.earlyCommitBytes) void this.commit();
    else this.commitTimer ??= setTimeout(() => this.commit(), this.intervalMs);
  }

  protected commit(): Promise<void> {
    clearTimeout(this.commitTimer);
    this.commitTimer = undefined;
    this.isDirty = false;
    return this.exclusively(async () => {
      // After one lost record no later progress is true, but where the files are still is.
      if (this.hasFailed) return this.save();
      const confirmedBytes = await this.confirm();
      await this.save();
      this.savedBytes = confirmedBytes;
      while (this.admissions[0]?.endBytes <= confirmedBytes) this.admissions.shift();
    });
  }

  /** No commit begins until `work` has ended. */
  protected exclusively(work: () => Promise<void>): Promise<void> {
    this.committing = work()
      .catch((error) => {
        this.hasFailed = true;
        this.onFailure(error);
      })
      .finally(() => {
        this.committing = undefined;
        this.wakeReaders();
        this.schedule();
      });
    return this.committing;
  }

  protected wakeReaders(): void {
    for (const wake of this.waitingReaders.splice(0)) wake();
  }
}
