import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { describe, expect, it, onTestFinished } from 'vitest';
import { countNumbered } from '../kills/numbered';
import { setUp, TOPIC } from '../kills/support';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';

/** Two threads that send more than the buffer holds. `outcomes` has a list for each, by record. */
async function startSending() {
  const world = await setUp({ bufferBytes: 128 * 1024 });
  const workers = [0, 1].map((writer) => {
    const workerData = { handle: world.producer.handle, topic: TOPIC, writer };
    const worker = new Worker(workerFile(import.meta.url, 'sending'), { workerData });
    onTestFinished(() => worker.terminate());
    return worker;
  });
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  const outcomes = Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0]));
  await eventually(() => expect(world.producer.stats().records.delivered).toBeGreaterThan(2000));
  return { ...world, outcomes };
}

const countOf = (outcomes, wanted) => outcomes.flat().filter((outcome) => outcome === wanted).length;

function expectTrue(outcomes, broker) {
  const stored = new Set(broker.records(TOPIC).map(({ key }) => String(key)));
  const possible = (key) => [stored.has(key) ? 'delivered' : 'CLOSED no', 'CLOSED maybe'];
  const wrong = outcomes.flatMap((own, writer) =>
    own.filter((outcome, number) => !possible(`${writer}:${number}`).includes(outcome)),
  );
  expect(wrong).toEqual([]);
}

describe('close, while other threads keep sending,', () => {
  it('delivers every send that came before it, and refuses the rest', async () => {
    const { broker, producer, outcomes } = await startSending();
    const counts = await producer.close();
    expect(counts).toEqual({ delivered: countOf(await outcomes, 'delivered'), failed: 0, unknown: 0 });
    expect(countOf(await outcomes, 'CLOSED maybe')).toBe(0);
    expectTrue(await outcomes, broker);
  });

  it.each([
    ['its deadline', () => ({ timeoutMs: 200 })],
    ['its signal', () => ({ signal: AbortSignal.timeout(200) })],
  ])('ends by %s if the broker is frozen, with every promise settled truly', async (_, deadline) => {
    const { broker, producer, outcomes } = await startSending();
    broker.faults.pause();
    await eventually(() => expect(producer.stats().buffer.oldestRecordAgeMs).toBeGreaterThan(200));
    await eventually(() => expect(producer.stats().brokers[0].requestsInFlight).toBeGreaterThan(0));
    const counts = await producer.close(deadline());
    expect(counts.delivered).toBe(countOf(await outcomes, 'delivered'));
    expect(counts.unknown).toBe(countOf(await outcomes, 'CLOSED maybe'));
    expect(counts.unknown).toBeGreaterThan(0);
    broker.faults.resume();
    await eventually(() => expect(broker.stats().connections).toBe(0));
    expectTrue(await outcomes, broker);
  });

  it('stops threads that never yield, and delivers exactly what they were told was accepted', async () => {
    const { broker, producer, accepted, start } = await setUp({ bufferBytes: 128 * 1024 });
    const refusals = [0, 1].map((writer) => once(start('blockInAppend', { writer }), 'message'));
    await eventually(() => expect(Math.min(accepted[0], accepted[1])).toBeGreaterThan(1000));
    const counts = await producer.close();
    expect(await Promise.all(refusals)).toEqual([['CLOSED no'], ['CLOSED no']]);
    expect(countNumbered(broker.records(TOPIC))).toEqual([accepted[0], accepted[1]]);
    expect(counts).toEqual({ delivered: accepted[0] + accepted[1], failed: 0, unknown: 0 });
  });

  it.each([
    ['at once', false],
    ['only after the close has ended', true],
  ])('counts a blocked appendSync as refused, not failed, if its thread runs %s', async (_, freezes) => {
    const { broker, producer, accepted, failures } = await setUp({ bufferBytes: 128 * 1024 });
    broker.faults.pause();
    const workerData = { handle: producer.handle, topic: TOPIC, accepted, freezes };
    const worker = new Worker(workerFile(import.meta.url, 'blocking'), { workerData });
    onTestFinished(() => worker.terminate());
    await once(worker, 'message');
    const refusal = once(worker, 'message');
    const counts = await producer.close({ timeoutMs: 0 });
    Atomics.store(accepted, 1, 1);
    Atomics.notify(accepted, 1);
    expect(await refusal).toEqual(['CLOSED no']);
    expect(counts.failed + counts.unknown).toBe(accepted[0]);
    expect(producer.stats().records).toMatchObject({ ...counts, refused: 1 });
    expect(failures.filter(({ records }) => records.length === 0)).toEqual([]);
  });
});
