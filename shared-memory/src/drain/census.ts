import type { Arena } from '../arena';
import { Batch, Deque, Gauge, NONE, Slot, slotAt } from '../layout';
import { dequesInUse } from '../metadata/topic-table';

/** Records with no outcome yet. Read without locks, so only close while threads are appending. */
export function pendingRecords(arena: Arena): number {
  const { words } = arena;
  let records = 0;
  for (const deque of dequesInUse(words)) {
    const tail = Atomics.load(words, deque + Deque.tail);
    if (tail !== NONE) records += words[deque + Deque.sealedRecords] + words[tail + Batch.count];
  }
  return records + arena.gauge(Gauge.heldRecords);
}

/** Never false while a record that was accepted before the call has no outcome. */
export function hasPendingRecords(arena: Arena): boolean {
  const { words } = arena;
  // In the order in which a batch travels, so that it cannot slip past.
  for (const deque of dequesInUse(words)) {
    if (Atomics.load(words, deque + Deque.head) !== NONE) return true;
    if (Atomics.load(words, deque + Deque.handedOver) !== NONE) return true;
  }
  return arena.gauge(Gauge.busy) !== 0;
}

/** How many sends wait for room or metadata, for each slot. */
export function waitingSendsBySlot(arena: Arena): number[] {
  return Array.from({ length: Math.max(1, arena.gauge(Gauge.highestSlot)) + 1 }, (_, slot) =>
    Atomics.load(arena.words, slotAt(slot) + Slot.waitingSends),
  );
}
