/**
 * The arena's layout. An enum is a struct of Int32 words, and its `size` is its stride. A Float64
 * field takes two words and starts at an even one. Structs are addressed by their first word.
 */

/** Threads that share a producer must agree on this. Raise it with any change to this file. */
export const LAYOUT_VERSION = 9;

/** Each partition with a record holds a block, so blocks are small enough for tens of thousands of partitions. */
export const BLOCK_BYTES = 512;
export const MAX_EXTENT_BLOCKS = 1024;
export const MAX_THREADS = 1024;
export const MAX_TOPICS = 16_384;
export const MAX_PARTITIONS = 131_072;
export const QUOTA_COUNT = 128;
export const TOPIC_ERROR_BYTES = 512;
export const LATENCY_SAMPLES = 1024;
export const METADATA_HALF_BYTES = 8 * 1024 * 1024;

/** The null address. */
export const NONE = 0;
/** Writers' lock tags are their slots, 1 to `MAX_THREADS`. */
export const SENDER_TAG = 0xffff;

export enum State {
  running,
  /** New records are refused; sends that were already waiting may still enter. */
  closing,
  /** Nothing enters. */
  sealed,
  closed,
  failed,
}

/** Stands at word 0. Groups that different threads write are 128 bytes apart. */
export enum Control {
  /** Raised after any change to `state`, `openTransaction` or the topic table. Appends check it under their lock. */
  generation,
  state,
  /** The number of the open transaction, or 0. The sender writes it. */
  openTransaction,
  /** The last transaction in which a record failed on its own thread. Any thread writes it. */
  abortOnlyTransaction,
  /** Non-zero while the sender keeps changing it: see `Clock`. */
  clockTick,
  blockCount,
  /** The last transaction whose commit or abort has been called. The thread that began it writes it. */
  endingTransaction,
  /** See `WakeUpListener`. */
  wakeUp = 32,
  clockWanted,
  /** A writer was refused memory since the sender last looked. */
  starved,
  /** A writer has found the topic table nearly full since the sender last looked. */
  topicsCrowded,
  /** The sender raises it before it looks through all deques for records. */
  sweeps,
  poolLock = 64,
  /** Changed atomically, under the pool lock or by the sender. Recounted when that lock is inherited. */
  freeBlocks,
  /** Free blocks that are promised to waiters. The sender writes it. */
  reservedBlocks,
  /** The block at which the search for free ones begins. It is only a hint, so any thread may change it. */
  searchFrom,
  topicLock = 96,
  /** The places in the topic table that have ever been used. The topic lock guards it. */
  topicCount,
  /** The deques that have ever been given to partitions. The sender writes it. */
  partitionCount,
  /** Raised before the sender reuses half of the metadata table. */
  metadataEpoch,
  size = 128,
}

/** Float64 figures that the sender writes and any thread reads. */
export enum Gauge {
  delivered,
  failed,
  unknown,
  /** Detached and not yet settled. */
  heldRecords,
  /** Raised before a batch leaves its deque and lowered once the sender holds none. */
  busy,
  oldestAtMs,
  batches,
  batchBytes,
  retries,
  recoveredLocks,
  threads,
  highestSlot,
  waiters,
  /** Adding this to a time on the sender's clock gives milliseconds since 1970. */
  clockOffsetMs,
  /** This is 0 without a spool. The creating thread sets it. */
  spoolMaxBytes,
  /** Records in the spool that have no outcome yet. They are not among `heldRecords`. */
  spooledRecords,
  spoolBytes,
  damagedFrames,
  possibleDuplicates,
  size = 32,
}

