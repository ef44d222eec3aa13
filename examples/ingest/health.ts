import type { Producer, TopicStats } from 'millrace';

const PROBE_TIMEOUT_MS = 2000;

/** Whether a request can succeed. With a spool that takes a disk with room, and without one a broker. */
export async function isReady(producer: Producer): Promise<boolean> {
  const { state, spool } = producer.stats();
  if (state !== 'running') return false;
  try {
    await producer[spool ? 'persist' : 'connect']({ timeoutMs: PROBE_TIMEOUT_MS });
    return true;
  } catch {
    return false;
  }
}

/** A backlog that shrinks is draining, however old it is. */
function isStuck(before: TopicStats, now: TopicStats, elapsedMs: number): boolean {
  if (before.records.pending === 0) return false;
  // One partition may stand still while the others deliver. Then the oldest record stays, and ages with the clock.
  const hasSameOldest = now.oldestRecordAgeMs - before.oldestRecordAgeMs > 0.9 * elapsedMs;
  return hasSameOldest || now.records.delivered === before.records.delivered;
}

/** Returns a function that lists the topics whose records have not moved for `windowMs`, and why. */
export function watchTopics(producer: Producer, windowMs: number) {
  const look = () => ({ atMs: performance.now(), topics: producer.stats({ topics: true }).topics });
  let older: ReturnType<typeof look> | undefined;
  let newer = look();
  setInterval(() => {
    [older, newer] = [newer, look()];
  }, windowMs).unref();

  return function stuckTopics(): TopicStats[] {
    if (!older) return [];
    const { atMs, topics } = look();
    const elapsedMs = atMs - older.atMs;
    const earlier = new Map(older.topics.map((topic) => [topic.name, topic]));
    return topics.filter((topic) => {
      const before = earlier.get(topic.name);
      return before && isStuck(before, topic, elapsedMs);
    });
  };
}
