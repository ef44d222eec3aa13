import type { Failure } from '@millrace/contract';
import { decodeRecords } from '@millrace/protocol';
import { type Disk, refusedLineOf } from '@millrace/spool';
import { indexesOf } from '../../core/batch';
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
  /** Those that wait for handlers or for the file, oldest first. */
  readonly #offered = new Set<Offered>();
  readonly #offers = new Map<number, { refusal: Offered; indexes: number[] }>();
  readonly #awaitingRoom = new Set<TopicBacklog>();
  #lastOffer = 0;
  #heldBytes = 0;
  #endAtMs = Infinity;
  #isFileFull = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly disk: Disk,
  ) {
    this.writer = new DiskWorker(parts);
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

  get awaitsHandlers(): boolean {
    return this.#offers.size > 0;
  }

  /** Whether the topic has refused records that leave only as handlers finish. */
  holdsUp(topic: TopicBacklog | undefined): boolean {
    return this.awaitsHandlers && !!topic && (topic.refusedBytes > 0 || this.#awaitingRoom.has(topic));
  }

  /** Whether no handler is awaited, and nothing can be added to the file now. */
  get isSettled(): boolean {
    const isFileBlocked = this.writer.retryAtMs > this.parts.core.context.nowMs;
    return !this.writer.isBusy && [...this.#offered].every((each) => isFileBlocked && this.#isLeftOver(each));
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
        this.#awaitingRoom.add(topic);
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
    if (refusal.untaken.size === 0) this.#endOffers(refusal);
  }

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const { writer } = this;
    for (const topic of this.#awaitingRoom)
      if (this.hasRoomFor(topic) && this.#awaitingRoom.delete(topic))
        for (const each of topic.partitions.values()) if (each.refused.length > 0) each.onChanged();
    if (this.#offered.size === 0 || writer.isBusy) return Infinity;
    if (nowMs < writer.retryAtMs) return writer.retryAtMs;
    const offered = [...this.#offered];
    const refusals = offered
      .filter((each) => this.#isLeftOver(each))
      .slice(0, this.#isFileFull ? 1 : undefined);
    if (refusals.length === 0) return Math.min(offered[0].deadlineMs, this.#endAtMs);
    const lines = refusals.flatMap(linesOf).join('');
    writer.run(this.disk.keepRefused(lines, FILE_SHARE * this.parts.settings.maxBytes), (isKept) => {
      this.#isFileFull = !isKept;
      if (isKept) for (const refusal of refusals) this.#onFiled(refusal);
      else this.#onFileFull();
    });
    return Infinity;
  }

  /** Moved records take space twice, so a topic's next ones wait until those before are delivered. */
  chooseToMove(): Refusal[] {
    if (this.#toMove.size === 0) return [];
    const refusals = [...this.#toMove.values()];
    const ready = [...new Set(refusals.map(({ topic }) => topic))].filter(
      ({ hasDeliveredMoved }) => hasDeliveredMoved,
    );
    const chosen = refusals.filter(({ topic }) => ready.includes(topic));
    // A moved frame ends its old batch only if a progress names that, and a power cut can tear one in its own commit.
    return chosen.filter(({ backlog, payload }) => !backlog.isWritten(payload)).length > 0 ? [] : chosen;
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
    const indexes = indexesOf(plain);
    const placementOf = placementReader(plain.runs);
    const movable = new Set(isGone ? indexes.filter((index) => placementOf(index) < 0) : []);
    if (movable.size > 0 && movable.size < indexes.length) {
      const named = indexes.filter((index) => !movable.has(index));
      backlog.replaceRefused(payload, payload.divide([[...movable], named]));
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
    topic.tellRefused(payload, backlog.partition, (own) => {
      this.#offers.set(++this.#lastOffer, { refusal: offered, indexes: own });
      offered.unanswered.add(this.#lastOffer);
      return this.#lastOffer;
    });
    backlog.onChanged();
    return true;
  }

  /** Whether no handler is waited for any more. One may still finish late. */
  #isLeftOver({ unanswered, deadlineMs }: Offered): boolean {
    return unanswered.size === 0 || Math.min(deadlineMs, this.#endAtMs) <= this.parts.core.context.nowMs;
  }

  #endOffers(refusal: Offered): void {
    for (const offer of refusal.unanswered) this.#offers.delete(offer);
    if (this.#offered.delete(refusal)) this.release(refusal);
  }

  #onFiled(refusal: Offered): void {
    const { settings, warnings } = this.parts;
    const { topic, untaken, payload } = refusal;
    const { name } = topic.topic;
    const message = keptRefused(settings.directory, name, untaken.size, payload.failure as Failure);
    if (untaken.size > 0) warnings.warnOnce(`refused ${name}`, 'RECORDS_REFUSED', message);
    this.#endOffers(refusal);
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
