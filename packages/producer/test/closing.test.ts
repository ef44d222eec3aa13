import { createRequire } from 'node:module';
import { attach } from 'millrace';
import { describe, expect, it, vi } from 'vitest';
import { errorOf, KIB, setUp, setUpFull } from './fixture';

describe('close', () => {
  it('delivers waiting sends, and then refuses everything', async () => {
    const { faults, producer, logs, filled } = await setUpFull();
    const waiting = logs.sendBatch(Array(200).fill({ value: KIB }));
    const closing = producer.close();
    expect(producer.stats().state).toBe('closing');
    const calls = [
      () => logs.send({ value: '' }),
      () => logs.sendBatch([{ value: '' }]),
      () => logs.tryAppend({ value: '' }),
      () => logs.appendSync({ value: '' }),
      () => logs.ready(),
      () => producer.send({ topic: 'new', value: '' }),
      () => producer.connect(),
      () => attach(producer.handle),
    ];
    const expectClosed = async () => {
      for (const call of calls) expect(await errorOf(call)).toMatchObject({ code: 'CLOSED', written: 'no' });
    };
    await expectClosed();
    faults.resume();
    const counts = { delivered: filled + 200, failed: 0, unknown: 0 };
    expect(await closing).toEqual(counts);
    expect(await waiting).toHaveLength(200);
    await expectClosed();
    await producer.flush();
    expect(await producer.close()).toEqual(counts);
    expect(producer.stats()).toMatchObject({ state: 'closed', records: { ...counts, pending: 0 } });
  });

  it.each([
    ['a timeout', () => ({ timeoutMs: 20 })],
    ['a signal', () => ({ signal: AbortSignal.timeout(20) })],
  ])('settles everything at %s', async (_, deadline) => {
    const onError = vi.fn();
    const { producer, logs, filled } = await setUpFull({ onError });
    const waiting = errorOf(logs.send({ value: KIB }));
    const flush = errorOf(producer.flush());
    const patient = producer.close();
    const { delivered, failed, unknown } = await producer.close(deadline());
    expect([delivered, failed + unknown]).toEqual([0, filled + 1]);
    expect(await waiting).toMatchObject({ code: 'CLOSED', written: 'no' });
    expect(await flush).toMatchObject({ code: 'CLOSED' });
    expect(await patient).toEqual({ delivered, failed, unknown });
    expect(onError.mock.calls.flatMap(([, records]) => records)).toHaveLength(filled);
  });

  it('of an attached reference releases only that one', async () => {
    const { producer, values } = await setUp();
    const [one, other] = await Promise.all([attach(producer.handle), attach(producer.handle)]);
    const topic = one.topic('logs');
    await topic.send({ value: 'a' });
    await one[Symbol.asyncDispose]();
    expect(await errorOf(() => topic.tryAppend({ value: 'b' }))).toMatchObject({ code: 'CLOSED' });
    await other.send({ topic: 'logs', value: 'c' });
    expect(values()).toEqual(['a', 'c']);
  });

  it("leaves no listener on the process, and shares a thread's order with the CommonJS build", async () => {
    const listeners = () => [process.listenerCount('exit'), process.listenerCount('beforeExit')];
    const before = listeners();
    const { faults, producer, logs, values, filled } = await setUpFull();
    const viaRequire = await createRequire(import.meta.url)('../../../dist/index.cjs').attach(
      producer.handle,
    );
    const sends = [logs.send({ value: KIB }), viaRequire.send({ topic: 'logs', value: 'b' })];
    faults.resume();
    await Promise.all(sends);
    expect(producer.stats().threads).toBe(1);
    await producer.close();
    expect(values().slice(filled)).toEqual([KIB, 'b']);
    expect(listeners()).toEqual(before);
  });
});
