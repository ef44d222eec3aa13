import type { Failure } from '@millrace/contract';
import { decodeRecords } from '@millrace/protocol';
import { type Disk, refusedLineOf } from '@millrace/spool';
import { placementReader } from '../placement';
import { DiskWorker } from './disk-worker';
import type { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import { keptRefused, refusedFileFull } from './problems';
import type { Records } from './records';
import type { SpooledPayload } from './spooled-payload';
import type { TopicBacklog } from './topic-backlog';

/** A handler that has not finished in this time, or whose thread is idle or dead, has not taken its records. */
const PATIENCE_MS = 30_000;
/** `refused.jsonl` takes no more once it has this share of the spool's `maxBytes`. */
const FILE_SHARE = 1 / 4;
const RECHECK_FULL_FILE_MS = 1000;

/** A refusal's objects take about a kilobyte. */
const heldBytesOf = ({ plainBytes }: Records): number => plainBytes + 1024;

/** A refused batch whose records are being handed over. */
export interface Refusal {
  readonly topic: TopicBacklog;
  readonly backlog: PartitionBacklog;
  readonly payload: SpooledPayload;
  readonly plain: Records;
}

interface Offered extends Refusal {
  readonly deadlineMs: number;
  /** The indexes of the records that nobody has taken, and the numbers of the offers that have no answer. */
  readonly untaken: Set<number>;
  readonly unanswered: Set<number>;
}

/**
 * Lets a batch that Kafka will never take leave the spool: once the program's own handlers have finished with its
 * records, or else once they are in `refused.jsonl`. Records of a partition that is gone are set aside to be moved.
 */
export class Refusals {
  readonly writer: DiskWorker;
  /** These go into the log again, as staged records. */
  readonly #toMove = new Map<SpooledPayload, Refusal>();
  /** Oldest first. */
  readonly #offered = new Set<Offered>();
  readonly #offers = new Map<number, { refusal: Offered; indexes: number[] }>();
  #toFile: Offered[] = [];
  readonly #awaitingRoom = new Map<TopicBacklog, Set<PartitionBacklog>>();
  #lastOffer = 0;
  #heldBytes = 0;
  #endAtMs = Infinity;
  #isFileFull = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly disk: Disk,
  ) {
    this.writer = new DiskWorker(parts.surroundings, parts.settings.directory);
  }

  /**
   * Beyond this, refused records stay on disk, so that every report keeps its records. Half of the room is for topics
   * that hold none of it, so that one whose records cannot be filed does not stop the others.
   */
  hasRoomFor({ refusedBytes }: TopicBacklog): boolean {
    const { threads, settings } = this.parts;
    const maxBytes = settings.memoryBytes / (refusedBytes > 0 ? 2 : 1);
    return this.#heldBytes < maxBytes && threads.reports.hasRoomFor(threads.readerOfSpooled);
  }

  /** Whether no handler is awaited, and nothing can be added to the file now. */
  get isSettled(): boolean {
    const mayFile = this.#toFile.length > 0 && this.writer.retryAtMs <= this.parts.core.context.nowMs;
    return this.#offered.size === 0 && !this.writer.isBusy && !mayFile;
  }

  /** The producer is closing, so handlers get only until this time. */
  endBy(atMs: number): void {
    this.#endAtMs = Math.min(this.#endAtMs, atMs);
  }

  /** Hands over the partition's refused batches, in order, as far as their records are in memory. */
  review(topic: TopicBacklog, backlog: PartitionBacklog): void {
    for (const payload of [...backlog.refused]) {
      if (payload.recordCount === 0) backlog.replaceRefused(payload, []);
      else if (payload.isHandedOver) continue;
      else if (!this.hasRoomFor(topic)) {
        this.#awaitingRoom.set(
          topic,
          (this.#awaitingRoom.get(topic) ?? new Set<PartitionBacklog>()).add(backlog),
        );
        return;
      } else if (!payload.records || !this.#handOver({ topic, backlog, payload, plain: payload.records }))
        return;
    }
  }

  onHandled(offer: number, isTaken: boolean): void {
    const { refusal, indexes = [] } = this.#offers.get(offer) ?? {};
    if (!refusal) return;
    this.#offers.delete(offer);
    refusal.unanswered.delete(offer);
    if (isTaken) for (const index of indexes) refusal.untaken.delete(index);
    if (refusal.unanswered.size === 0 && this.#offered.has(refusal)) this.#endOffers(refusal);
  }

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const { writer } = this;
    let nextMs = Infinity;
    for (const refusal of this.#offered) {
      const deadlineMs = Math.min(refusal.deadlineMs, this.#endAtMs);
      if (deadlineMs <= nowMs) this.#endOffers(refusal);
      else {
        nextMs = deadlineMs;
        break;
      }
    }
    for (const [topic, backlogs] of this.#awaitingRoom)
      if (this.hasRoomFor(topic) && this.#awaitingRoom.delete(topic))
        for (const each of backlogs) each.onChanged();
    if (this.#toFile.length === 0 || writer.isBusy) return nextMs;
    if (nowMs < writer.retryAtMs) return Math.min(nextMs, writer.retryAtMs);
    // A handler may have finished late, while the file was full.
    for (const refusal of this.#toFile) if (refusal.untaken.size === 0) this.release(refusal);
    this.#toFile = this.#toFile.filter(({ untaken }) => untaken.size > 0);
    if (this.#toFile.length === 0) return nextMs;
    const refusals = this.#toFile.slice(0, this.#isFileFull ? 1 : undefined);
    const lines = refusals.flatMap(linesOf).join('');
    writer.run(this.disk.keepRefused(lines, FILE_SHARE * this.parts.settings.maxBytes), (isKept) => {
      this.#isFileFull = !isKept;
      if (isKept) this.#onFiled(this.#toFile.splice(0, refusals.length));
      else this.#onFileFull();
    });
    return nextMs;
  }

  /** Moved records take space twice, so a topic's next ones wait until those before are delivered. */
  chooseToMove(): Refusal[] {
    if (this.#toMove.size === 0) return [];
    const refusals = [...this.#toMove.values()];
    const ready = [...new Set(refusals.map(({ topic }) => topic))].filter(
      ({ hasDeliveredMoved }) => hasDeliveredMoved,
    );
    return refusals.filter(({ topic }) => ready.includes(topic));
  }

  /** The batch is no longer part of its partition. */
  release({ topic, backlog, payload, plain }: Refusal): void {
    this.#toMove.delete(payload);
    this.#heldBytes -= heldBytesOf(plain);
    topic.refusedBytes -= heldBytesOf(plain);
    topic.remove(plain, payload.isHandedOver);
    backlog.replaceRefused(payload, []);
  }

  /** Returns whether the next batch may follow. */
  #handOver(refusal: Refusal): boolean {
    const { topic, backlog, payload, plain } = refusal;
    if (this.#toMove.has(payload)) return true;
    if (plain.isCompressed) {
      payload.records = null;
      payload.fill([plain]);
      return false;
    }
    const isGone = payload.failure?.code === 'INVALID_PARTITION' && backlog.partition.index >= 0;
    const indexes = Array.from({ length: plain.recordCount }, (_, index) => index);
    const placementOf = placementReader(plain.runs);
    const movable = new Set(isGone ? indexes.filter((index) => placementOf(index) < 0) : []);
    if (movable.size > 0 && movable.size < indexes.length) {
      backlog.replaceRefused(
        payload,
        payload.divide([[...movable], indexes.filter((index) => !movable.has(index))]),
      );
      return false;
    }
    this.#heldBytes += heldBytesOf(plain);
    topic.refusedBytes += heldBytesOf(plain);
    if (movable.size > 0) {
      this.#toMove.set(payload, refusal);
      return true;
    }
    const deadlineMs = this.parts.surroundings.nowMs() + PATIENCE_MS;
    const offered = { ...refusal, deadlineMs, untaken: new Set(indexes), unanswered: new Set<number>() };
    payload.isHandedOver = true;
    this.#offered.add(offered);
    topic.tellRefused(backlog, payload, plain, (own) => {
      this.#offers.set(++this.#lastOffer, { refusal: offered, indexes: own });
      offered.unanswered.add(this.#lastOffer);
      return this.#lastOffer;
    });
    if (offered.unanswered.size === 0) this.#endOffers(offered);
    backlog.onChanged();
    return true;
  }

  #endOffers(refusal: Offered): void {
    this.#offered.delete(refusal);
    if (refusal.untaken.size === 0) this.release(refusal);
    else this.#toFile.push(refusal);
  }

  #onFiled(refusals: Offered[]): void {
    for (const refusal of refusals) {
      const { topic, untaken, unanswered, payload } = refusal;
      for (const offer of unanswered) this.#offers.delete(offer);
      const message = keptRefused(
        this.parts.settings.directory,
        topic.topic.name,
        untaken.size,
        payload.failure as Failure,
      );
      this.parts.warnings.warnOnce(`refused ${topic.topic.name}`, 'RECORDS_REFUSED', message);
      this.release(refusal);
    }
  }

  #onFileFull(): void {
    const { surroundings, settings, warnings } = this.parts;
    const problem = refusedFileFull(settings.directory);
    this.writer.retryAtMs = surroundings.nowMs() + RECHECK_FULL_FILE_MS;
    surroundings.status.note(problem, 'warn');
    warnings.warnOnce('refused file full', problem.code, problem.message);
  }
}

function linesOf({ topic, backlog, payload, plain, untaken }: Offered): string[] {
  const { code, kafkaError, message, written } = payload.failure as Failure;
  const { index: partition } = backlog.partition;
  const placementOf = placementReader(plain.runs);
  return decodeRecords(plain.bytes).flatMap(({ key, value, headers, timestampDelta }, index) => {
    const placement = placementOf(index);
    const record = {
      topic: topic.topic.name,
      partition: placement >= 0 ? placement : partition < 0 ? null : partition,
      isPartitionNamed: placement >= 0,
      timestamp: plain.baseTimestamp + timestampDelta,
      key,
      value,
      headers,
    };
    return untaken.has(index) ? [refusedLineOf(record, { code, kafkaError, message, written })] : [];
  });
}
