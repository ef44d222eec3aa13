import { once } from 'node:events';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { expectAllAccepted, expectWholePool, setUp } from './support';

const KILLS = 1000;
/** Each round has its own topic, so that its records can be checked and dropped. */
const KILLS_PER_ROUND = 50;
const WRITERS_AT_ONCE = 3;

it(`loses nothing over ${KILLS} random kills`, { timeout: 600_000 }, async () => {
  const { broker, producer, failures, accepted, start } = await setUp(
    { bufferBytes: 1024 * 1024, batchBytes: 32 * 1024, lingerMs: 1 },
    { partitions: 2 },
  );
  // The kill is ordered after this many records. Where it lands is up to the scheduler.
  const lifetimes = fc.sample(fc.integer({ min: 1, max: 300 }), { seed: 3, numRuns: KILLS });
  let records = 0;

  for (let first = 0; first < KILLS; first += KILLS_PER_ROUND) {
    const topic = `round-${first}`;
    const writers = Array.from({ length: KILLS_PER_ROUND }, (_, index) => first + index);
    const queue = writers.values();
    const killInTurn = async () => {
      for (const writer of queue) {
        // Some live long enough to be killed in optimised code.
        const count = writer % KILLS_PER_ROUND === 0 ? 20_000 : lifetimes[writer];
        const worker = start('appendForEver', { topic, writer, count });
        await once(worker, 'message');
        await worker.terminate();
      }
    };
    await Promise.all(Array.from({ length: WRITERS_AT_ONCE }, killInTurn));
    await producer.flush();
    const stored = broker.records(topic);
    expectAllAccepted(stored, accepted, writers);
    await expectWholePool(producer);
    records += stored.length;
    broker.faults.deleteTopic(topic);
  }

  const stats = producer.stats();
  console.log(`${KILLS} kills, ${stats.locks.recovered} stranded locks, ${records} records`);
  expect(failures).toEqual([]);
  expect(stats.records).toEqual({
    delivered: records,
    failed: 0,
    unknown: 0,
    pending: 0,
    refused: 0,
    possibleDuplicates: 0,
  });
  expect(stats.locks.recovered).toBeGreaterThan(KILLS / 20);
});
