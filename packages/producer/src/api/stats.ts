import {
  type Arena,
  BLOCK_BYTES,
  Gauge,
  latencySamples,
  pendingRecords,
  State,
  threadTotals,
  topicFigures,
  usedBytes,
} from '@millrace/shared-memory';
import { statusOf } from '../send/failures';
import type { RecordCounts, Stats, TopicStats } from '../types';

const STATE_NAMES: Record<State, Stats['state']> = {
  [State.running]: 'running',
  [State.closing]: 'closing',
  [State.sealed]: 'closing',
  [State.closed]: 'closed',
  [State.failed]: 'failed',
};

/** Records that a stopped sender left behind have an unknown fate. Sends that still wait then can only fail. */
function outcomesOf(arena: Arena): RecordCounts {
  const hasStopped = arena.state >= State.closed;
  const { failedSends, unplacedSends } = threadTotals(arena);
  return {
    delivered: arena.gauge(Gauge.delivered),
    failed: arena.gauge(Gauge.failed) + (hasStopped ? unplacedSends : failedSends),
    unknown: arena.gauge(Gauge.unknown) + (hasStopped ? pendingRecords(arena) : 0),
  };
}

const hasSpool = (arena: Arena): boolean => arena.gauge(Gauge.spoolMaxBytes) > 0;

/** What `close` returns. */
export const countsOf = (arena: Arena): RecordCounts => ({
  ...outcomesOf(arena),
  ...(hasSpool(arena) && { spooled: arena.gauge(Gauge.spooledRecords) }),
});

const spoolOf = (arena: Arena): Stats['spool'] => ({
  records: arena.gauge(Gauge.spooledRecords),
  bytes: arena.gauge(Gauge.spoolBytes),
  maxBytes: arena.gauge(Gauge.spoolMaxBytes),
  damagedFrames: arena.gauge(Gauge.damagedFrames),
  possibleDuplicates: arena.gauge(Gauge.possibleDuplicates),
});

function latencyOf(arena: Arena): Stats['latencyMs'] {
  const sorted = latencySamples(arena).sort();
  const at = (fraction: number): number => sorted[Math.ceil(fraction * sorted.length) - 1] ?? 0;
  return { p50: at(0.5), p99: at(0.99), max: at(1) };
}

const ageOf = (atMs: number): number => Math.max(0, Date.now() - atMs);

function topicsOf(arena: Arena): TopicStats[] {
  const hasStopped = arena.state >= State.closed;
  return Array.from(
    topicFigures(arena),
    ({ name, pending, pendingBytes, oldestAtMs, lastError, ...counts }) => ({
      name,
      records: {
        ...counts,
        unknown: counts.unknown + (hasStopped ? pending : 0),
        pending: hasStopped ? 0 : pending,
      },
      pendingBytes: hasStopped ? 0 : pendingBytes,
      oldestRecordAgeMs: hasStopped || pending === 0 ? 0 : ageOf(oldestAtMs),
      lastError,
    }),
  );
}

/** Takes no lock, and asks the sender nothing. */
export function statsOf(arena: Arena, withTopics: boolean): Stats {
  const { state, blockCount } = arena;
  const { refused, locks } = threadTotals(arena);
  const { brokers, lastError, fatal } = statusOf(arena);
  const oldestAtMs = arena.gauge(Gauge.oldestAtMs);
  return {
    state: state === State.running && fatal ? 'failed' : STATE_NAMES[state],
    threads: Math.max(1, arena.gauge(Gauge.threads)),
    buffer: {
      capacityBytes: blockCount * BLOCK_BYTES,
      usedBytes: usedBytes(arena),
      waiters: arena.gauge(Gauge.waiters),
      oldestRecordAgeMs: oldestAtMs === 0 ? 0 : ageOf(oldestAtMs),
    },
    records: {
      ...outcomesOf(arena),
      pending: state >= State.closed ? 0 : pendingRecords(arena) + arena.gauge(Gauge.spooledRecords),
      refused,
      possibleDuplicates: arena.gauge(Gauge.possibleDuplicates),
    },
    batches: {
      delivered: arena.gauge(Gauge.batches),
      bytes: arena.gauge(Gauge.batchBytes),
      retries: arena.gauge(Gauge.retries),
    },
    latencyMs: latencyOf(arena),
    locks: { ...locks, recovered: arena.gauge(Gauge.recoveredLocks) },
    brokers,
    lastError,
    ...(hasSpool(arena) && { spool: spoolOf(arena) }),
    ...(withTopics && { topics: topicsOf(arena) }),
  };
}
