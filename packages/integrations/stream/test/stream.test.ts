import { once } from 'node:events';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { json } from 'millrace/serializers';
import { createWriteStream } from 'millrace/stream';
import { expect, it, vi } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';
import { eventually } from '../../../../test/support/eventually';

const SMALL = { bufferBytes: 4 * 2 ** 20 };
const numbered = (index) => String(index).padEnd(1000);

function source(count) {
  const progress = { pulled: 0 };
  function* messages() {
    while (progress.pulled < count) yield { value: numbered(progress.pulled++) };
  }
  return [Readable.from(messages()), progress];
}

it('holds its source back while the buffer is full, and then delivers everything in order', async () => {
  const { broker, producer, values } = await brokerAndProducer(SMALL);
  broker.faults.pause();
  const [readable, progress] = source(12_000);
  const finished = pipeline(readable, createWriteStream(producer.topic('t')));
  await eventually(() => producer.stats().buffer.waiters > 0);
  expect(progress.pulled * 1000).toBeLessThan(SMALL.bufferBytes + 50_000);
  broker.faults.resume();
  await finished;
  expect(values('t').map(Number)).toEqual([...Array(12_000).keys()]);
});

it('finishes only once the last record is acknowledged', async () => {
  const { broker, producer, values } = await brokerAndProducer();
  const topic = producer.topic('t', { valueSerializer: json });
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  const stream = createWriteStream(topic, { toMessage: (order) => ({ key: order.id, value: order }) });
  stream.end({ id: 'a' });
  await eventually(() => producer.stats().batches.retries > 0);
  expect(stream.writableFinished).toBe(false);
  broker.faults.clear();
  await once(stream, 'finish');
  expect(values('t')).toEqual(['{"id":"a"}']);
});

it('finishes an empty stream', async () => {
  const { producer } = await brokerAndProducer();
  await expect(pipeline([], createWriteStream(producer.topic('t')))).resolves.toBeUndefined();
});

it("fails with a broker's refusal, a bad chunk or an error of toMessage", async () => {
  const { broker, producer } = await brokerAndProducer();
  const write = (chunk, options) =>
    pipeline(Readable.from([chunk]), createWriteStream(producer.topic('t'), options));
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  await expect(write({ value: 'a' })).rejects.toMatchObject({ kafkaError: 'TOPIC_AUTHORIZATION_FAILED' });
  await expect(write('not a message')).rejects.toMatchObject({ code: 'INVALID_RECORD' });
  await expect(write('{', { toMessage: JSON.parse })).rejects.toThrow(SyntaxError);
  expect(() => createWriteStream(producer)).toThrow(/producer\.topic/);
});

it('fails when no room comes within maxBlockMs', async () => {
  const { broker, producer } = await brokerAndProducer({ ...SMALL, maxBlockMs: 300 });
  await producer.send({ topic: 't', value: 'first' }, { timeoutMs: 30_000 }).catch(() => {});
  broker.faults.pause();
  const warn = vi.spyOn(process, 'emitWarning');
  const failure = await pipeline(source(12_000)[0], createWriteStream(producer.topic('t'))).catch(
    (error) => error,
  );
  expect(failure).toMatchObject({ written: 'no' });
  warn.mockImplementation(() => {});
  await producer.close({ timeoutMs: 0 });
  warn.mockRestore();
});

it('stops waiting for room when aborted, and warns of a record that fails afterwards', async () => {
  const { broker, producer } = await brokerAndProducer(SMALL);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  broker.faults.pause();
  const controller = new AbortController();
  const stream = createWriteStream(producer.topic('t'), { signal: controller.signal });
  const finished = pipeline(source(12_000)[0], stream);
  await eventually(() => producer.stats().buffer.waiters > 0);
  controller.abort();
  await expect(finished).rejects.toMatchObject({ name: 'AbortError' });
  await eventually(() => producer.stats().buffer.waiters === 0);
  await producer.close({ timeoutMs: 0 });
  expect(warn.mock.calls).toMatchObject([[{ code: 'CLOSED' }]]);
  warn.mockRestore();
});

it('appends corked chunks as one run, through a full buffer and up to a bad one', async () => {
  const { broker, producer, values } = await brokerAndProducer(SMALL);
  const topic = producer.topic('t');
  const runs = vi.spyOn(topic, 'tryAppendMany');
  const stream = createWriteStream(topic);
  const failed = once(stream, 'error');
  broker.faults.pause();
  stream.cork();
  for (let index = 0; index < 6000; index++) stream.write({ value: index === 5990 ? 5 : numbered(index) });
  stream.uncork();
  expect(runs.mock.calls[0][0]).toHaveLength(6000);
  await eventually(() => producer.stats().buffer.waiters > 0);
  broker.faults.resume();
  expect(await failed).toMatchObject([{ code: 'INVALID_RECORD' }]);
  await producer.flush();
  expect(values('t').map(Number)).toEqual([...Array(5990).keys()]);
});

it('lets toMessage reuse its buffer, and has a record in the buffer when write returns', async () => {
  const { producer, values } = await brokerAndProducer();
  const reused = { value: Buffer.alloc(1) };
  const toMessage = (letter) => reused.value.write(letter) && reused;
  const stream = createWriteStream(producer.topic('t'), { toMessage });
  stream.cork();
  for (const letter of 'abc') stream.write(letter);
  stream.uncork();
  for (const letter of 'de') stream.write(letter);
  await producer.close();
  expect(values('t').join('')).toBe('abcde');
});
