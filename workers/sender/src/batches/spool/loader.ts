import { endOffsetOf, NoPartition, type Reading, type StoredBatch } from '@millrace/spool';
import { Heap } from '../../core/heap';
import { partitionsOf } from '../staged-partitions';
import type { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import { recordsOf, regroup } from './records';
import type { TopicBacklog } from './topic-backlog';

/** What is read at once may take the memory this far beyond its bound. */
const MAX_READING_BYTES = 2 * 1024 * 1024;
/** About what the objects of one loaded frame take. For a frame of one small record, that is most of its memory. */
const FRAME_OBJECT_BYTES = 320;
/** A stalled partition whose batches are not in memory is looked at this often. */
const RECHECK_STALLED_MS = 500;

/**
 * Decides for which partitions the log is read, within a bound on memory. Each partition has its own place in the
 * log, and one read serves all whose places it covers. Those furthest behind go first, so that they join the others.
 */
export class Loader {
  #heldBytes = 0;
  #loadedFrames = 0;
  /** The partitions that want records, by their places. Stalled ones take every other turn, in order of arrival. */
  readonly #flowing = new Heap<PartitionBacklog>();
  readonly #stalled = new Heap<PartitionBacklog>();
  #isTurnOfStalled = false;
  /** The partitions that hold memory and are not flowing. */
  readonly #evictable = new Set<PartitionBacklog>();
  /** While memory is full, the log is read for this one, until it has a whole batch. Half-read batches would free nothing. */
  #favoured: PartitionBacklog | undefined;

  constructor(
    private readonly parts: SpoolParts,
    private readonly memoryBytes: number,
  ) {}

  /** Counts a partition's memory, and queues it if it wants more. Returns when it must be reviewed again. */
  review(backlog: PartitionBacklog, partitionCount: number, nowMs: number): number {
    const { batches, heldBytes, turn } = backlog;
    const isFlowing = backlog.partition?.health === 'well';
    this.#recount(backlog);
    if (heldBytes > 0 && !isFlowing) this.#evictable.add(backlog);
    else this.#evictable.delete(backlog);
    const lacksOldest = batches.length === 0 || batches.some((each) => each.needsRecords && each.failure);
    const isLacking = batches.some(({ needsRecords }) => needsRecords);
    const readsAhead = isFlowing && this.#hasRoomFor(backlog, partitionCount);
    const wantsRecords = lacksOldest || (isLacking && this.#canSend(backlog)) || readsAhead;
    if (!wantsRecords || backlog.readOffset >= backlog.readLimit) turn.heap?.delete(turn);
    else if (isFlowing || batches.length === 0) this.#flowing.set(turn, backlog.readOffset);
    else this.#stalled.set(turn, 0);
    if (this.#favoured === backlog && !(turn.heap && isStarved(backlog))) this.#favoured = undefined;
    return isLacking && !wantsRecords && backlog.partition ? nowMs + RECHECK_STALLED_MS : Infinity;
  }

  /** The partition for which to read next, if any wants records and may have them. */
  choose(): PartitionBacklog | undefined {
    if (this.#flowing.size + this.#stalled.size === 0) return undefined;
    if (this.#heldBytes >= this.memoryBytes) this.#evictStalled();
    this.#isTurnOfStalled = !this.#isTurnOfStalled;
    const heaps = this.#isTurnOfStalled ? [this.#stalled, this.#flowing] : [this.#flowing, this.#stalled];
    if (this.#heldBytes < this.memoryBytes) return heaps[0].firstBy(Infinity) ?? heaps[1].firstBy(Infinity);
    if (this.#heldBytes >= 2 * this.memoryBytes + MAX_READING_BYTES) return undefined;
    this.#favoured ??= heaps.flatMap((heap) => heap.items()).find(isStarved);
    return this.#favoured;
  }

  /** Gives what was read for one partition to all that want it. */
  distribute(
    reading: Reading,
    chosen: PartitionBacklog,
    topicOf: (name: string) => TopicBacklog | undefined,
  ): void {
    const readers = this.#readersOf(reading, chosen);
    for (const batch of reading.batches) {
      const topic = topicOf(batch.topic);
      if (!topic) continue;
      const readerOf = (index: number): PartitionBacklog | undefined => {
        const backlog = topic.partitions.get(index);
        if (!backlog || !readers.has(backlog)) return undefined;
        return endOffsetOf(batch) > backlog.readOffset && batch.offset < backlog.readLimit
          ? backlog
          : undefined;
      };
      const range = topic.stagedRanges.find(
        (each) => each.fromOffset <= batch.offset && batch.offset < each.toOffset,
      );
      if (range && batch.partition === NoPartition.staged)
        divideStaged(batch, range.partitionCount, readerOf);
      else
        readerOf(batch.partition)?.load({
          ...recordsOf(batch),
          bytes: this.parts.buffers.copy(batch.records),
        });
    }
    for (const backlog of readers) backlog.onRead(reading.toOffset);
  }

  /** Objects count only against reading ahead, since a batch that is filled again needs all its frames at once. */
  #hasRoomFor({ heldBytes, loadedFrames }: PartitionBacklog, partitionCount: number): boolean {
    const ownBytes = heldBytes + FRAME_OBJECT_BYTES * loadedFrames;
    const allBytes = this.#heldBytes + FRAME_OBJECT_BYTES * this.#loadedFrames;
    return ownBytes < this.memoryBytes / partitionCount || 2 * allBytes < this.memoryBytes;
  }

  /**
   * While memory is full, a read also serves the partitions that have no batch: what they get can be sent as it
   * is. If each had to search the log alone, a slow broker would have it read once for every partition.
   */
  #readersOf({ fromOffset, toOffset }: Reading, chosen: PartitionBacklog): Set<PartitionBacklog> {
    const candidates = [chosen];
    const flowing = this.#flowing;
    const isFull = this.#heldBytes >= this.memoryBytes;
    chosen.turn.heap?.delete(chosen.turn);
    for (let next = flowing.firstBy(toOffset - 1); next; next = flowing.firstBy(toOffset - 1)) {
      flowing.delete(next.turn);
      candidates.push(next);
    }
    for (const backlog of candidates) backlog.onChanged();
    return new Set(
      candidates
        .filter((backlog) => !isFull || backlog === chosen || backlog.batches.length === 0)
        .filter(({ readOffset }) => readOffset >= fromOffset && readOffset < toOffset),
    );
  }

  /** The core dials a broker only for a batch that is in memory, so this does it for one that is not. */
  #canSend({ partition }: PartitionBacklog): boolean {
    if (!partition || partition.health === 'well') return partition !== null;
    const leader = this.parts.core.cluster.nodeOf(partition.leaderId);
    leader?.connect();
    return Boolean(leader?.connection && !leader.isSuspect && partition.backoff.isOver);
  }

  #evictStalled(): void {
    for (const backlog of this.#evictable) {
      const isNeeded = backlog.hasFailedBatch || backlog.batches.length === 0 || this.#canSend(backlog);
      if (isNeeded) continue;
      const heldBytes = backlog.heldBytes;
      backlog.evict();
      this.#evictable.delete(backlog);
      this.#recount(backlog);
      if (backlog.heldBytes < heldBytes) backlog.onChanged();
    }
  }

  #recount(backlog: PartitionBacklog): void {
    const { heldBytes, loadedFrames } = backlog;
    this.#heldBytes += heldBytes - backlog.countedBytes;
    this.#loadedFrames += loadedFrames - backlog.countedFrames;
    backlog.countedBytes = heldBytes;
    backlog.countedFrames = loadedFrames;
  }
}

const isStarved = ({ batches, partition }: PartitionBacklog): boolean =>
  batches.length === 0 ||
  (batches[partition?.queue.findIndex(({ isPassedOver }) => !isPassedOver) ?? 0] ?? batches[0])
    .needsRecords ||
  batches.some((each) => each.needsRecords && each.failure);

function divideStaged(
  batch: StoredBatch,
  partitionCount: number,
  readerOf: (index: number) => PartitionBacklog | undefined,
): void {
  const { records, stagedRuns, keylessChoice, offset } = batch;
  const partitions = partitionsOf(batch, records, stagedRuns, partitionCount, keylessChoice % partitionCount);
  const shares = regroup([recordsOf(batch)], (own) => {
    const index = partitions[own - offset];
    return readerOf(index < partitionCount ? index : NoPartition.invalid);
  });
  for (const [backlog, share] of shares) backlog.load(share);
}
