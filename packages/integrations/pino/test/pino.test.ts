import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import transport, { destination } from 'millrace/pino';
import { startBroker } from 'millrace/testing';
import pino from 'pino';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';
import { workerFile } from '../../../../test/support/worker-file';

const SMALL = { bufferBytes: 4 * 2 ** 20 };
const upTo = (count) => [...Array(count).keys()];
const lineNumbers = (values) => values.map((value) => JSON.parse(value).line);
const catchWarnings = () => vi.spyOn(process, 'emitWarning').mockImplementation(() => {}).mock.calls;

afterEach(() => vi.restoreAllMocks());

describe('the last lines survive', () => {
  it.for([
    ['main', 'exit', 3, 1],
    ['main', 'crash', 1, 1],
    ['main', 'return', 0, 1],
    ['workers', 'exit', 3, 3],
    ['workers', 'crash', 1, 3],
    ['workers', 'terminate', 0, 3],
    ['transport', 'exit', 3, 1],
    ['transport', 'crash', 1, 1],
    ['transport', 'return', 0, 1],
    ['targets', 'exit', 3, 1],
  ])('logged through %s, ended by %s', async ([route, ending, status, threads], { onTestFinished }) => {
    const broker = await startBroker();
    onTestFinished(() => broker.close());
    const args = [workerFile(import.meta.url, 'logging'), broker.address, route, ending];
    const result = await promisify(execFile)(process.execPath, args, { timeout: 50_000 }).catch(
      (error) => error,
    );
    expect(result.killed, 'the program hung').toBeFalsy();
    expect(result.code ?? 0, result.stderr).toBe(status);

    const lines = broker.records('logs').map(({ value }) => JSON.parse(value));
    expect(lines).toHaveLength(threads * 1000);
    for (const id of new Set(lines.map(({ threadId }) => threadId))) {
      const own = lines.filter(({ threadId }) => threadId === id);
      expect(own).toMatchObject(upTo(1000).map((line) => ({ line, msg: 'é\n✓' })));
    }
  });
});

describe('destination', () => {
  it('takes lines before Kafka answers, even where the producer has a function partitioner', async () => {
    const { broker, producer } = await brokerAndProducer({ partitioner: () => 0 });
    broker.faults.pause();
    const stream = destination(producer, { topic: 'logs', key: 'host-1', whenFull: 'drop' });
    const logger = pino({ base: null, timestamp: false, crlf: true }, stream);
    logger.child({ part: 'a' }).warn('first');
    broker.faults.resume();
    await promisify(logger.flush).call(logger);
    const stored = broker.records('logs').map(({ key, value }) => [`${key}`, `${value}`]);
    expect(stored).toEqual([['host-1', '{"level":40,"part":"a","msg":"first"}']]);
  });

  it('blocks while the buffer is full, and loses nothing', async () => {
    const { broker, producer, values } = await brokerAndProducer(SMALL);
    broker.faults.pause();
    const done = once(
      new Worker(workerFile(import.meta.url, 'flood'), { workerData: producer.handle }),
      'message',
    );
    await vi.waitUntil(() => producer.stats().buffer.waiters > 0, { timeout: 30_000 });
    broker.faults.resume();
    expect(await done).toEqual([0]);
    await producer.flush();
    expect(lineNumbers(values('logs'))).toEqual(upTo(10_000));
  });

  it('or drops, with an exact count and one warning', async () => {
    const warnings = catchWarnings();
    const { broker, producer, values } = await brokerAndProducer(SMALL);
    broker.faults.pause();
    const stream = destination(producer, { topic: 'logs', whenFull: 'drop' });
    const logger = pino(stream);
    for (let line = 0; line < 6000; line++) logger.info({ line }, 'x'.repeat(1000));
    broker.faults.resume();
    await producer.flush();
    expect(stream.dropped).toBeGreaterThan(0);
    expect(values('logs')).toHaveLength(6000 - stream.dropped);
    expect(warnings).toEqual([[expect.stringContaining('buffer is full'), { code: 'MILLRACE_LOG_DROPPED' }]]);

    logger.info({ line: 'after' });
    await producer.flush();
    expect(lineNumbers(values('logs')).at(-1)).toBe('after');
  });

  it('counts, and does not throw, a line that is too large or too late', async () => {
    const warnings = catchWarnings();
    const { producer, values } = await brokerAndProducer();
    const stream = destination(producer, { topic: 'logs' });
    const logger = pino(stream);
    logger.info('x'.repeat(2 ** 21));
    logger.info({ line: 1 });
    await producer.close();
    logger.fatal('closed');
    expect([stream.dropped, lineNumbers(values('logs'))]).toEqual([2, [1]]);
    expect(warnings[0][0]).toMatch(/maxRequestBytes/);
  });

  it('refuses bad options', async () => {
    const { producer } = await brokerAndProducer();
    expect(() => destination(producer.handle, { topic: 'logs' })).toThrow(/takes a producer/);
    expect(() => destination(producer)).toThrow(/needs a topic/);
    expect(() => destination(producer, { topic: 'logs', whenFull: 'wait' })).toThrow(/"block" or "drop"/);
    expect(() => destination(producer, { topic: 'logs', onFull: 'drop' })).toThrow(/Unknown option "onFull"/);
    expect(() => transport({ topic: 'logs', brokers: 'localhost' })).toThrow(/producer: { brokers }/);
  });
});

it('the transport joins lines that arrive in pieces, and keeps an unfinished last one', async ({
  onTestFinished,
}) => {
  const broker = await startBroker();
  onTestFinished(() => broker.close());
  const stream = transport({ topic: 'logs', producer: { brokers: broker.address, flushOnExitMs: 30_000 } });
  for (const chunk of ['o', 'ne\r', '\ntw', Buffer.of(0xc3), Buffer.of(0xb6), '\n\nthr']) stream.write(chunk);
  await once(stream.end('ee'), 'close');
  expect(broker.records('logs').map(({ value }) => `${value}`)).toEqual(['one', 'twö', 'three']);
});
