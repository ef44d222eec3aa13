import type { Failure, SpoolSettings } from '@millrace/contract';
import { type Disk, NoPartition, SpoolLog, type Task } from '@millrace/spool';
import type { Batch } from '../../core/batch-queue';
import type { Partition, Topic } from '../../core/topic';
import type { TopicDeque } from '../topics';
import type { FailedRecords } from './backlog';
import { DiskWorker } from './disk-worker';
import { FrameBuffers } from './frame-buffers';
import { Intake } from './intake';
import { LogDriver } from './log-driver';
import type { SpoolParts } from './parts';
import { locked, mayPass, NOT_SPOOLED, ofOtherCluster, SPOOLED, unusable } from './problems';

/** A spool of another cluster must stay untouched, so the first write waits this long for the cluster's id. */
const CLUSTER_WAIT_MS = 1000;

/**
 * The disk between the arena and the core, from its opening to its closing. Every batch is written first and read
 * back to be sent, whether Kafka is up or not. The sender's step never waits for the disk.
 */
export class Spool {
  readonly intake: Intake;
  /** Why this directory may not be used. */
  refusal: Failure | null = null;
  /** Set once nothing more is sent. It is what the records left in the spool are told. */
  halt: Failure | null = null;
  private readonly parts: SpoolParts;
  readonly #settings: SpoolSettings;
  readonly #writer: DiskWorker;
  #driver: LogDriver | null = null;
  readonly #onChecked = new Set<() => void>();
  /** The cluster to which an earlier run's records belong, until the brokers are known to be that one. */
  #uncheckedClusterId: string | null = null;
  #mayWriteAtMs = 0;
  #isPastDeadline = false;
  #closing: 'no' | 'wanted' | 'begun' | 'done' = 'no';