/** One attached thread. It writes its own, unless stated. */
export enum Slot {
  /** Raised by the sender after each message, so that a blocked thread can wait for one. */
  signal,
  /** Outcomes posted to the thread, modulo 2^32. The sender writes it. */
  outcomesPosted,
  hasOnError,
  waitingSends,
  /** The transaction that the thread has joined, or 0. */
  joinedTransaction,
  /** Set when an exception left an append half done. The sender clears it after the repair. */
  interrupted,
  /** Float64, like the next four. They carry on when the slot is reused. */
  acquisitions = 6,
  contended = 8,
  waitMs = 10,
  /** Records turned away at the call, and sends that failed while they waited, after their calls had returned. */
  refused = 12,
  failedSends = 14,
  /** The serial of the last report that the thread has taken or the sender has recalled, modulo 2^32. */
  lastReport = 16,
  /** The calls of `onError` whose promises have not settled, and which may yet send dead letters. */
  runningHandlers,
  /** Float64: `failedSends`, plus the waiting sends whose calls have returned. A failure leaves it as it is. */
  unplacedSends = 18,
  /** Blocks promised to the thread, for each quota. The sender sets one, and either side clears it. */
  grants = 32,
  size = grants + QUOTA_COUNT,
}

/** The part of the buffer that one broker's records may fill. It is unrelated to the quotas that brokers enforce. */
export enum Quota {
  /** Kept like `Control.freeBlocks`. */
  usedBlocks,
  /** Threads are queued for this quota, so newcomers are refused. The sender writes it. */
  queued,
  size,
}

export enum QuotaId {
  /** Partitions with no leader, or whose batches are being retried. */
  troubled,
  /** The staged records of topics that the cluster says are missing. */
  missing,
  /** The first of the quotas among which other topics' staged records are spread. */
  staging,
  /** It never grows. The sender puts a deque here whose topic has used its share of the spool. */
  closed = staging + 16,
  firstBroker,
}

/** One partition's batches, or a topic's staged ones. Guarded by `lock`, unless stated. */
export enum Deque {
  lock,
  head,
  tail,
  /** The `Batch.tag` of the tail while it takes records, else 0. */
  openTag,
  /** The tail's last extent, the byte at which its next record goes, and where its marks begin. */
  extent,
  cursor,
  limit,
  /** The writer of the tail's last record, or 0 if the next one needs a mark anyway. */
  lastWriter,
  /** The `Mark.placement` of the tail's last record. */
  lastPlacement,
  /** Records in the batches before the tail. Also read without the lock, as a hint. */
  sealedRecords,
  /** How large the last batch grew, so that the next starts with an extent to match. */
  lastBytes,
  /** The batches that an unlocking writer gave up on request. The sender's once the request bit is clear. */
  handedOver,
  /** Set without the lock, at the end of a turn that appended an awaited record. The sender clears it. */
  awaited,
  /** Records on their way to `Gauge.heldRecords`. It rises before they leave the deque, and falls once they are there. */
  leavingRecords,
  /** The sender writes these at any time. The count of unsettled batches and the two flags steer keyless records. */
  quota = 16,
  backlog,
  stalled,
  /** Set if its leader is outside the producer's rack, and another partition's is inside. */
  inOtherRack,
  /** Float64: the log start offset in the latest acknowledgement, plus one, so that 0 says that there is none. */
  logStart,
  /** Float64: when its oldest record without an outcome was accepted, on the sender's clock. 0 or Infinity if none. */
  oldestAtMs = 22,
  size = 32,
}

/** A run of adjacent blocks. Each block has an entry; only that of a run's first block is in use. */
export enum Extent {
  /** `Owner.free`, `Owner.batch`, or the slot of the writer that has not yet committed it. */
  owner,
  blocks,
  next,
  quota,
  /** The byte at which its records end, once it has a successor. */
  end,
  /** The byte at which its marks begin. They grow down from its last byte. */
  marks,
  size = 16,
}

export enum Owner {
  free = 0,
  batch = -1,
}

/**
 * A batch shares the entry of its first extent. Guarded by its deque's lock until detached. What each append
 * needs is in the first 48 bytes: those are one cache line, though the arena begins 16 bytes into one.
 */
