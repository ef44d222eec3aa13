import { inspect } from 'node:util';
import { attach, createProducer } from 'millrace';
import { describe, expect, it } from 'vitest';
import { errorOf, setUp } from './fixture';

const brokers = '127.0.0.1:1';

describe('options', () => {
  it.each([
    [undefined, /takes an object of options/],
    [{}, /brokers must name at least one broker/],
    [{ brokers: 'a:b' }, /"a:b" is not a broker's address/],
    [{ brokers, lingerMS: 1 }, /Did you mean lingerMs\?/],
    [{ brokers, retries: 3 }, /deliveryTimeoutMs/],
    [{ brokers, zzz: 1 }, /It takes .*brokers/],
    [{ brokers, constructor: 1 }, /not an option/],
    [{ brokers, compressionLevel: 3 }, /compressionLevel needs compression "gzip" or "zstd"/],
    [
      { brokers, compression: 'gzip', compressionLevel: 10 },
      /compressionLevel must be a whole number from 0 to 9/,
    ],
    [{ brokers, addresses: new Map() }, /addresses must be an object of strings/],
    [{ brokers, addresses: { 'a:1': 'b:c' } }, /addresses: "b:c" is not a broker's address/],
    [{ brokers, lingerMs: '5' }, /lingerMs must be a whole number .* but is "5"/],
    [{ brokers, lingerMs: Number.NaN }, /but is NaN/],
    [{ brokers, bufferBytes: 1024 }, /from 65536/],
    [{ brokers, maxBlockMs: -1 }, /or Infinity/],
    [{ brokers, requestTimeoutMs: Infinity }, /requestTimeoutMs must be/],
    [{ brokers, acks: 2 }, /one of "all", -1, 0, 1/],
    [{ brokers, compression: 'brotli' }, /"zstd"/],
    [{ brokers, partitioner: 'random' }, /"crc32" or a function/],
    [{ brokers, interceptors: [{ onsend() {} }] }, /onSend or onOutcome/],
    [{ brokers, acks: 1, idempotent: true }, /idempotent needs acks/],
    [{ brokers, acks: 1, transactionalId: 't' }, /transactionalId needs/],
    [{ brokers, lingerMs: 100, deliveryTimeoutMs: 100 }, /Raise deliveryTimeoutMs/],
  ])('refuses %j', async (options, message) => {
    const error = await errorOf(() => createProducer(options));
    expect(error).toMatchObject({ code: 'INVALID_OPTION', written: 'no' });
    expect(error.message).toMatch(message);
  });

  it('checks the options of topics, threads and calls', async () => {
    const { producer, logs, values } = await setUp();
    const calls = [
      [() => producer.topic('logs', { valueSerialiser: String }), /Did you mean valueSerializer/],
      [() => attach(producer.handle, { onerror() {} }), /Did you mean onError/],
      [() => attach(JSON.parse(JSON.stringify(producer.handle))), /does not survive JSON/],
      [() => attach(undefined), /takes producer.handle/],
      [() => attach({ millrace: { ...producer.handle.millrace, layoutVersion: 0 } }), /another version/],
      [() => logs.send({ value: 'a' }, { timeout: 5 }), /Did you mean timeoutMs/],
      [() => logs.tryAppend({ value: 'a' }, { timeoutMs: 5 }), /a callback or nothing/],
      [() => producer.flushSync({ timeoutMs: -1 }), /0 or more/],
      [() => producer.close({ signal: true }), /an AbortSignal/],
    ];
    for (const [call, message] of calls) {
      expect(await errorOf(call)).toMatchObject({
        code: 'INVALID_OPTION',
        message: expect.stringMatching(message),
      });
    }
    await producer.flush();
    expect(values()).toEqual([]);
  });

  it('takes undefined as absent, and Infinity for the two long waits', async () => {
    const { logs } = await setUp({ acks: undefined, maxBlockMs: Infinity, deliveryTimeoutMs: Infinity });
    expect(await logs.send({ value: 'a' }, { timeoutMs: Infinity })).toMatchObject({ offset: 0 });
  });

  it.each([
    [0, null],
    [1, 0],
  ])('turns idempotence off for acks %i', async (acks, offset) => {
    const { logs } = await setUp({ acks });
    expect(await logs.send({ value: 'a' })).toMatchObject({ offset });
  });

  it('shows no internals', async () => {
    const { producer, logs } = await setUp();
    expect([Object.keys(producer), Object.keys(logs)]).toEqual([['handle'], ['name']]);
    expect(inspect(logs)).not.toMatch(/arena|session/);
  });
});
