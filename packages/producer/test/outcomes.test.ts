import { attach } from 'millrace';
import { describe, expect, it, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, setUp, setUpFull } from './fixture';

const DENIED = { error: 'TOPIC_AUTHORIZATION_FAILED' };
const denied = { code: 'BROKER_ERROR', kafkaError: DENIED.error, kafkaCode: 29, written: 'no' };

describe('outcomes', () => {
  it('reach a callback once', async () => {
    const { faults, producer, logs, warnings } = await setUp();
    const onOutcome = vi.fn();
    logs.tryAppend({ value: 'a', timestamp: 5 }, onOutcome);
    await producer.flush();
    faults.failProduce(DENIED);
    logs.tryAppend({ value: 'b' }, onOutcome);
    expect(await errorOf(producer.flush())).toMatchObject(denied);
    expect(onOutcome.mock.calls).toMatchObject([
      [null, { topic: 'logs', partition: 0, offset: 0, timestamp: 5 }],
      [denied, undefined],
    ]);
    expect(warnings()).toEqual([]);
  });

  it('of promise-free records reach onError with the records, and the next flush', async () => {
    const onError = vi.fn();
    const { faults, producer, logs } = await setUp({ onError, compression: 'gzip' });
    faults.failProduce(DENIED);
    const value = 'b'.repeat(500);
    logs.tryAppend({ key: 'a', value, headers: { c: null }, timestamp: 9 });
    await eventually(() => expect(onError).toHaveBeenCalledOnce());
    expect(onError.mock.calls[0]).toMatchObject([
      denied,
      [
        {
          topic: 'logs',
          partition: 0,
          key: Buffer.from('a'),
          value: Buffer.from(value),
          headers: [['c', null]],
          timestamp: 9,
        },
      ],
    ]);
    expect(await errorOf(producer.flush())).toMatchObject(denied);
    await producer.flush();
    expect(await producer.close()).toEqual({ delivered: 0, failed: 1, unknown: 0 });
  });

  it('are a warning without onError', async () => {
    const { faults, logs, warnings } = await setUp();
    faults.failProduce(DENIED);
    logs.tryAppend({ value: 'a' });
    await eventually(() =>
      expect(warnings()).toEqual([expect.stringMatching(/^1 record was not delivered.*onError/)]),
    );
  });

  it("go back to the creator's onError once another reference is closed", async () => {
    const [first, second] = [vi.fn(), vi.fn()];
    const { faults, producer, logs } = await setUp({ onError: first });
    await (await attach(producer.handle, { onError: second })).close();
    faults.failProduce(DENIED);
    logs.tryAppend({ value: 'a' });
    await errorOf(producer.flush());
    expect([first.mock.calls.length, second.mock.calls.length]).toEqual([1, 0]);
  });

  it('of a batch are listed when they differ', async () => {
    const { faults, producer } = await setUp();
    faults.failProduce({ ...DENIED, topic: 'secret', times: Infinity });
    const record = (topic) => ({ topic, value: 'a' });
    expect(await errorOf(producer.sendBatch([record('logs'), record('secret')]))).toMatchObject({
      code: 'PARTIAL_FAILURE',
      written: 'maybe',
      outcomes: [{ topic: 'logs', offset: 0 }, denied],
    });
    expect(await errorOf(producer.sendBatch([record('secret')]))).toMatchObject(denied);
    expect(await producer.sendBatch([])).toEqual([]);
    expect(await errorOf(producer.sendBatch(record('logs')))).toMatchObject({ code: 'INVALID_RECORD' });
  });

  it('name an unreachable broker', async () => {
    const { broker, producer, logs } = await setUp({ deliveryTimeoutMs: 2000, requestTimeoutMs: 20_000 });
    await broker.close();
    const message = expect.stringContaining(broker.address);
    expect(await errorOf(producer.connect())).toMatchObject({ code: 'CONNECTION_FAILED', message });
    expect(await errorOf(logs.send({ value: 'a' }))).toMatchObject({
      code: 'METADATA_TIMEOUT',
      written: 'no',
      message,
    });
    expect(producer.stats().lastError).toMatchObject({ message });
  });
});

describe('interceptors', () => {
  it('change records in turn, and each hears of the record as it left it', async () => {
    const heard = [];
    const adding = (suffix) => ({
      onSend: (record) => ({ ...record, value: record.value + suffix }),
      onOutcome: ({ record, delivery }) => heard.push([record.value, delivery.offset]),
    });
    const { logs, values } = await setUp({ interceptors: [adding('1'), adding('2')] });
    await logs.send({ value: 'a' });
    expect(values()).toEqual(['a12']);
    expect(heard).toEqual([
      ['a1', 0],
      ['a12', 0],
    ]);
  });

  it('hear once of every kind of refusal', async () => {
    const codes = [];
    const interceptor = { onOutcome: ({ error }) => codes.push(error?.code) };
    const { logs } = await setUpFull({ interceptors: [interceptor], maxBlockMs: 30, onError() {} });
    expect(codes.splice(0)).toEqual(['BUFFER_FULL', 'BUFFER_FULL']);
    await errorOf(logs.send({ value: 5 }));
    await errorOf(logs.send({ value: 'a' }));
    await errorOf(() => logs.appendSync({ value: 'a' }));
    await errorOf(logs.sendBatch([{ value: 5 }, null, { value: 'a' }]));
    expect(codes).toEqual(['INVALID_RECORD', 'BUFFER_FULL', 'BUFFER_FULL', 'INVALID_RECORD', 'BUFFER_FULL']);
  });

  it('do not keep a failure from onError, and cannot break a delivery', async () => {
    const onError = vi.fn();
    const onOutcome = () => {
      throw new Error('oops');
    };
    const { faults, producer, logs, warnings } = await setUp({ interceptors: [{ onOutcome }], onError });
    await logs.send({ value: 'a' });
    faults.failProduce(DENIED);
    logs.tryAppend({ value: 'b' });
    await errorOf(producer.flush());
    expect(onError.mock.calls).toMatchObject([[denied, [{ value: Buffer.from('b') }]]]);
    expect(warnings()).toEqual(Array(2).fill("An interceptor's onOutcome threw: oops"));
  });

  it('may not move a record to another topic', async () => {
    const { logs } = await setUp({ interceptors: [{ onSend: (record) => ({ ...record, topic: 'other' }) }] });
    expect(await errorOf(logs.send({ value: 'a' }))).toMatchObject({ code: 'INVALID_RECORD' });
  });
});
