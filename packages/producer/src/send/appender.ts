import { toError } from '@millrace/contract';
import {
  type Accumulator,
  Append,
  blocksNeededBy,
  Memory,
  NO_TOPIC,
  NONE,
  Partitioning,
  type PendingRecord,
  Placement,
  partitionOfHash,
  State,
  type StickyPartitioner,
  type Writer,
} from '@millrace/shared-memory';
import { noSuchPartition, notInOpenTransaction, whyStopped } from './failures';
import { type TopicState, UNPARTITIONED, type WaitingSend } from './topic-state';

/** What keeps a record out of the arena for now. */
export enum WaitReason {
  earlierSends,
  room,
  stagingRoom,
  metadata,
  /** The record names a partition that may have been added since the last refresh. */
  unknownPartition,
}

/** Why a record must wait, in which of its topic's queues, and for room in which deque. */
export interface Wait {
  reason: WaitReason;
  queueKey: number;
  deque: number;
}

/** Chooses a record's deque, and appends it there. It never waits, and runs none of the user's code. */
export class Appender {
  /** Describes the record for which `append` last returned 0. */
  readonly wait: Wait = { reason: WaitReason.room, queueKey: 0, deque: NONE };
  /** Set while `onError` runs, so that it can send dead letters although the producer is closing. */
  admitsWhileClosing = false;
  readonly #accumulator: Accumulator;
  readonly #sticky: StickyPartitioner;

  constructor(private readonly writer: Writer) {
    this.#accumulator = writer.accumulator;
    this.#sticky = writer.sticky;
  }

  /**
   * Appends `record`, and under the same lock as many of the next `most - 1` as share its partition. Returns
   * how many that was, or 0 if it must wait. It throws, with nothing appended, if the record can never enter.
   */
  append(
    topic: TopicState,
    transaction: number,
    record: PendingRecord,
    most: number,
    waiting: WaitingSend | null,
  ): number {
    // If the last record passed `admit`, so does this one. The write says `stale` if anything has changed since.
    const deque = transaction === topic.admitted ? this.#dequeOf(topic, record) : NONE;
    const firstTry = deque === NONE ? Append.stale : this.#write(topic, deque, record, most, Memory.asItIs);
    return firstTry > 0 ? firstTry : this.#retry(topic, transaction, record, most, waiting, deque, firstTry);
  }

