import { becauseOf, type Failure, type SpoolSettings } from '@millrace/contract';
import { State } from '@millrace/shared-memory';
import { type Disk, SpoolLog, type Task } from '@millrace/spool';
import type { Batch } from '../../core/batch';
import type { Partition } from '../../core/topic';
import type { PayloadParts } from '../payload';
import type { Backlog } from './backlog';
import { DiskWorker } from './disk-worker';
import { LogDriver } from './log-driver';
import type { SpoolParts } from './parts';
import { locked, mayPass, NOT_SPOOLED, ofOtherCluster, SPOOLED, unusable, waitingForLock } from './problems';
import { Refusals } from './refusals';
import { Shares } from './shares';
import { WriteQueue } from './write-queue';

/** A spool of another cluster must stay untouched, so the first write waits this long for the cluster's id. */
const CLUSTER_WAIT_MS = 1000;
const LOCK_RETRY_MS = 100;
/** A closing producer gives handlers this long to finish with refused records, since one may await the close. */
const HANDLERS_GRACE_MS = 5000;

/**
 * The disk between the arena and the core, from its opening to its closing. Every batch is written first and read
 * back to be sent, whether Kafka is up or not. The sender's step never waits for the disk.
 */
export class Spool {
  readonly writeQueue: WriteQueue;
  readonly refusals: Refusals;
  readonly shares: Shares;
  readonly writer: DiskWorker;
  /** Why this directory may not be used. */
  refusal: Failure | null = null;
  /** When the oldest batch that waits to be written was accepted. */
  oldestAtMs = Infinity;
  private readonly parts: SpoolParts;
  #driver: LogDriver | null = null;
  readonly #onChecked = new Set<() => void>();
  /** The cluster to which an earlier run's records belong, until the brokers are known to be that one. */
  #uncheckedClusterId: string | null = null;
  #mayWriteAtMs = 0;
  /** Since when another producer has had the directory. */
  #lockedSinceMs = Infinity;
  #isPastDeadline = false;
  #closing: 'no' | 'wanted' | 'begun' | 'done' = 'no';

  constructor(
    given: PayloadParts,
    private readonly disk: Disk,
  ) {
    const { core, surroundings } = given;
    const settings = core.context.settings.spool as SpoolSettings;
    const originMs = surroundings.dateMs() - surroundings.nowMs();
    this.parts = { ...given, settings, originMs, isHalted: false, results: [] };
    this.writer = new DiskWorker(this.parts);
    this.shares = new Shares(this.parts);
    this.writeQueue = new WriteQueue(this.parts, this.shares);
    this.refusals = new Refusals(this.parts, disk);
  }

  /** A producer that closes does not wait for another's directory, except to write its own records. */
  get isOpening(): boolean {
    const hasGivenUp = this.#lockedSinceMs < Infinity && this.parts.arena.state !== State.running;
    return !this.#driver && !this.refusal && !hasGivenUp;
  }

  /** Set once nothing more is sent. It is what the records left in the spool are told. */
  get halt(): Failure | null {
    return this.parts.isHalted ? SPOOLED : null;
  }

  get backlog(): Backlog | undefined {
    return this.#driver?.backlog;
  }

  /** No spooled record has this offset, or a later one. */
  get endOffset(): number {
    return this.#driver?.log.state.endOffset ?? 0;
  }

  /** Whether a record that was spooled before `endOffset` has no outcome. */
  hasRecordsBefore(endOffset: number, topic?: string): boolean {
    const topics = this.backlog?.topics;
    if (topic !== undefined) return topics?.get(topic)?.hasRecordsBefore(endOffset) ?? false;
    for (const each of topics?.values() ?? []) if (each.hasRecordsBefore(endOffset)) return true;
    return false;
  }

  maySend(partition: Partition, batch: Batch): boolean {
    return !this.halt && !this.#uncheckedClusterId && (this.backlog?.of(partition)?.maySend(batch) ?? false);
  }

