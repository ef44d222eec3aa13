import { decodeRecords } from '@millrace/protocol';
import {
  Append,
  Area,
  Arena,
  Batch,
  BLOCK_BYTES,
  bodyEncoder,
  Control,
  chunksOf,
  Deque,
  Detacher,
  Extent,
  freeChain,
  Mark,
  Memory,
  marksOf,
  NONE,
  Owner,
  PendingRecord,
  QUOTA_COUNT,
  Quota,
  QuotaId,
  quotaAt,
  recoverFrom,
  SenderTopics,
  slotAt,
  Writer,
} from '@millrace/shared-memory';

export const NOW = 1_800_000_000_000;

/** Encodes records one behind another, as a run. */
export function pendingOf(...records) {
  let start = 0;
  const run = records.map(
    ({ key = null, value = null, headers = [], timestamp = NOW, ticket = 0, tag = 1, useCrc32 = false }) => {
      const record = Object.assign(new PendingRecord(), { start, timestamp, ticket, tag, useCrc32 });
      const fields = headers.flat();
      bodyEncoder.encode(record, key, value, fields, fields.length);
      start = record.end;
      return record;
    },
  );
  for (const [index, record] of run.entries()) record.next = run[index + 1] ?? null;
  return run;
}

export const DONE = 1;

/** Makes the two tries, as a producer does. Returns `DONE` once all the records are in, or else why one is not. */
export function append(writer, deque, ...records) {
  const run = pendingOf(...records);
  for (let at = 0; at < run.length; ) {
    let result = writer.append(deque, 0, run[at], run.length - at, Memory.asItIs);
    if (result < 0 && result !== Append.stale) result = writer.append(deque, 0, run[at], 1, Memory.withMore);
    if (result < 0) return result;
    at += result;
  }
  return DONE;
}

const hex = (field) => (field === null ? null : Buffer.from(field).toString('hex'));

/** A record in the form in which `Rig.drain` returns it. */
export function stored({ key = null, value = null, headers = [], timestamp = NOW, ticket = 0 }, writer) {
  const pairs = headers.map(([name, content]) => [hex(name), hex(content)]);
  return { key: hex(key), value: hex(value), headers: pairs, timestamp, ticket, writer };
}

function check(holds, what) {
  if (!holds) throw new Error(what);
}

/** An arena, with the sender's part played by hand. A writer's number is its slot. */
export class Rig {
  #pristine;

  constructor({ blocks = 64, batchBytes = 16 * 1024 } = {}) {
    this.batchBytes = batchBytes;
    this.arena = Arena.create(blocks * BLOCK_BYTES);
    this.words = this.arena.words;
    [this.deque] = new SenderTopics(this.arena).addDeques(1);
    this.words[this.deque + Deque.quota] = QuotaId.firstBroker;
    const inUse = [
      [0, slotAt(4)],
      [this.deque, this.deque + Deque.size],
      [Area.extents, this.arena.startOf(Area.extents) / 4],
    ];
    this.#pristine = inUse.map(([start, end]) => [this.words.slice(start, end), start]);
    this.#restartSender();
  }

  /** Undoes the appends of slots 1 to 3. A new arena costs far more, for its tables take 40 MB of address space. */
  reset() {
    for (const [words, start] of this.#pristine) this.words.set(words, start);
    this.arena.bytes.fill(0, this.arena.startOf(Area.extents));
    this.#restartSender();
    return this;
  }

  #restartSender() {
    this.batches = [];
    this.detacher = new Detacher(this.words, (_, batches) => this.batches.push(...batches));
  }

  get freeBlocks() {
    return this.words[Control.freeBlocks];
  }

  writer(slot, arena = this.arena) {
    return new Writer(arena, { slot, writer: slot }, this.batchBytes).accumulator;
  }

  recover(slot) {
    return recoverFrom(this.arena, this.detacher, slot);
  }

  /** Takes, checks and frees every batch. Returns their records. */
  drain() {
    this.detacher.detach(this.deque, true);
    checkPool(this.arena, this.batches);
    return this.batches.splice(0).flatMap((batch) => {
      const records = this.read(batch);
      freeChain(this.arena, batch);
      return records;
    });
  }

  read(batch) {
    const { words, floats } = this.arena;
    const body = Buffer.concat(chunksOf(this.arena, batch));
    const marks = marksOf(this.arena, batch);
    const baseTimestamp = floats[(batch + Batch.baseTimestamp) >> 1];
    let mark = 0;
    const records = decodeRecords(body).map((record, index) => {
      check(record.offsetDelta === index, `Record ${index} has offset delta ${record.offsetDelta}.`);
      if (marks[mark + Mark.size + Mark.record] === index) mark += Mark.size;
      const timestamp = baseTimestamp + record.timestampDelta;
      return stored({ ...record, timestamp, ticket: marks[mark + Mark.ticket] }, marks[mark + Mark.writer]);
    });
    const newest = records.reduce((most, { timestamp }) => Math.max(most, timestamp), 0);
    check(mark + Mark.size === marks.length, 'A mark names no record.');
    check(words[batch + Batch.count] === records.length, 'The count is not that of the records.');
    check(floats[(batch + Batch.maxTimestamp) >> 1] === newest, 'The newest timestamp is wrong.');
    check(records.length === 1 || body.length <= this.batchBytes, 'The batch is too large.');
    return records;
  }
}

/** Throws unless each block is either free or in exactly one of these chains, and every count agrees. */
export function checkPool(arena, chains = []) {
  const { words } = arena;
  const holders = new Uint8Array(arena.blockCount);
  const used = new Int32Array(QUOTA_COUNT);
  const entries = new Set();
  for (const chain of chains) {
    for (let extent = chain; extent !== NONE; extent = words[extent + Extent.next]) {
      check(!entries.has(extent), 'An extent is in two chains.');
      entries.add(extent);
      used[words[extent + Extent.quota]] += words[extent + Extent.blocks];
      for (let n = 0; n < words[extent + Extent.blocks]; n++) holders[arena.blockOf(extent) + n]++;
    }
  }
  let free = 0;
  for (let block = 0; block < arena.blockCount; block++) {
    const isFree = Number(arena.freeMap.isFree(block));
    const extent = arena.extentAt(block);
    free += isFree;
    check(holders[block] + isFree > 0, `Block ${block} is lost.`);
    check(holders[block] + isFree < 2, `Block ${block} is owned twice.`);
    check(
      entries.has(extent) === (words[extent + Extent.owner] !== Owner.free),
      `Block ${block} is mistagged.`,
    );
  }
  check(words[Control.freeBlocks] === free, `${free} blocks are free, not ${words[Control.freeBlocks]}.`);
  check(
    used.every((blocks, quota) => words[quotaAt(quota) + Quota.usedBlocks] === blocks),
    'A quota is miscounted.',
  );
}
