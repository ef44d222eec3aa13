import type { Arena } from './arena';
import { isEmpty, recordsIn } from './drain/detach';
import {
  Area,
  Batch,
  BLOCK_BYTES,
  Control,
  Deque,
  dequeAt,
  Gauge,
  LATENCY_SAMPLES,
  NONE,
  Slot,
  slotAt,
  TopicField,
} from './layout';
import { readEntry } from './metadata/metadata-table';
import { TopicCounters } from './metadata/topic-counters';
import {
  forEachDeque,
  isRegistered,
  type PartitionEntry,
  registeredTopics,
  serialOf,
  topicName,
} from './metadata/topic-table';

// Any thread may call these. They take no lock, so their figures are approximate while threads are appending.

/** A record is counted in its next place before it leaves the last, so a reader that follows it cannot miss it. */
function recordsNotYetHeld(words: Int32Array, deque: number): number {
  return recordsIn(words, deque) + Atomics.load(words, deque + Deque.leavingRecords);
}

/** Sealed batches are left out, because the sender takes them at once. */
function bytesIn(words: Int32Array, deque: number): number {
  const tail = Atomics.load(words, deque + Deque.tail);
  return tail === NONE ? 0 : words[tail + Batch.bytes];
}

/** How many accepted records have no outcome yet. It is never too low, but may count a moving batch twice. */
export function pendingRecords(arena: Arena): number {
  let records = 0;
  forEachDeque(arena.words, (deque) => {
    records += recordsNotYetHeld(arena.words, deque);
  });
  return records + arena.gauge(Gauge.heldRecords);
}

/** This is never false while a record that was accepted before the call has no outcome. */
export function hasPendingRecords(arena: Arena): boolean {
  // It looks in the order in which a batch travels, so that none can slip past.
  let isAnyOccupied = false;
  forEachDeque(arena.words, (deque) => {
    isAnyOccupied ||= !isEmpty(arena.words, deque);
  });
  return isAnyOccupied || arena.gauge(Gauge.busy) !== 0;
}

const slotsOf = (arena: Arena): number[] =>
  Array.from({ length: Math.max(1, arena.gauge(Gauge.highestSlot)) + 1 }, (_, slot) => slotAt(slot));

/** How many sends wait for room or metadata, for each slot. */
export function waitingSendsBySlot(arena: Arena): number[] {
  return slotsOf(arena).map((slot) => Atomics.load(arena.words, slot + Slot.waitingSends));
}

/** What the threads have counted for themselves, summed over all that were ever attached. */
export function threadTotals(arena: Arena) {
  const slots = slotsOf(arena);
  const sumOf = (counter: Slot): number =>
    slots.reduce((sum, slot) => sum + arena.floats[(slot + counter) / 2], 0);
  return {
    refused: sumOf(Slot.refused),
    failedSends: sumOf(Slot.failedSends),
    unplacedSends: sumOf(Slot.unplacedSends),
    locks: {
      acquisitions: sumOf(Slot.acquisitions),
      contended: sumOf(Slot.contended),
      waitMs: sumOf(Slot.waitMs),
    },
  };
}

export function usedBytes({ words, blockCount }: Arena): number {
  return (blockCount - Atomics.load(words, Control.freeBlocks)) * BLOCK_BYTES;
}

/** A copy of the latencies of the latest batches, in no order. */
export function latencySamples(arena: Arena): Float64Array {
  const count = Math.min(arena.gauge(Gauge.batches), LATENCY_SAMPLES);
  return arena.floats.slice(Area.latencies / 2, Area.latencies / 2 + count);
}

/** The figures of each topic in the table. `oldestAtMs` counts from 1970, and is Infinity if no record is pending. */
export function* topicFigures(arena: Arena) {
  const { words, floats } = arena;
  const counters = new TopicCounters(arena);
  for (const topic of registeredTopics(words)) {
    const serial = serialOf(words, topic);
    // With the serial known and the place taken, the name is whole and stays so until the serial changes.
    if (!isRegistered(words, topic)) continue;
    const figures = {
      name: topicName(arena, topic),
      pending: 0,
      pendingBytes: counters.read(topic, TopicField.heldBytes),
      oldestAtMs: Infinity,
      delivered: counters.read(topic, TopicField.delivered),
      failed: counters.read(topic, TopicField.failed),
      unknown: counters.read(topic, TopicField.unknown),
      lastError: counters.lastError(topic),
    };
    const partitions = readEntry<PartitionEntry[]>(arena, topic) ?? [];
    for (const deque of [dequeAt(topic), ...partitions.map(([address]) => address)]) {
      figures.pending += recordsNotYetHeld(words, deque);
      figures.pendingBytes += bytesIn(words, deque);
      const oldestAtMs = floats[(deque + Deque.oldestAtMs) >> 1] || Infinity;
      figures.oldestAtMs = Math.min(figures.oldestAtMs, oldestAtMs + arena.gauge(Gauge.clockOffsetMs));
    }
    figures.pending += counters.read(topic, TopicField.heldRecords);
    if (serialOf(words, topic) === serial) yield figures;
  }
}
