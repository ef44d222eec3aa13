import type { Reading } from '@millrace/spool';
import type { PartitionBacklog } from './partition-backlog';
import type { SpooledPayload } from './spooled-payload';

/** What is read at once may take the memory this far beyond its bound. */
const MAX_READING_BYTES = 2 * 1024 * 1024;
/** The core gives no sign when a backoff ends, or when a probe reaches a batch without records. So those are polled. */
const RECHECK_MS = 500;

/**
 * `starved`: it has nothing to send. `flowing`: it reads ahead within its share. `served`: it is stalled, and has
 * its batch. `paused`: it cannot use records now, so it may lose those that it has.
 */
type Need = 'starved' | 'flowing' | 'served' | 'paused';

class Reader {
  need: Need = 'paused';
  isWell = true;
  /** Whether a batch that it has formed lacks its records, so that part of them is of no use. */
  isRefilling = false;
  /** What its formed batches hold, and that with its loaded records. */
  formedBytes = 0;
  heldBytes = 0;
  /** The number of the last read that served it. */
  lastRead = 0;
  /** Whether that read had records of it. Of thousands of partitions few get any, and the others cost less. */
  hasGotRecords = false;

  constructor(readonly backlog: PartitionBacklog) {}
}

/**
 * Decides for which partitions the log is read, within a bound on memory. Each partition has its own place in the
 * log, and one read serves all whose places it covers. Three reads in four go to the one furthest behind, so that
 * it joins the others. The fourth goes round, so that no backlog holds up a partition that is further on.
 */
