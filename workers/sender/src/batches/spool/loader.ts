import type { PartitionBacklog } from './partition-backlog';

/** What is read at once may take the memory this far beyond its bound. */
const MAX_READING_BYTES = 2 * 1024 * 1024;
/** A partition that cannot use its records now is looked at this often. */
const RECHECK_MS = 500;

/**
 * `starved`: it has nothing to send. `probing`: the same, but it is stalled, so its batch will probably be refused.
 * `flowing`: it reads ahead within its share. `served`: it is stalled, and has its batch. `paused`: it cannot use
 * records now, so it may lose those that it has.
 */
type Need = 'starved' | 'probing' | 'flowing' | 'served' | 'paused';

interface Reader {
  readonly backlog: PartitionBacklog;
  need: Need;
  /** Whether a batch that it has formed lacks its records, so that part of them is of no use. */
  isRefilling: boolean;
  heldBytes: number;
  /** The number of the last read that served it. */
  lastRead: number;
}

/**
 * Decides for which partitions the log is read, within a bound on memory. Each partition has its own place in the
 * log, and one read serves all whose places it covers. Every other read goes to the one furthest behind, so that
 * it joins the others. The rest go round, so that no backlog holds up a partition that is further on.
 */
export class Loader {
  /** When the paused partitions are next reviewed. */
  recheckAtMs = Infinity;
  /** The partitions that hold memory or have records to read. */
  readonly #readers = new Map<PartitionBacklog, Reader>();
  #heldBytes = 0;
  #reads = 0;
  /** While memory is full, the log is read for this one until it has a whole batch. Parts of batches free nothing. */
  #favoured: Reader | undefined;
  #mayHaveChoice = false;

  constructor(private readonly memoryBytes: number) {}

  /** `takesRefused` says whether a refused batch could be handed over now. */
  review(backlog: PartitionBacklog, takesRefused: boolean, nowMs: number): void {
    const reader = this.#readers.get(backlog) ?? {
      backlog,
      need: 'paused',
      isRefilling: false,
      heldBytes: 0,
      lastRead: 0,
    };
    this.#recount(reader);
    reader.need = nowMs < backlog.mayReadAtMs ? 'paused' : needOf(backlog, takesRefused);
    reader.isRefilling = backlog.batches.some(({ needsRecords }) => needsRecords);
    if (reader.heldBytes > 0 || hasUnread(backlog)) this.#readers.set(backlog, reader);
    else this.#readers.delete(backlog);
    if (this.#favoured === reader && !isUrgent(reader)) this.#favoured = undefined;
    if (reader.need === 'served' || (reader.need === 'paused' && reader.isRefilling))
      this.recheckAtMs = Math.min(this.recheckAtMs, nowMs + RECHECK_MS);
    this.#mayHaveChoice = true;
  }

  poll(nowMs: number): void {
    if (nowMs < this.recheckAtMs) return;
    this.recheckAtMs = Infinity;
    for (const { backlog, need } of this.#readers.values())
      if (need === 'paused' || need === 'served') backlog.onChanged();
  }

  /** The partition for which to read next, if any wants records and may have them. */
  choose(): PartitionBacklog | undefined {
    if (!this.#mayHaveChoice) return undefined;
    const chosen = this.#heldBytes < this.memoryBytes ? this.#chooseInTurn() : this.#chooseWhileFull();
    this.#mayHaveChoice = chosen !== undefined;
    return chosen?.backlog;
  }

  /** The partitions that get the records of a read: the chosen one, and those beside it that have room. */
  readersOf(fromOffset: number, toOffset: number, chosen: PartitionBacklog): PartitionBacklog[] {
    const isFull = this.#heldBytes >= this.memoryBytes;
    const maxBytes = ((isFull ? 2 : 4) * this.memoryBytes) / this.#readers.size;
    const served: PartitionBacklog[] = [];
    this.#reads++;
    for (const reader of this.#readers.values()) {
      const { backlog, need, heldBytes, isRefilling } = reader;
      const hasRoom =
        need !== 'paused' && need !== 'served' && heldBytes < maxBytes && !(isFull && isRefilling);
      if (backlog.readOffset < fromOffset || backlog.readOffset >= toOffset) continue;
      if (backlog !== chosen && !(hasRoom && hasUnread(backlog))) continue;
      reader.lastRead = this.#reads;
      served.push(backlog);
    }
    return served;
  }

  #chooseInTurn(): Reader | undefined {
    const shareBytes =
      2 * this.#heldBytes < this.memoryBytes ? Infinity : this.memoryBytes / this.#readers.size;
    const flows = ({ need, heldBytes }: Reader): boolean =>
      need === 'starved' || (need === 'flowing' && heldBytes < shareBytes);
    const probes = ({ need }: Reader): boolean => need === 'probing';
    const byTurn = ({ lastRead }: Reader): number => lastRead;
    const turn = this.#reads % 4;
    const first =
      turn === 1 ? this.#least(flows, byTurn) : turn === 3 ? this.#least(probes, byTurn) : undefined;
    return first ?? this.#least(flows, ({ backlog }) => backlog.readOffset) ?? this.#least(probes, byTurn);
  }

  #chooseWhileFull(): Reader | undefined {
    const maxBytes = 2 * this.memoryBytes + MAX_READING_BYTES;
    const isOverfull = !this.#favoured && this.#heldBytes >= maxBytes;
    for (const reader of this.#readers.values()) {
      if (reader.heldBytes === 0 || !(reader.need === 'paused' || (isOverfull && isUrgent(reader)))) continue;
      const { backlog, heldBytes } = reader;
      backlog.evict();
      this.#recount(reader);
      if (reader.heldBytes < heldBytes) backlog.onChanged();
    }
    if (this.#heldBytes < this.memoryBytes) return this.#chooseInTurn();
    if (this.#heldBytes < maxBytes) this.#favoured ??= this.#least(isUrgent, ({ lastRead }) => lastRead);
    return this.#favoured;
  }

  #least(isWanted: (reader: Reader) => boolean, measure: (reader: Reader) => number): Reader | undefined {
    let least: Reader | undefined;
    for (const reader of this.#readers.values())
      if (isWanted(reader) && (!least || measure(reader) < measure(least)) && hasUnread(reader.backlog))
        least = reader;
    return least;
  }

  #recount(reader: Reader): void {
    const { heldBytes } = reader.backlog;
    this.#heldBytes += heldBytes - reader.heldBytes;
    reader.heldBytes = heldBytes;
  }
}

const hasUnread = ({ readOffset, readLimit }: PartitionBacklog): boolean => readOffset < readLimit;

const isUrgent = ({ need, backlog }: Reader): boolean =>
  (need === 'starved' || need === 'probing') && hasUnread(backlog);

function needOf(backlog: PartitionBacklog, takesRefused: boolean): Need {
  const { partition, refused, awaitsTakers } = backlog;
  const { queue, probe, health, backoff, leaderId } = partition;
  if (takesRefused && refused.some(({ needsRecords }) => needsRecords)) return 'starved';
  if (queue.length === 0) return awaitsTakers ? 'paused' : 'starved';
  const isReady = queue[probe.skipped].payload.ready;
  if (health === 'well') return !isReady ? 'starved' : awaitsTakers ? 'paused' : 'flowing';
  // The core dials a broker only for a batch that is in memory, so this does it for one that is not.
  const leader = backlog.parts.core.cluster.nodeOf(leaderId);
  leader?.connect();
  const canSend = leader?.connection && !leader.isSuspect && backoff.isOver;
  return !canSend ? 'paused' : isReady ? 'served' : 'probing';
}
