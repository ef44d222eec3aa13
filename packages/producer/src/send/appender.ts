import { toError } from '@millrace/contract';
import {
  Append,
  blocksNeededBy,
  endsLinger,
  Memory,
  NO_TOPIC,
  NONE,
  Partitioning,
  type PendingRecord,
  Placement,
  partitionOfHash,
  State,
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

export type Appender = ReturnType<typeof createAppender>;

/**
 * Chooses a record's deque, and appends it there. It never waits, and runs none of the user's code. It is a closure
 * because V8 compiles captured values as constants.
 */
export function createAppender(writer: Writer, lingersAdaptively: boolean) {
  const { accumulator, awaitedDeques, sticky } = writer;
  /** Describes the record for which `append` last returned 0. */
  const wait: Wait = { reason: WaitReason.room, queueKey: 0, deque: NONE };
  const appender = {
    append,
    admit,
    checkOpen,
    findsRoomElsewhere,
    partitionOf,
    wait,
    /** How many calls of `onError` are under way that may send dead letters although the producer is closing. */
    deadLetterSenders: 0,
  };

  /**
   * Appends `record`, and under the same lock as many of the next `most - 1` as share its partition. Returns
   * how many that was, or 0 if it must wait. It throws, with nothing appended, if the record can never enter.
   */
  function append(
    topic: TopicState,
    transaction: number,
    record: PendingRecord,
    most: number,
    waiting: WaitingSend | null,
  ): number {
    // If the last record passed `admit`, so does this one. The write says `stale` if anything has changed since.
    const deque = transaction === topic.admitted ? dequeOf(topic, record) : NONE;
    const firstTry = deque === NONE ? Append.stale : write(topic, deque, record, most, Memory.asItIs);
    return firstTry > 0 ? firstTry : retry(topic, transaction, record, most, waiting, deque, firstTry);
  }

  /** Returns how many records were written, or the `Append` that says why none was. */
  function write(
    topic: TopicState,
    deque: number,
    record: PendingRecord,
    most: number,
    memory: Memory,
  ): number {
    const count = most === 1 && record.slices === null ? 1 : runLength(topic, record, most);
    if (record.ticket !== 0 && endsLinger(record.ticket, lingersAdaptively)) awaitedDeques.note(deque);
    const written = accumulator.append(deque, topic.generation, record, count, memory);
    if (written > 0 && record.partition === Partitioning.sticky)
      topic.stickyBytes += written * record.bodyBytes;
    return written;
  }

  /** Deals with what stopped the last try, until the record is in or must wait. */
  function retry(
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
      if (result === Append.noRoom && !findsRoomElsewhere(topic, deque, record)) return 0;
      // A keyless record whose batch is full moves on to another partition.
      const movesOn = result === Append.needsBatch && isSticky(topic, record) && sticky.moveOn(topic);
      if (result === Append.stale || result === Append.noRoom || movesOn) {
        deque = admit(topic, transaction, record, waiting);
        if (deque === NONE) return 0;
        result = write(topic, deque, record, most, Memory.asItIs);
      } else result = write(topic, deque, record, 1, Memory.withMore);
    }
    return result;
  }

  /** Returns `NONE` if the record names a partition that this thread does not know. */
  function dequeOf(topic: TopicState, record: PendingRecord): number {
    const partition = partitionOf(topic, record);
    return partition >= 0 && partition < topic.deques.length ? topic.deques[partition] : NONE;
  }

  /** Call this only once the topic's metadata is known. */
  function partitionOf(topic: TopicState, record: PendingRecord): number {
    const partition = namedPartition(record, topic.deques.length);
    return partition === Partitioning.sticky ? sticky.partitionOf(topic) : partition;
  }

  /** Call this when a deque has no room. Returns whether a keyless record has moved to a better partition. */
  function findsRoomElsewhere(topic: TopicState, deque: number, record: PendingRecord): boolean {
    if (isSticky(topic, record) && sticky.escape(topic, blocksNeededBy(record))) return true;
    if (isStaged(topic)) mustWait(WaitReason.stagingRoom, UNPARTITIONED, deque);
    else mustWait(WaitReason.room, queueKeyOf(topic, record), deque);
    return false;
  }

  /**
   * Checks that the producer is open and that no earlier send would be overtaken. Returns the record's deque, or
   * `NONE` if it must wait. `waiting` is the record's own place in a queue, or null for a new record.
   */
  function admit(
    topic: TopicState,
    transaction: number,
    record: PendingRecord,
    waiting: WaitingSend | null,
  ): number {
    checkOpen(topic, transaction, waiting?.call.onReady === null);
    const { deques, queues } = topic;
    if (record.placement < 0) record.placement = Placement.decided;
    if (waiting === null && queues.has(UNPARTITIONED)) return mustWait(WaitReason.earlierSends);
    if (record.partition === Partitioning.deferred) return mustWait(WaitReason.metadata);
    if (deques.length === 0) {
      // Sends that wait for a partition of a topic that has since been released must not be overtaken.
      if (topic.index === NO_TOPIC || queues.size > (queues.has(UNPARTITIONED) ? 1 : 0))
        return mustWait(WaitReason.metadata, waiting?.queue?.key);
      const byKey = record.useCrc32 ? Placement.crc32 : Placement.murmur2;
      record.placement = record.partition >= 0 ? record.partition : byKey;
      return topic.stagingDeque;
    }
    if (waiting === null && queues.size === 0 && topic.state === State.running) topic.admitted = transaction;
    for (;;) {
      const partition = partitionOf(topic, record);
      if (partition >= deques.length) {
        if (waiting && waiting.refreshesSeen < topic.refreshes)
          throw toError(noSuchPartition(topic, partition));
        return mustWait(WaitReason.unknownPartition, partition);
      }
      const queue = queues.get(partition);
      if (queue === undefined || queue === waiting?.queue) return deques[partition];
      if (!isSticky(topic, record) || !sticky.escape(topic, blocksNeededBy(record))) {
        return mustWait(WaitReason.earlierSends, queueKeyOf(topic, record));
      }
    }
  }

  /** Throws if the producer or the transaction takes no more. Sends that already wait outlast the call that ends it. */
  function checkOpen(topic: TopicState, transaction: number, hasWaited: boolean): void {
    topic.sync();
    if (topic.state > (hasWaited || appender.deadLetterSenders > 0 ? State.closing : State.running))
      throw toError(whyStopped(writer.arena));
    const isEnding = transaction > 0 && transaction === topic.endingTransaction && !hasWaited;
    if (transaction !== topic.openTransaction || isEnding) throw toError(notInOpenTransaction(transaction));
  }

  /** A keyless record waits without a partition, and goes to whichever first has room. Any other is fixed to its partition here. */
  function queueKeyOf(topic: TopicState, record: PendingRecord): number {
    if (record.partition === Partitioning.sticky) return UNPARTITIONED;
    record.partition = partitionOf(topic, record);
    return record.partition;
  }

  /** Notes in `wait` why the record must wait, and returns `NONE`. */
  function mustWait(reason: WaitReason, queueKey = UNPARTITIONED, deque = NONE): number {
    wait.reason = reason;
    wait.queueKey = queueKey;
    wait.deque = deque;
    return NONE;
  }

  return appender;
}

const isStaged = (topic: TopicState): boolean => topic.deques.length === 0;

const isSticky = (topic: TopicState, record: PendingRecord): boolean =>
  record.partition === Partitioning.sticky && !isStaged(topic);

/** Counts the records, from `first` on, that go to the same partition. Staged records go one at a time. */
function runLength({ deques }: TopicState, first: PendingRecord, most: number): number {
  if (deques.length === 0) return 1;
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
