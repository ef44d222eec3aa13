import {
  Area,
  type Arena,
  BLOCK_BYTES,
  Control,
  Gauge,
  LATENCY_SAMPLES,
  pendingRecords,
  Slot,
  State,
  slotAt,
  waitingSendsBySlot,
} from '@millrace/shared-memory';
import { statusOf } from '../send/failures';
import type { RecordCounts, Stats } from '../types';

const STATE_NAMES: Record<State, Stats['state']> = {
  [State.running]: 'running',
  [State.closing]: 'closing',
  [State.sealed]: 'closing',
  [State.closed]: 'closed',
  [State.failed]: 'failed',
};

/** Records that a stopped sender left behind have an unknown fate. */
export function countsOf(arena: Arena): RecordCounts {
  return {
    delivered: arena.gauge(Gauge.delivered),
    failed:
      arena.gauge(Gauge.failed) +
      sumOverThreads(arena, Slot.failedSends) +
      (arena.state >= State.closed ? waitingSendsBySlot(arena).reduce((a, b) => a + b) : 0),
    unknown: arena.gauge(Gauge.unknown) + (arena.state >= State.closed ? pendingRecords(arena) : 0),
  };
}

function latencyOf(arena: Arena): Stats['latencyMs'] {
  const count = Math.min(arena.gauge(Gauge.batches), LATENCY_SAMPLES);
  const sorted = arena.floats.slice(Area.latencies / 2, Area.latencies / 2 + count).sort();
  const at = (fraction: number): number => sorted[Math.ceil(fraction * count) - 1] ?? 0;
  return { p50: at(0.5), p99: at(0.99), max: at(1) };
}

function sumOverThreads(arena: Arena, counter: Slot): number {
  let sum = 0;
  for (let slot = 1; slot <= Math.max(1, arena.gauge(Gauge.highestSlot)); slot++) {
    sum += arena.floats[(slotAt(slot) + counter) / 2];
  }
  return sum;
}

/** Takes no lock, and asks the sender nothing. */
export function statsOf(arena: Arena): Stats {
  const { state, blockCount, words } = arena;
  const { brokers, lastError } = statusOf(arena);
  const oldestAtMs = arena.gauge(Gauge.oldestAtMs);
  return {
    state: STATE_NAMES[state],
    threads: Math.max(1, arena.gauge(Gauge.threads)),
    buffer: {
      capacityBytes: blockCount * BLOCK_BYTES,
      usedBytes: (blockCount - Atomics.load(words, Control.freeBlocks)) * BLOCK_BYTES,
      waiters: arena.gauge(Gauge.waiters),
      oldestRecordAgeMs: oldestAtMs === 0 ? 0 : Math.max(0, Date.now() - oldestAtMs),
    },
    records: {
      ...countsOf(arena),
      pending: state >= State.closed ? 0 : pendingRecords(arena),
      refused: sumOverThreads(arena, Slot.refused),
    },
    batches: {
      delivered: arena.gauge(Gauge.batches),
      bytes: arena.gauge(Gauge.batchBytes),
      retries: arena.gauge(Gauge.retries),
    },
    latencyMs: latencyOf(arena),
    locks: {
      acquisitions: sumOverThreads(arena, Slot.acquisitions),
      contended: sumOverThreads(arena, Slot.contended),
      waitMs: sumOverThreads(arena, Slot.waitMs),
      recovered: arena.gauge(Gauge.recoveredLocks),
    },
    brokers,
    lastError,
  };
}
