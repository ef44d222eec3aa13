import type { Stats, TopicStats } from 'millrace';

/** What a producer that has never connected shows. */
const NONE: Stats = {
  state: 'closed',
  threads: 1,
  buffer: { capacityBytes: 0, usedBytes: 0, waiters: 0, oldestRecordAgeMs: 0 },
  records: { delivered: 0, failed: 0, unknown: 0, pending: 0, refused: 0, possibleDuplicates: 0 },
  batches: { delivered: 0, bytes: 0, retries: 0 },
  latencyMs: { p50: 0, p99: 0, max: 0 },
  locks: { acquisitions: 0, contended: 0, waitMs: 0, recovered: 0 },
  brokers: [],
  lastError: null,
};

const add = (one: number, other: number): number => one + other;

function combine<T extends object>(one: T, other: T, join = add): T {
  const figures = Object.entries(one).map(([name, value]) => [
    name,
    join(value, other[name as keyof T] as number),
  ]);
  return Object.fromEntries(figures);
}

const later = (one: Stats['lastError'], other: Stats['lastError']) =>
  (other?.atMs ?? 0) > (one?.atMs ?? 0) ? other : one;

/** Joins the items that have the same key. */
function joinBy<T>(items: T[], keyOf: (item: T) => unknown, join: (one: T, other: T) => T): T[] {
  const byKey = new Map<unknown, T>();
  for (const item of items) {
    const known = byKey.get(keyOf(item));
    byKey.set(keyOf(item), known ? join(known, item) : item);
  }
  return [...byKey.values()];
}

const joinTopics = (one: TopicStats, other: TopicStats): TopicStats => ({
  name: one.name,
  records: combine(one.records, other.records),
  pendingBytes: one.pendingBytes + other.pendingBytes,
  oldestRecordAgeMs: Math.max(one.oldestRecordAgeMs, other.oldestRecordAgeMs),
  lastError: later(one.lastError, other.lastError),
});

const joinStats = (one: Stats, other: Stats): Stats => ({
  ...one,
  state: other.state === 'failed' ? 'failed' : one.state,
  buffer: {
    ...combine(one.buffer, other.buffer),
    oldestRecordAgeMs: Math.max(one.buffer.oldestRecordAgeMs, other.buffer.oldestRecordAgeMs),
  },
  records: combine(one.records, other.records),
  batches: combine(one.batches, other.batches),
  latencyMs: combine(one.latencyMs, other.latencyMs, Math.max),
  locks: combine(one.locks, other.locks),
  brokers: joinBy(
    [...one.brokers, ...other.brokers],
    ({ id }) => id,
    (a, b) => ({
      ...(b.state === 'ready' ? b : a),
      requestsInFlight: a.requestsInFlight + b.requestsInFlight,
    }),
  ),
  lastError: later(one.lastError, other.lastError),
  ...(one.topics && {
    topics: joinBy([...one.topics, ...(other.topics ?? [])], ({ name }) => name, joinTopics),
  }),
});

/** The figures of the millrace producers behind one KafkaJS producer. Counts add up, and times show the worst. */
export function statsOfAll(all: Stats[], withTopics: boolean): Stats {
  return all.length > 0
    ? all.reduce(joinStats)
    : { ...structuredClone(NONE), ...(withTopics && { topics: [] }) };
}
