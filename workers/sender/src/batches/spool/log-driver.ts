import type { Failure } from '@millrace/contract';
import { Gauge, Placement } from '@millrace/shared-memory';
import { endOffsetOf, type SpoolLog, type Task } from '@millrace/spool';
import { UNPLACED } from '../../core/topic';
import { Backlog } from './backlog';
import { DiskWorker } from './disk-worker';
import type { SpoolParts } from './parts';
import { damaged, movedRecords, spoolFull } from './problems';
import type { Refusal, Refusals } from './refusals';
import type { Shares } from './shares';
import { frameBytesOf, type Write, type WriteQueue } from './write-queue';

const MAX_GROUP_BYTES = 4 * 1024 * 1024;
/** An acknowledgement needs no sync of its own, so it waits this long for a commit that is due anyway. */
const PROGRESS_DELAY_MS = 100;
const CLEAN_EVERY_MS = 100;

/** Decides when an open log is written, read and cleaned. One commit and one read are under way at most. */
export class LogDriver {
  readonly backlog: Backlog;
  /** Reads and cleaning take turns here, since cleaning rewrites the files that a read would use. */
  readonly reader: DiskWorker;
  #progressAtMs = Infinity;
  #mayNeedCleaning = false;
  #cleanedAtMs = -Infinity;
  #hasJustCleaned = false;

  constructor(
    private readonly parts: SpoolParts,
    readonly log: SpoolLog,
    private readonly stages: {
      writeQueue: WriteQueue;
      shares: Shares;
      refusals: Refusals;
      writer: DiskWorker;
    },
  ) {
    this.backlog = new Backlog(parts, log, stages.refusals);
    this.reader = new DiskWorker(parts);
    stages.shares.backlog = this.backlog;
  }

