import { once } from 'node:events';
import { tryLock } from '@millrace/atomics-lock';
import { Arena, Deque, forEachDeque, SENDER_TAG } from '@millrace/shared-memory';
import { attach } from 'millrace';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/eventually';
import { brokerForTest, setUp, startWorker, TOPIC } from './support';

const SMALL = { bufferBytes: 128 * 1024 };
const nextMessage = async (worker) => (await once(worker, 'message'))[0];
const [MAYBE, NO] = ['SENDER_DIED maybe', 'SENDER_DIED no'];
/** Of a send in the buffer, a flush, a ready(), a send that waits for room, and a later send. */
const WAITS = [MAYBE, MAYBE, NO, NO, NO];

/** The sender is the first worker that a new producer starts. */
async function setUpWithSender(options) {
  const started = once(process, 'worker');
  const world = await setUp(options);
  world.broker.faults.pause();
  return { ...world, sender: (await started)[0] };
}

describe('when the sender is killed', () => {
  it('every call that waits, on any thread, ends with SENDER_DIED', async () => {
    const { producer, sender, start, failures } = await setUpWithSender(SMALL);
    const own = producer.send({ topic: TOPIC, value: 'own' }).catch((error) => error);
    const flushing = start('blockInFlush', { timeoutMs: 50_000 });
    await nextMessage(flushing);
    const waiting = start('wait');
    await nextMessage(waiting);
    const appending = start('blockInAppend');
    await eventually(() => expect(producer.stats().buffer.waiters).toBe(2));
    const outcomes = Promise.all([waiting, flushing, appending].map(nextMessage));
    await sender.terminate();

    expect(await outcomes).toEqual([WAITS, MAYBE, NO]);
    expect(await own).toMatchObject({ code: 'SENDER_DIED', written: 'maybe' });
    expect(failures.map(({ error }) => error.code)).toEqual(['SENDER_DIED']);
    expect(producer.stats().state).toBe('failed');
    await expect(attach(producer.handle)).rejects.toMatchObject({ code: 'SENDER_DIED' });
    expect((await producer.close()).unknown).toBeGreaterThan(2);
  });

  it('holding the locks, a writer that waits for one gets SENDER_DIED', async () => {
    const { producer, sender, start } = await setUpWithSender();
    const { words } = new Arena(producer.handle.millrace.buffer);
    forEachDeque(words, (deque) => tryLock(words, deque + Deque.lock, SENDER_TAG));
    const outcome = nextMessage(start('blockInAppend'));
    await eventually(() => expect(producer.stats().locks.acquisitions).toBe(1));
    await sender.terminate();
    expect(await outcome).toBe(NO);
  });
});

describe('when the thread that created the producer', () => {
  async function createElsewhere(options) {
    const broker = await brokerForTest();
    const creator = startWorker({
      job: 'create',
      topic: TOPIC,
      options: { brokers: broker.address, ...options },
    });
    return { broker, creator, handle: await nextMessage(creator) };
  }

  it('is killed, the others get SENDER_DIED, and hear of the records that are left', async () => {
    const { broker, creator, handle } = await createElsewhere(SMALL);
    const errors = [];
    const producer = await attach(handle, { onError: (error) => errors.push(error) });
    await producer.topic(TOPIC).partitions();
    broker.faults.pause();
    const waiting = startWorker({ job: 'wait', topic: TOPIC, handle });
    await nextMessage(waiting);
    const outcomes = nextMessage(waiting);
    await creator.terminate();

    expect(await outcomes).toEqual(WAITS);
    await eventually(() => expect(errors).toMatchObject([{ code: 'SENDER_DIED', written: 'maybe' }]));
    expect(() => producer.topic(TOPIC).tryAppend({ value: 'x' })).toThrow(
      'the thread that created the producer',
    );
  });

  it('is killed, and no thread is awake to hear it, a blocking call ends by its deadline', async () => {
    const { broker, creator, handle } = await createElsewhere();
    broker.faults.pause();
    const blocked = startWorker({ job: 'blockInFlush', topic: TOPIC, handle, timeoutMs: 500 });
    await nextMessage(blocked);
    const outcome = nextMessage(blocked);
    await creator.terminate();
    expect([MAYBE, 'TIMEOUT maybe']).toContain(await outcome);
  });

  it('exits, it first delivers what the others appended', async () => {
    const { broker, creator, handle } = await createElsewhere({ lingerMs: 50_000, flushOnExitMs: 50_000 });
    const producer = await attach(handle);
    const sent = producer.send({ topic: TOPIC, value: 'from another thread' });
    creator.postMessage('exit');
    expect(await sent).toMatchObject({ offset: 0 });
    await eventually(() => expect(producer.stats().state).toBe('failed'));
    expect(broker.records(TOPIC)).toHaveLength(1);
  });
});
