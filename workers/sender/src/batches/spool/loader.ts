import type { Reading } from '@millrace/spool';
import type { PartitionBacklog } from './partition-backlog';

/** What is read at once may take the memory this far beyond its bound. */
const MAX_READING_BYTES = 2 * 1024 * 1024;
/** A partition that cannot use its records now is looked at this often. */
const RECHECK_MS = 500;
/** Thousands of partitions get a few records from each read, so they gather those of this many before they send. */
const READS_PER_ROUND = 32;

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

  get isFull(): boolean {
    return this.#heldBytes >= this.memoryBytes;
  }

  /** `takesRefused` says whether a refused batch could be handed over now. */
  review(backlog: PartitionBacklog, takesRefused: boolean, nowMs: number): void {
    const reader = this.#readers.get(backlog) ?? {
      backlog,
      need: 'paused',
      isRefilling: false,
      heldBytes: 0,
    };
    this.#count(reader, backlog.heldBytes - reader.heldBytes);
    reader.need = nowMs < backlog.mayReadAtMs ? 'paused' : needOf(backlog, takesRefused);
    reader.isRefilling = backlog.batches.some(({ needsRecords }) => needsRecords);
    this.#keepIfActive(reader);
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
    const chosen = this.isFull ? this.#chooseWhileFull() : this.#chooseInTurn();
    this.#mayHaveChoice = chosen !== undefined;
    return chosen?.backlog;
  }

  /** Lets `distribute` give the records of a read to the chosen partition, and to those beside it that have room. */
  onRead(
    { fromOffset, toOffset }: Reading,
    chosen: PartitionBacklog,
    distribute: (read: number) => void,
  ): void {
    const { isFull } = this;
    const maxBytes = ((isFull ? 2 : 4) * this.memoryBytes) / this.#readers.size;
    const read = ++this.#reads;
    const served: Reader[] = [];
    for (const reader of this.#readers.values()) {
      const { backlog, need, heldBytes, isRefilling } = reader;
      const hasRoom =
        need !== 'paused' && need !== 'served' && heldBytes < maxBytes && !(isFull && isRefilling);
      if (
        backlog.readOffset < fromOffset ||
        backlog.readOffset >= toOffset ||
        !(hasRoom || backlog === chosen)
      )
        continue;
      backlog.lastRead = read;
      this.#count(reader, -backlog.loaded.heldBytes);
      served.push(reader);
    }
    distribute(read);
    for (const reader of served) this.#count(reader, reader.backlog.loaded.heldBytes);
    const endsRound = this.isFull || read % READS_PER_ROUND === 0;
    for (const reader of served) {
      reader.backlog.onRead(toOffset, endsRound || reader.isRefilling);
      // A finished partition may have left its topic meanwhile, and is then never reviewed again.
      this.#keepIfActive(reader);
    }
  }

  #keepIfActive(reader: Reader): void {
    const { backlog, heldBytes } = reader;
    if (heldBytes > 0 || hasUnread(backlog)) this.#readers.set(backlog, reader);
    else this.#readers.delete(backlog);
    if (this.#favoured === reader && !isUrgent(reader)) this.#favoured = undefined;
  }

  #chooseInTurn(): Reader | undefined {
    const shareBytes =
      2 * this.#heldBytes < this.memoryBytes ? Infinity : this.memoryBytes / this.#readers.size;
    const flows = ({ need, heldBytes }: Reader): boolean =>
      need === 'starved' || (need === 'flowing' && heldBytes < shareBytes);
    const probes = ({ need }: Reader): boolean => need === 'probing';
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
      this.#count(reader, backlog.heldBytes - reader.heldBytes);
      if (reader.heldBytes < heldBytes) backlog.onChanged();
    }
    if (!this.isFull) return this.#chooseInTurn();
    if (this.#heldBytes < maxBytes) this.#favoured ??= this.#least(isUrgent, byTurn);
    return this.#favoured;
  }

  #least(isWanted: (reader: Reader) => boolean, measure: (reader: Reader) => number): Reader | undefined {
    let least: Reader | undefined;
    for (const reader of this.#readers.values())
      if (isWanted(reader) && (!least || measure(reader) < measure(least)) && hasUnread(reader.backlog))
        least = reader;
    return least;
  }

  #count(reader: Reader, bytes: number): void {
    this.#heldBytes += bytes;
    reader.heldBytes += bytes;
  }
}

const hasUnread = ({ readOffset, readLimit }: PartitionBacklog): boolean => readOffset < readLimit;

const byTurn = ({ backlog }: Reader): number => backlog.lastRead;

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
