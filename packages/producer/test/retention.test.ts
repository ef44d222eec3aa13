import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { errorOf, setUp } from './fixture';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

it.for([
  ['send', (topic, message) => topic.send(message, { timeoutMs: 50_000 })],
  ['sendBatch', (topic, message) => topic.sendBatch([message])],
])("%s lets go of the caller's message before the outcome", async ([, send]) => {
  const { faults, logs } = await setUp();
  faults.pause();
  let message = { value: Buffer.alloc(10_000) };
  const reference = new WeakRef(message);
  const sending = send(logs, message);
  message = null;
  await nextTurn();
  collectGarbage();
  const isKept = reference.deref() !== undefined;
  faults.resume();
  await sending;
  expect(isKept).toBe(false);
});

it('lets go of the last promise, which holds its async context', async () => {
  const { producer, logs } = await setUp();
  const reference = new WeakRef(logs.send({ value: 'a' }));
  await producer.flush();
  await nextTurn();
  collectGarbage();
  expect(reference.deref() === undefined).toBe(true);
});

it('lets go of a value that it has refused', async () => {
  const { logs } = await setUp();
  let value = Buffer.alloc(5_000_000);
  const reference = new WeakRef(value);
  expect((await errorOf(logs.send({ value }))).code).toBe('RECORD_TOO_LARGE');
  value = null;
  await nextTurn();
  collectGarbage();
  expect(reference.deref() === undefined).toBe(true);
});