  /** Calls back once `refusal` reflects all that is known now. Returns a way to withdraw. */
  onceChecked(then: () => void): () => void {
    this.#onChecked.add(then);
    this.parts.surroundings.wake();
    return () => void this.#onChecked.delete(then);
  }

  /** Ends the sending. What has not been written gets one more try. */
  onDeadline(): void {
    this.#isPastDeadline = true;
    this.writer.retryAtMs = this.refusals.writer.retryAtMs = 0;
    this.refusals.endBy(0);
    this.#stopSending();
  }

  /** Writes the last progress and releases the directory. Returns whether that is done. */
  close(): boolean {
    if (this.#closing === 'no') this.#closing = 'wanted';
    this.refusals.endBy(this.parts.surroundings.nowMs() + HANDLERS_GRACE_MS);
    this.#stopSending();
    return this.#closing === 'done';
  }

  /** Takes in what the disk has done, and gives the core its batches. */
  pollBacklog(nowMs: number): void {
    const wasWriting = this.writer.isBusy;
    for (const takeIn of this.parts.results.splice(0)) takeIn();
    // The thread that awaits the close ends a sender that shows no sign of life.
    if (this.#isPastDeadline && wasWriting && !this.writer.isBusy)
      for (const { slot } of this.parts.threads.all) slot.signal();
    this.checkCluster();
    this.backlog?.poll(nowMs);
    if (this.isOpening && this.#lockedSinceMs === Infinity) return;
    for (const then of this.#onChecked) if (this.#onChecked.delete(then)) then();
  }

  /** Starts the disk work that is due. Returns when it must be called again at the latest. */
  pollDisk(nowMs: number): number {
    const driver = this.#driver;
    this.checkCluster();
    const refusalsAtMs =
      this.#closing === 'no' || this.#closing === 'wanted' ? this.refusals.poll(nowMs) : Infinity;
    if (this.#closing !== 'no') {
      this.#pollClosing();
      driver?.report();
      return refusalsAtMs;
    }
    this.shares.poll(nowMs);
    const writeAtMs = this.writer.isBusy ? Infinity : this.#pollWriter(nowMs);
    if (!driver || this.refusal) return writeAtMs;
    const readAtMs = Math.min(driver.pollReader(nowMs), driver.backlog.loader.recheckAtMs);
    driver.report();
    if (driver.backlog.changed.size > 0) this.parts.surroundings.wake();
    return Math.min(writeAtMs, readAtMs, refusalsAtMs, this.shares.recheckAtMs);
  }

  /** Call this before acting on metadata, which may be another cluster's. */
  checkCluster(): void {
    const own = this.#uncheckedClusterId;
    const met = this.parts.core.metadata.clusterId;
    if (own === null || met === undefined || this.refusal) return;
    if (met === own) this.#uncheckedClusterId = null;
    else this.#refuse(ofOtherCluster(this.parts.settings.directory, own, met));
  }

  get #clusterId(): string | null {
    return this.#uncheckedClusterId ?? this.parts.core.metadata.clusterId ?? null;
  }

  #pollWriter(nowMs: number): number {
    const { writeQueue, refusal } = this;
    const { cluster, expiry } = this.parts.core;
    const driver = this.#driver;
    const { retryAtMs } = this.writer;
    const cause = (driver ?? this.writer).problem;
    const failureForAll =
      refusal ?? (this.#isPastDeadline && nowMs < retryAtMs ? becauseOf(NOT_SPOOLED, cause) : null);
    const lingerAtMs = writeQueue.collect(nowMs);
    this.oldestAtMs = writeQueue.failSome(nowMs, failureForAll, cause);
    const queueAtMs = Math.min(lingerAtMs, expiry.deadlineOf(this.oldestAtMs));
    if (refusal) return queueAtMs;
    const awaitsCluster = this.#uncheckedClusterId && !cluster.lastOutage && !this.#isPastDeadline;
    const mayWriteAtMs = Math.max(retryAtMs, awaitsCluster ? this.#mayWriteAtMs : 0);
    if (nowMs < mayWriteAtMs) return Math.min(queueAtMs, mayWriteAtMs);
    if (!driver) {
      const onOpen = (log: SpoolLog | string): void =>
        typeof log === 'string' ? this.#onLocked(log) : this.#onOpen(log);
      this.writer.run(this.#open(), onOpen, (error) => this.#onOpenFailed(error));
      return Infinity;
    }
    const commitAtMs = driver.pollWriter(nowMs, this.#clusterId);
    if (this.#isPastDeadline && driver.isHopelesslyFull)
      writeQueue.failSome(nowMs, becauseOf(NOT_SPOOLED, driver.problem), null);
    return this.writer.isBusy ? Infinity : Math.min(queueAtMs, commitAtMs);
  }

  /** Returns the holder of the directory, if that is another producer. */
  *#open(): Task<SpoolLog | string> {
    const { disk, parts } = this;
    return (
      (yield* disk.lock()) ?? (yield* SpoolLog.open(disk, parts.surroundings.crc, parts.settings.maxBytes))
    );
  }

  /** In a rolling restart, the process before lets go of the directory a little after this one has started. */
  #onLocked(holder: string): void {
    const { core, settings, surroundings, warnings } = this.parts;
    const { maxBlockMs } = core.context.settings;
    const nowMs = surroundings.nowMs();
    this.#lockedSinceMs = Math.min(this.#lockedSinceMs, nowMs);
    if (this.#isPastDeadline || nowMs >= this.#lockedSinceMs + maxBlockMs) {
      this.#refuse(locked(settings.directory, holder));
      return;
    }
    const problem = waitingForLock(settings.directory, holder, maxBlockMs);
    this.writer.problem = problem;
    // Two producers that try at the same moment both step back, so they must not keep the same pace.
    this.writer.retryAtMs = nowMs + LOCK_RETRY_MS * (0.5 + surroundings.random());
    if (nowMs > this.#lockedSinceMs) return;
    surroundings.status.note(problem, 'warn');
    warnings.warnOnce('locked', 'SPOOL_IN_USE', problem.message);
  }

  #onOpen(log: SpoolLog): void {
    const { nowMs, status } = this.parts.surroundings;
    const { tornTail } = log.recovery;
    if (tornTail)
      status.log(
        'info',
        `The spool ends in ${tornTail.end - tornTail.start} bytes of a write that never finished. They are dropped.`,
      );
    this.#driver = new LogDriver(this.parts, log, this);
    this.#uncheckedClusterId = log.state.isEmpty ? null : log.state.clusterId;
    this.#mayWriteAtMs = nowMs() + CLUSTER_WAIT_MS;
  }

  #onOpenFailed(error: Error): boolean {
    const isFinal = this.#isPastDeadline || !mayPass(error);
    if (isFinal) this.#refuse(unusable(this.parts.settings.directory, error));
    return isFinal;
  }

  #pollClosing(): void {
    const isBusy = this.writer.isBusy || this.#driver?.reader.isBusy || !this.refusals.isSettled;
    if (this.#closing !== 'wanted' || isBusy) return;
    const onEnded = (): boolean => {
      this.#closing = 'done';
      this.parts.surroundings.wake();
      return false;
    };
    this.#closing = 'begun';
    this.writer.run(this.#finish(), onEnded, onEnded);
  }

  *#finish(): Task<void> {
    try {
      if (this.#driver && !this.refusal) yield* this.#driver.finish(this.#clusterId);
    } finally {
      yield* this.disk.close();
    }
  }

  #refuse(reason: Failure): void {
    const { surroundings, threads } = this.parts;
    this.refusal = reason;
    this.#stopSending();
    surroundings.status.note(reason, 'error');
    surroundings.wake();
    threads.reports.reportCount(0, reason);
  }

  #stopSending(): void {
    if (!this.halt) this.parts.surroundings.wake();
    this.parts.isHalted = true;
  }
}
