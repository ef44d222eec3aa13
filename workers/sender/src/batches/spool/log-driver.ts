import type { Failure, SpoolSettings } from '@millrace/contract';
import { Gauge } from '@millrace/shared-memory';
import type { SpoolLog, Task } from '@millrace/spool';
import { Backlog } from './backlog';
import { DiskWorker } from './disk-worker';
import type { Intake } from './intake';
import type { SpoolParts } from './parts';
import { damaged, mayRepeat, spoolFull } from './problems';

const MAX_GROUP_BYTES = 4 * 1024 * 1024;
/** Partitions with a backlog leave this share of the spool to those without. */
const FLOWING_SHARE = 1 / 8;
/** An acknowledgement needs no sync of its own, so it waits this long for a commit that is due anyway. */
const PROGRESS_DELAY_MS = 100;
const CLEAN_EVERY_MS = 100;

/** Decides when an open log is written, read and cleaned. One commit and one read are under way at most. */
export class LogDriver {
  readonly backlog: Backlog;
  /** Reads and cleaning take turns here, since cleaning rewrites the files that a read would use. */
  readonly reader: DiskWorker;
  #fullness: Failure | null = null;
  #progressSinceMs = Infinity;
  /** When the oldest batch that no progress names was written. Damage to it might pass for a torn tail. */
  #unconfirmedSinceMs = Infinity;
  #mayNeedCleaning = false;
  #cleanedAtMs = -Infinity;
  #hasJustCleaned = false;
  #hasWarnedOfRepeats = false;

  constructor(
    private readonly parts: SpoolParts,
    readonly log: SpoolLog,
    private readonly settings: SpoolSettings,
    private readonly intake: Intake,
    private readonly writer: DiskWorker,
  ) {
    this.backlog = new Backlog(parts, log, settings);
    this.reader = new DiskWorker(parts.surroundings, settings.directory);
  }

  /** Why batches wait in the arena, if they do. */
  get problem(): Failure | null {
    return this.writer.problem ?? this.#fullness;
  }

  /** Batches lack room, and nothing that is under way would make any. */
  get isHopelesslyFull(): boolean {
    return this.intake.isBlocked && !this.writer.isBusy && !this.reader.isBusy && !this.#mayNeedCleaning;
  }

  /** Starts a commit if one is due, and otherwise returns when one is. Call it only while the writer is free. */
  pollWriter(nowMs: number, clusterId: string | null): number {
    const { log, backlog, intake } = this;
    const { capacityBytes } = log;
    const bytes = capacityBytes - log.bytes;
    const payloads = intake.choose({
      groupBytes: Math.min(MAX_GROUP_BYTES, log.segmentBytes),
      bytes,
      backloggedBytes: bytes - FLOWING_SHARE * capacityBytes,
      isEmpty: log.state.isEmpty,
    });
    this.#noteFullness(capacityBytes);
    if (nowMs >= this.#unconfirmedSinceMs + PROGRESS_DELAY_MS) {
      backlog.confirmFrames();
      this.#unconfirmedSinceMs = Infinity;
    }
    const isUrgent = backlog.isProgressAwaited || (intake.isBlocked && backlog.hasUnwrittenProgress);
    this.#progressSinceMs = backlog.hasUnwrittenProgress ? Math.min(this.#progressSinceMs, nowMs) : Infinity;
    const progressAtMs = this.#progressSinceMs + (isUrgent ? 0 : PROGRESS_DELAY_MS);
    if (payloads.length === 0 && nowMs < progressAtMs)
      return Math.min(progressAtMs, this.#unconfirmedSinceMs + PROGRESS_DELAY_MS);

    const frames = payloads.map((payload) => intake.frameOf(payload));
    const { topics, onEnded } = backlog.takeProgress();
    const hasNews = topics.length > 0 || clusterId !== log.state.clusterId;
    const onWritten = (): void => {
      onEnded(true);
      for (const [index, payload] of payloads.entries()) {
        backlog.add(frames[index].head, this.parts.outcomes.tellPersisted(payload));
        intake.onWritten(payload);
      }
      if (frames.length > 0) this.#unconfirmedSinceMs = Math.min(this.#unconfirmedSinceMs, nowMs);
      this.#mayNeedCleaning = true;
    };
    this.#progressSinceMs = Infinity;
    this.writer.run(log.commit(hasNews ? { clusterId, topics } : null, frames), onWritten, () => {
      onEnded(false);
      intake.onWriteFailed(payloads);
      this.#mayNeedCleaning = true;
      return false;
    });
    return Infinity;
  }

  /** Starts a read or a cleaning if one is due, and otherwise returns when one is. */
  pollReader(nowMs: number, mayRead: boolean): number {
    const { log, backlog, reader } = this;
    if (reader.isBusy) return Infinity;
    if (nowMs < reader.retryAtMs) return reader.retryAtMs;
    const isFull = this.intake.isBlocked || this.writer.problem !== null;
    const pauseMs = (isFull || log.bytes > log.capacityBytes) && this.#mayNeedCleaning ? 0 : CLEAN_EVERY_MS;
    // Only a look at a full disk shows that somebody else has freed space on it.
    const cleanAtMs = isFull || this.#mayNeedCleaning ? this.#cleanedAtMs + pauseMs : Infinity;
    const chosen =
      mayRead && (nowMs < cleanAtMs || this.#hasJustCleaned) ? backlog.loader.choose() : undefined;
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

  /** Tells the user of damage and of possible duplicates. */
  report(): void {
    const { log, backlog } = this;
    const { arena, threads, surroundings } = this.parts;
    arena.setGauge(Gauge.spoolBytes, log.bytes);
    for (const damage of log.damage.takeReports()) {
      const reason = damaged(this.settings.directory, damage);
      backlog.hasDamage = true;
      // What the damage has taken is known only later, so no flush that is under way may succeed.
      backlog.onSettled(0, 0, reason);
      arena.addToGauge(Gauge.damagedFrames, 1);
      surroundings.status.note(reason, 'error');
      threads.reports.reportCount(0, reason);
    }
    for (const [topic, records] of backlog.takeRepeats()) {
      const message = mayRepeat(topic, records);
      surroundings.status.log('warn', message);
      if (!this.#hasWarnedOfRepeats)
        threads.creator.post({ kind: 'warning', code: 'POSSIBLE_DUPLICATES', message });
      this.#hasWarnedOfRepeats = true;
    }
  }

  #noteFullness(capacityBytes: number): void {
    const { directory, maxBytes } = this.settings;
    if (!this.intake.isBlocked) this.#fullness = null;
    else if (!this.#fullness) {
      this.#fullness = spoolFull(directory, capacityBytes === maxBytes);
      this.parts.surroundings.status.note(this.#fullness, 'warn');
    }
  }
}