  /** Why batches wait in the arena, if they do. */
  get problem(): Failure | null {
    const { writer, writeQueue } = this.stages;
    return writer.problem ?? (writeQueue.isBlocked ? this.#fullness : null);
  }

  /** Batches lack room, and nothing that is under way would make any. */
  get isHopelesslyFull(): boolean {
    const { writeQueue, writer } = this.stages;
    return writeQueue.isBlocked && !writer.isBusy && !this.reader.isBusy && !this.#mayNeedCleaning;
  }

  /** Starts a commit if one is due, and otherwise returns when one is. Call it only while the writer is free. */
  pollWriter(nowMs: number, clusterId: string | null): number {
    const { log, backlog } = this;
    const { writeQueue, shares, refusals, writer } = this.stages;
    // Progress and compaction share the spare space of a small disk, and only compaction gives it back.
    const isInSpareSpace = log.bytes > log.capacityBytes && this.#isBoundByDisk;
    if (isInSpareSpace && (this.#mayNeedCleaning || this.reader.isBusy)) return Infinity;
    const wasBlocked = writeQueue.isBlocked;
    const payloads = writeQueue.choose(Math.min(MAX_GROUP_BYTES, log.segmentBytes));
    const moved = refusals.chooseToMove();
    if (writeQueue.isBlocked && !wasBlocked) this.parts.surroundings.status.note(this.#fullness, 'warn');
    const isLate = nowMs >= this.#progressAtMs;
    if (isLate) backlog.confirmFrames();
    const hasNews = !isLate && backlog.unwritten.size + backlog.grown.size > 0;
    this.#progressAtMs = hasNews ? Math.min(this.#progressAtMs, nowMs + PROGRESS_DELAY_MS) : Infinity;
    const isUrgent = isLate || backlog.isProgressAwaited || writeQueue.isBlocked || shares.needsSpace;
    if (payloads.length + moved.length === 0 && !(isUrgent && backlog.unwritten.size > 0))
      return this.#progressAtMs;

    const writes = [
      ...moved.map((each) => this.#moveOf(each)),
      ...payloads.map((each) => writeQueue.writeOf(each, backlog)),
    ];
    const { topics, onEnded } = backlog.takeProgress();
    const progress = topics.length > 0 || clusterId !== log.state.clusterId ? { clusterId, topics } : null;
    const onWritten = (): void => {
      onEnded(true);
      for (const write of writes) write.onWritten();
      this.#mayNeedCleaning = true;
    };
    writer.run(log.commit(progress, writes), onWritten, () => {
      onEnded(false);
      writeQueue.onWriteFailed(payloads);
      this.#mayNeedCleaning = true;
      return false;
    });
    return Infinity;
  }

  /** Starts a read or a cleaning if one is due, and otherwise returns when one is. */
  pollReader(nowMs: number): number {
    const { log, backlog, reader } = this;
    const { writeQueue, shares, writer } = this.stages;
    if (reader.isBusy) return Infinity;
    if (nowMs < reader.retryAtMs) return reader.retryAtMs;
    const isFull = writeQueue.isBlocked || shares.needsSpace || writer.problem !== null;
    const pauseMs = (isFull || log.bytes > log.capacityBytes) && this.#mayNeedCleaning ? 0 : CLEAN_EVERY_MS;
    // Only a look at a full disk shows that somebody else has freed space on it.
    const cleanAtMs = isFull || this.#mayNeedCleaning ? this.#cleanedAtMs + pauseMs : Infinity;
    const mayRead = !this.parts.isHalted && (nowMs < cleanAtMs || this.#hasJustCleaned);
    const chosen = mayRead ? backlog.loader.choose() : undefined;
    if (!chosen && nowMs < cleanAtMs) return cleanAtMs;
    this.#hasJustCleaned = !chosen;
    if (chosen) reader.run(log.read(chosen.readOffset), (reading) => backlog.onRead(reading, chosen));
    else {
      this.#mayNeedCleaning = false;
      this.#cleanedAtMs = nowMs;
      reader.run(log.clean(isFull), (mayFreeMore) => {
        this.#mayNeedCleaning ||= mayFreeMore;
      });
    }
    return Infinity;
  }

  /** Writes the last progress. If that fails, the next run resends a few batches, and the broker knows them. */
  *finish(clusterId: string | null): Task<void> {
    const { log } = this;
    this.backlog.confirmFrames();
    const { topics } = this.backlog.takeProgress();
    if (topics.length > 0) yield* log.commit({ clusterId, topics }, []);
    yield* log.removeIfEmpty();
  }

  /** Tells the user of the spool's size, and of damage. */
  report(): void {
    const { log, backlog } = this;
    const { arena, threads, surroundings, settings } = this.parts;
    arena.setGauge(Gauge.spoolBytes, log.bytes);
    for (const damage of log.damage.takeReports()) {
      const reason = damaged(settings.directory, damage);
      backlog.hasDamage = true;
      // What the damage has taken is known only later, so no flush that is under way may succeed.
      this.parts.flushes.onSpooledFailure(undefined, 0, reason);
      arena.addToGauge(Gauge.damagedFrames, 1);
      surroundings.status.note(reason, 'error');
      threads.reports.reportCount(0, reason);
    }
  }

  #moveOf(refusal: Refusal): Write {
    const { topic, backlog, payload, plain } = refusal;
    const { core, surroundings, warnings } = this.parts;
    const placement = core.context.settings.partitioner === 'crc32' ? Placement.crc32 : Placement.murmur2;
    const head = {
      ...plain,
      offset: 0,
      topic: topic.topic.name,
      partition: UNPLACED,
      keylessChoice: Math.floor(surroundings.random() * 2 ** 27),
      runs: [{ firstRecord: 0, placement }],
      replaces: { partition: backlog.partition.index, fromOffset: payload.form.fromOffset },
    };
    const onWritten = (): void => {
      warnings.warnOnce(`moved ${head.topic}`, 'PARTITIONS_GONE', movedRecords(head.topic));
      this.backlog.add(head, frameBytesOf(head.topic, head.plainBytes), topic.listeners.take(plain, 0));
      topic.movedEndOffset = endOffsetOf(head);
      this.stages.refusals.release(refusal);
      if (payload.failure?.written !== 'maybe') return;
      warnings.onMayRepeat(head.topic, head.recordCount);
      topic.maybeWrittenEndOffset = topic.movedEndOffset;
    };
    return { head, records: [plain.bytes], onWritten };
  }

  get #isBoundByDisk(): boolean {
    return this.log.capacityBytes < this.parts.settings.maxBytes;
  }

  get #fullness(): Failure {
    return spoolFull(this.parts.settings.directory, !this.#isBoundByDisk);
  }
}