export enum Batch {
  /** The commit store of every record but the first: this many bytes are whole records. */
  bytes = 6,
  count,
  /** Float64, both. */
  baseTimestamp = 8,
  maxTimestamp = 10,
  /** Linking a batch here, or at `Deque.head`, commits its first record. */
  next = 12,
  /** Its codec's number plus one. */
  tag,
}

/** Says who wrote a record, and with it all records up to the next mark. Marks are never sent. */
export enum Mark {
  record,
  writer,
  /** See `TicketKind`. */
  ticket,
  /** The first record's place in the call that has the ticket. Those of the later records follow it. */
  index,
  /** The partition that the caller or its partitioner named, or else a `Placement`. */
  placement,
  size,
}

export enum Placement {
  /** The record is not staged. Its key or its thread chose its partition. */
  decided = -3,
  /** The record is staged, and the sender chooses its partition by this hash of its key. */
  murmur2,
  crc32,
}

/** One place in the topic table. Only the sender writes these fields. */
export enum TopicField {
  /** Raised when the topic is released, so that threads can tell that the place is no longer its own. */
  serial,
  /** Odd while the last error is being written. */
  errorVersion,
  errorBytes,
  /** Float64, like all that follow. */
  errorAtMs = 4,
  heldRecords = 6,
  heldBytes = 8,
  delivered = 10,
  failed = 12,
  unknown = 14,
  size = 16,
}

/** A text that the sender publishes in the metadata table: a topic's partitions, or its own status. */
export enum MetadataEntry {
  address,
  version,
  size,
}

const NAME_WORDS = 64;
/** Deque `i` is the staging deque of topic `i`. Partitions' deques follow. */
export const DEQUE_COUNT = MAX_TOPICS + MAX_PARTITIONS;

/** The first word of each area. Pages that nothing has touched cost no memory. */
export enum Area {
  gauges = Control.size,
  latencies = gauges + 2 * Gauge.size,
  quotas = latencies + 2 * LATENCY_SAMPLES,
  slots = quotas + QUOTA_COUNT * Quota.size,
  /** A bit for each deque that a writer has announced to the sender. */
  readyDeques = slots + (MAX_THREADS + 1) * Slot.size,
  /** One for each topic, and one for the sender's status. */
  metadataEntries = readyDeques + DEQUE_COUNT / 32,
  names = metadataEntries + (MAX_TOPICS + 16) * MetadataEntry.size,
  /** The hash of each name, or 0 for a free place. Storing it commits a registration. The topic lock guards it. */
  topicHashes = names + MAX_TOPICS * NAME_WORDS,
  topics = topicHashes + MAX_TOPICS,
  topicErrors = topics + MAX_TOPICS * TopicField.size,
  deques = topicErrors + (MAX_TOPICS * TOPIC_ERROR_BYTES) / 4,
  metadata = deques + DEQUE_COUNT * Deque.size,
  /** Then come the free map and the blocks, whose sizes depend on the buffer's. */
  extents = metadata + (2 * METADATA_HALF_BYTES) / 4,
}

export const slotAt = (slot: number): number => Area.slots + slot * Slot.size;
export const quotaAt = (quota: number): number => Area.quotas + quota * Quota.size;
export const stagingQuotaOf = (topic: number): number =>
  QuotaId.staging + (topic % (QuotaId.closed - QuotaId.staging));
export const dequeAt = (index: number): number => Area.deques + index * Deque.size;
export const dequeIndexOf = (deque: number): number => (deque - Area.deques) / Deque.size;
export const topicAt = (topic: number): number => Area.topics + topic * TopicField.size;
export const topicErrorByteAt = (topic: number): number => Area.topicErrors * 4 + topic * TOPIC_ERROR_BYTES;
export const nameByteAt = (topic: number): number => (Area.names + topic * NAME_WORDS) * 4;
export const blocksFor = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES);