  constructor(
    given: Omit<SpoolParts, 'buffers'>,
    private readonly disk: Disk,
  ) {
    this.#settings = given.core.context.settings.spool as SpoolSettings;
    const parts = { ...given, buffers: new FrameBuffers(this.#settings.memoryBytes) };
    this.parts = parts;
    this.#writer = new DiskWorker(parts.surroundings, this.#settings.directory);
    this.intake = new Intake(parts, (source) => this.#hasBacklog(source));
  }

  get isOpening(): boolean {
    return !this.#driver && !this.refusal;
  }

  /** The spooled records without an outcome lie from `firstOffset` up to `endOffset`. */
  get firstOffset(): number {
    return this.#driver?.backlog.firstOffset ?? Infinity;
  }

  firstOffsetOf(topic: string): number {
    return this.#driver?.backlog.firstOffsetOf(topic) ?? Infinity;
  }

  get endOffset(): number {
    return this.#driver?.log.state.endOffset ?? 0;
  }

  /** When the oldest record that the core does not have was accepted. */
  get oldestAtMs(): number {
    const backlog = this.halt ? undefined : this.#driver?.backlog;
    return Math.min(this.intake.oldestAtMs, backlog?.oldestAtMs ?? Infinity);
  }

  holds(topic: Topic): boolean {
    return this.#driver?.backlog.topic(topic.name) !== undefined;
  }

  takeOldestFailed(): FailedRecords | null {
    return this.#driver?.backlog.takeOldestFailed() ?? null;
  }

  maySend(partition: Partition, batch: Batch): boolean {
    return !this.halt && (this.#driver?.backlog.of(partition)?.maySend(batch) ?? false);
  }

  onHealthChanged(partition: Partition): void {
    this.#driver?.backlog.of(partition)?.onChanged();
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
    this.#writer.retryAtMs = 0;
    this.#stopSending();
  }

  /** Writes the last progress and releases the directory. Returns whether that is done. */
  close(): boolean {
    if (this.#closing === 'no') this.#closing = 'wanted';
    this.#stopSending();
    return this.#closing === 'done';
  }

  /** Takes in what the disk has done, and gives the core its batches. */
  pollBacklog(nowMs: number): void {
    const wasWriting = this.#writer.isBusy;
    this.#writer.poll();
    this.#driver?.reader.poll();
    // The thread that awaits the close ends a sender that shows no sign of life.
    if (this.#isPastDeadline && wasWriting && !this.#writer.isBusy)
      for (const { slot } of this.parts.threads.all) slot.signal();
    this.#checkCluster();
    this.#driver?.backlog.poll(nowMs);
    if (this.halt) this.#driver?.backlog.failListeners(this.halt);
    if (this.isOpening) return;
    for (const then of this.#onChecked) if (this.#onChecked.delete(then)) then();
  }

  /** Starts the disk work that is due. Returns when it must be called again at the latest. */
  pollDisk(nowMs: number): number {
    const driver = this.#driver;
    this.#checkCluster();
    if (this.#closing !== 'no') {
      this.#pollClosing();
      driver?.report();
      return Infinity;
    }
    const writeAtMs = this.#writer.isBusy ? Infinity : this.#pollWriter(nowMs);
    if (!driver || this.refusal) return writeAtMs;
    const readAtMs = driver.pollReader(nowMs, !this.halt);
    driver.report();
    if (driver.backlog.hasChanges) this.parts.surroundings.wake();
    return Math.min(writeAtMs, readAtMs, driver.backlog.nextReviewAtMs);
  }

  get #clusterId(): string | null {
    return this.#uncheckedClusterId ?? this.parts.core.metadata.clusterId ?? null;
  }

  #pollWriter(nowMs: number): number {
    const { intake, refusal } = this;
    const driver = this.#driver;
    const { retryAtMs } = this.#writer;
    const cause = refusal ? null : (driver ?? this.#writer).problem;
    const veto = refusal ?? (this.#isPastDeadline && nowMs < retryAtMs ? NOT_SPOOLED : null);
    const intakeAtMs = Math.min(intake.collect(nowMs), intake.failSome(nowMs, veto, cause));
    if (refusal) return intakeAtMs;
    const awaitsCluster =
      this.#uncheckedClusterId && !this.parts.core.cluster.lastOutage && !this.#isPastDeadline;
    const mayWriteAtMs = Math.max(retryAtMs, awaitsCluster ? this.#mayWriteAtMs : 0);
    if (nowMs < mayWriteAtMs) return Math.min(intakeAtMs, mayWriteAtMs);
    if (!driver) {
      this.#writer.run(
        this.#open(),
        (log) => this.#onOpen(log),
        (error) => this.#onOpenFailed(error),
      );
      return Infinity;
    }
    const commitAtMs = driver.pollWriter(nowMs, this.#clusterId);
    if (this.#isPastDeadline && driver.isHopelesslyFull) intake.failSome(nowMs, NOT_SPOOLED, driver.problem);
    return this.#writer.isBusy ? Infinity : Math.min(intakeAtMs, commitAtMs);
  }

  *#open(): Task<SpoolLog | null> {
    const { disk } = this;
    if (!(yield* disk.lock())) return null;
    return yield* SpoolLog.open(disk, this.parts.surroundings.crc, this.#settings.maxBytes);
  }

  #onOpen(log: SpoolLog | null): void {
    const { nowMs, status } = this.parts.surroundings;
    if (!log) {
      this.#refuse(locked(this.#settings.directory));
      return;
    }
    const { tornTail } = log.recovery;
    if (tornTail) {
      const bytes = tornTail.end - tornTail.start;
      status.log(
        'info',
        `The spool ends in ${bytes} bytes of a write that never finished. They are dropped.`,
      );
    }
    this.#driver = new LogDriver(this.parts, log, this.#settings, this.intake, this.#writer);
    this.#uncheckedClusterId = log.state.isEmpty ? null : log.state.clusterId;
    this.#mayWriteAtMs = nowMs() + CLUSTER_WAIT_MS;
    if (this.halt) this.#driver.backlog.halt();
  }

  #onOpenFailed(error: Error): boolean {
    const isFinal = this.#isPastDeadline || !mayPass(error);
    if (isFinal) this.#refuse(unusable(this.#settings.directory, error));
    return isFinal;
  }

  #checkCluster(): void {
    const own = this.#uncheckedClusterId;
    const met = this.parts.core.metadata.clusterId;
    if (own === null || met === undefined || this.refusal) return;
    if (met === own) this.#uncheckedClusterId = null;
    else this.#refuse(ofOtherCluster(this.#settings.directory, own, met));
  }

  #pollClosing(): void {
    if (this.#closing !== 'wanted' || this.#writer.isBusy || this.#driver?.reader.isBusy) return;
    const onEnded = (): boolean => {
      this.#closing = 'done';
      this.parts.surroundings.wake();
      return false;
    };
    this.#closing = 'begun';
    this.#writer.run(this.#finish(), onEnded, onEnded);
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
    if (this.halt) return;
    this.halt = SPOOLED;
    this.#driver?.backlog.halt();
  }

  #hasBacklog({ state, topic, partition }: TopicDeque): boolean {
    const backlog = this.#driver?.backlog
      .topic(topic.name)
      ?.partitions.get(partition?.index ?? NoPartition.staged);
    if (!backlog || backlog.isFinished) return false;
    return partition ? partition.health !== 'well' || backlog.isBehind : state.phase === 'staging';
  }
}