  /** Returns how many records were written, or the `Append` that says why none was. */
  #write(topic: TopicState, deque: number, record: PendingRecord, most: number, memory: Memory): number {
    const count = most === 1 && record.slices === null ? 1 : runLength(topic, record, most);
    const written = this.#accumulator.append(deque, topic.generation, record, count, memory);
    if (written > 0 && record.partition === Partitioning.sticky)
      topic.stickyBytes += written * record.bodyBytes;
    return written;
  }

  /** Deals with what stopped the last try, until the record is in or must wait. */
  #retry(
    topic: TopicState,
    transaction: number,
    record: PendingRecord,
    most: number,
    waiting: WaitingSend | null,
    lastDeque: number,
    lastTry: Append,
  ): number {
    let deque = lastDeque;
    let result: number = lastTry;
    while (result < 0) {
      if (result === Append.noRoom && !this.findsRoomElsewhere(topic, deque, record)) return 0;
      // A keyless record whose batch is full moves on to another partition.
      const movesOn = result === Append.needsBatch && isSticky(record) && this.#sticky.moveOn(topic);
      if (result === Append.stale || result === Append.noRoom || movesOn) {
        deque = this.admit(topic, transaction, record, waiting);
        if (deque === NONE) return 0;
        result = this.#write(topic, deque, record, most, Memory.asItIs);
      } else result = this.#write(topic, deque, record, 1, Memory.withMore);
    }
    return result;
  }

  /** Returns `NONE` if the record names a partition that this thread does not know. */
  #dequeOf(topic: TopicState, record: PendingRecord): number {
    const partition = this.partitionOf(topic, record);
    return partition >= 0 && partition < topic.deques.length ? topic.deques[partition] : NONE;
  }

  /** Call this only once the topic's metadata is known. */
  partitionOf(topic: TopicState, record: PendingRecord): number {
    const partition = namedPartition(record, topic.deques.length);
    return partition === Partitioning.sticky ? this.#sticky.partitionOf(topic) : partition;
  }

  /** Call this when a deque has no room. Returns whether a keyless record has moved to a better partition. */
  findsRoomElsewhere(topic: TopicState, deque: number, record: PendingRecord): boolean {
    if (isSticky(record) && this.#sticky.escape(topic, blocksNeededBy(record))) return true;
    if (record.placement !== Placement.decided) this.#mustWait(WaitReason.stagingRoom, UNPARTITIONED, deque);
    else this.#mustWait(WaitReason.room, this.#queueKeyOf(topic, record), deque);
    return false;
  }

  /**
   * Checks that the producer is open and that no earlier send would be overtaken. Returns the record's deque, or
   * `NONE` if it must wait. `waiting` is the record's own place in a queue, or null for a new record.
   */
  admit(topic: TopicState, transaction: number, record: PendingRecord, waiting: WaitingSend | null): number {
    this.checkOpen(topic, transaction, waiting?.isProbe === false);
    const { deques, queues } = topic;
    record.placement = Placement.decided;
    if (waiting === null && queues.has(UNPARTITIONED)) return this.#mustWait(WaitReason.earlierSends);
    if (record.partition === Partitioning.deferred) return this.#mustWait(WaitReason.metadata);
    if (deques.length === 0) {
      // Sends that wait for a partition of a topic that has since been released must not be overtaken.
      if (topic.index === NO_TOPIC || queues.size > (queues.has(UNPARTITIONED) ? 1 : 0))
        return this.#mustWait(WaitReason.metadata, waiting?.queue?.key);
      const byKey = record.useCrc32 ? Placement.crc32 : Placement.murmur2;
      record.placement = record.partition >= 0 ? record.partition : byKey;
      return topic.stagingDeque;
    }
    if (waiting === null && queues.size === 0 && topic.state === State.running) topic.admitted = transaction;
    for (;;) {
      const partition = this.partitionOf(topic, record);
      if (partition >= deques.length) {
        if (waiting && waiting.refreshesSeen < topic.refreshes)
          throw toError(noSuchPartition(topic, partition));
        return this.#mustWait(WaitReason.unknownPartition, partition);
      }
      const queue = queues.get(partition);
      if (queue === undefined || queue === waiting?.queue) return deques[partition];
      if (!isSticky(record) || !this.#sticky.escape(topic, blocksNeededBy(record))) {
        return this.#mustWait(WaitReason.earlierSends, this.#queueKeyOf(topic, record));
      }
    }
  }

  /** Throws if the producer or the transaction takes no more. Sends that already wait outlast the call that ends it. */
  checkOpen(topic: TopicState, transaction: number, hasWaited: boolean): void {
    topic.sync();
    if (topic.state > (hasWaited || this.admitsWhileClosing ? State.closing : State.running))
      throw toError(whyStopped(this.writer.arena));
    const isEnding = transaction > 0 && transaction === topic.endingTransaction && !hasWaited;
    if (transaction !== topic.openTransaction || isEnding) throw toError(notInOpenTransaction(transaction));
  }

  /** A keyless record waits without a partition, and goes to whichever first has room. Any other is fixed to its partition here. */
  #queueKeyOf(topic: TopicState, record: PendingRecord): number {
    if (record.partition === Partitioning.sticky) return UNPARTITIONED;
    record.partition = this.partitionOf(topic, record);
    return record.partition;
  }

  /** Notes in `wait` why the record must wait, and returns `NONE`. */
  #mustWait(reason: WaitReason, queueKey = UNPARTITIONED, deque = NONE): number {
    this.wait.reason = reason;
    this.wait.queueKey = queueKey;
    this.wait.deque = deque;
    return NONE;
  }
}

const isSticky = (record: PendingRecord): boolean =>
  record.partition === Partitioning.sticky && record.placement === Placement.decided;

/** Counts the records, from `first` on, that go to the same partition. Staged records go one at a time. */
function runLength({ deques }: TopicState, first: PendingRecord, most: number): number {
  if (first.placement !== Placement.decided) return 1;
  if (first.slices !== null) return first.slices.count;
  let count = 1;
  for (let next = first.next; count < most && next !== null; next = next.next, count++) {
    // Comparing first spares records of one key a division each.
    const isAlike = next.partition === first.partition && next.keyHash === first.keyHash;
    if (!isAlike && namedPartition(next, deques.length) !== namedPartition(first, deques.length)) break;
  }
  return count;
}

/** The partition that a record names or that its key decides. A keyless record gives `Partitioning.sticky`. */
function namedPartition({ partition, keyHash }: PendingRecord, partitionCount: number): number {
  return partition === Partitioning.byHash ? partitionOfHash(keyHash, partitionCount) : partition;
}
