import { expect, it } from 'vitest';
import { AwaitedDeques, MAX_UNTOLD_APPENDS } from '../src/append/awaited-deques';
import { DEQUE_COUNT, Deque, dequeAt } from '../src/layout';

const endOfTurn = () => new Promise((resolve) => setImmediate(resolve));

it('flags a deque at the end of the turn, and during a turn with many appends', async () => {
  const words = new Int32Array(new SharedArrayBuffer(4 * dequeAt(DEQUE_COUNT)));
  const awaited = new AwaitedDeques(words);
  const deque = dequeAt(0);
  const takeFlag = () => Atomics.exchange(words, deque + Deque.awaited, 0);

  for (let count = 0; count < MAX_UNTOLD_APPENDS; count++) awaited.note(deque);
  expect(takeFlag()).toBe(0);
  awaited.note(deque);
  expect(takeFlag()).toBe(1);

  // The last append came after that flag, so it needs another.
  await endOfTurn();
  expect(takeFlag()).toBe(1);
  await endOfTurn();
  expect(takeFlag()).toBe(0);
});