export class Loader {
  /** When the partitions that wait for the core are next reviewed. */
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
    const reader = this.#readers.get(backlog) ?? new Reader(backlog);
    this.#readers.set(backlog, reader);
    this.#measure(reader);
    const mustWait = nowMs < backlog.mayReadAtMs;
    reader.need = mustWait ? 'paused' : needOf(backlog, takesRefused);
    reader.isWell = backlog.partition.health === 'well';
    this.#dropIfIdle(reader);
    if (mustWait || reader.need === 'served' || reader.isRefilling)
      this.recheckAtMs = Math.min(this.recheckAtMs, nowMs + RECHECK_MS);
    this.#mayHaveChoice = true;
  }

  poll(nowMs: number): void {
    if (nowMs < this.recheckAtMs) return;
    this.recheckAtMs = Infinity;
    for (const { backlog, need, isRefilling } of this.#readers.values())
      if (need === 'paused' || need === 'served' || isRefilling) backlog.onChanged();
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
    { fromOffset, toOffset, isAtEnd }: Reading,
    chosen: PartitionBacklog,
    distribute: (isServed: (backlog: PartitionBacklog) => boolean) => void,
  ): void {
    const { isFull } = this;
    // One that is left out must have the log read again, so the others ride along even while memory is full.
    const maxBytes = this.#isOverfull ? 0 : (4 * this.memoryBytes) / this.#readers.size;
    const isServed = (reader: Reader): boolean => {
      const { backlog, need, heldBytes, formedBytes, isRefilling } = reader;
      const fits = heldBytes - formedBytes < maxBytes && !(isFull && isRefilling);
      const hasRoom = fits && (need === 'starved' || need === 'flowing');
      return (
        (hasRoom || backlog === chosen) && backlog.readOffset >= fromOffset && backlog.readOffset < toOffset
      );
    };
    distribute((backlog) => {
      const reader = this.#readers.get(backlog);
      if (reader) reader.hasGotRecords = isServed(reader);
      return reader?.hasGotRecords ?? false;
    });
    this.#reads++;
    for (const reader of this.#readers.values()) {
      if (!isServed(reader)) continue;
      reader.lastRead = this.#reads;
      if (reader.hasGotRecords) this.#count(reader);
      reader.backlog.onRead(toOffset, isAtEnd, reader.hasGotRecords);
      reader.hasGotRecords = false;
      if (this.isFull || reader.isRefilling) reader.backlog.onChanged();
      // A finished partition may have left its topic meanwhile, and is then never reviewed again.
      this.#dropIfIdle(reader);
    }
  }

  get #isOverfull(): boolean {
    return this.#heldBytes >= 2 * this.memoryBytes + MAX_READING_BYTES;
  }

  #dropIfIdle(reader: Reader): void {
    const { backlog, heldBytes } = reader;
    if (heldBytes === 0 && !hasUnread(backlog)) this.#readers.delete(backlog);
    if (this.#favoured === reader && !isUrgent(reader)) this.#favoured = undefined;
  }

  #chooseInTurn(): Reader | undefined {
    const shareBytes =
      2 * this.#heldBytes < this.memoryBytes ? Infinity : this.memoryBytes / this.#readers.size;
    const wantsMore = ({ need, heldBytes }: Reader): boolean =>
      need === 'starved' || (need === 'flowing' && heldBytes < shareBytes);
    return this.#least(wantsMore, this.#reads % 4 === 1 ? byTurn : byPlace);
  }

  #chooseWhileFull(): Reader | undefined {
    const isOverfull = !this.#favoured && this.#isOverfull;
    for (const reader of this.#readers.values()) {
      if (reader.heldBytes === 0 || !(reader.need === 'paused' || (isOverfull && isUrgent(reader)))) continue;
      const { backlog, heldBytes } = reader;
      backlog.evict();
      this.#measure(reader);
      if (reader.heldBytes < heldBytes) backlog.onChanged();
    }
    if (!this.isFull) return this.#chooseInTurn();
    if (!this.#isOverfull) this.#favoured ??= this.#least(isUrgent, byTurn);
    return this.#favoured;
  }

  #least(isWanted: (reader: Reader) => boolean, measure: (reader: Reader) => number): Reader | undefined {
    let least: Reader | undefined;
    let leastMeasure = Infinity;
    for (const reader of this.#readers.values())
      if (isWanted(reader) && (!least || measure(reader) < leastMeasure) && hasUnread(reader.backlog))
        [least, leastMeasure] = [reader, measure(reader)];
    return least;
  }

  #measure(reader: Reader): void {
    const { batches } = reader.backlog;
    reader.isRefilling = batches.some(({ needsRecords }) => needsRecords);
    reader.formedBytes = batches.reduce((bytes, { heldBytes }) => bytes + heldBytes, 0);
    this.#count(reader);
  }

  #count(reader: Reader): void {
    const heldBytes = reader.formedBytes + reader.backlog.loaded.heldBytes;
    this.#heldBytes += heldBytes - reader.heldBytes;
    reader.heldBytes = heldBytes;
  }
}

const hasUnread = ({ readOffset, readLimit }: PartitionBacklog): boolean => readOffset < readLimit;

const byTurn = ({ lastRead }: Reader): number => lastRead;

/** A stalled partition's batch will probably be refused, so it waits for its turn. */
const byPlace = ({ isWell, backlog }: Reader): number => (isWell ? backlog.readOffset : Infinity);

const isUrgent = ({ need, backlog }: Reader): boolean => need === 'starved' && hasUnread(backlog);

function needOf(backlog: PartitionBacklog, takesRefused: boolean): Need {
  const { partition, refused, awaitsTakers } = backlog;
  const { queue, probe, health, backoff, leaderId } = partition;
  if (takesRefused && refused.some(({ needsRecords }) => needsRecords)) return 'starved';
  if (queue.length === 0) return awaitsTakers ? 'paused' : 'starved';
  const { needsRecords } = queue[probe.skipped].payload as SpooledPayload;
  if (health === 'well') return needsRecords ? 'starved' : awaitsTakers ? 'paused' : 'flowing';
  // The core dials a broker only for a batch that is in memory, so this does it for one that is not.
  const leader = backlog.parts.core.cluster.nodeOf(leaderId);
  leader?.connect();
  const canSend = leader?.connection && !leader.isSuspect && backoff.isOver;
  return !canSend ? 'paused' : needsRecords ? 'starved' : 'served';
}
