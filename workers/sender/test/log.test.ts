import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Log, MAX_SUBJECTS, SUMMARY_EVERY_MS } from '../src/io/log';

let lines: string[];
let log: Log;
beforeEach(() => {
  vi.useFakeTimers();
  lines = [];
  log = new Log(({ message }) => lines.push(message));
});
afterEach(() => vi.useRealTimers());

const fail = (topic, partition) =>
  log.add({ level: 'error', message: `Topic "${topic}" partition ${partition}: it failed.` });

it('names each failing topic at once, and then sums up its batches', () => {
  for (let partition = 0; partition < 500; partition++) fail('a', partition);
  fail('b', 0);
  expect(lines.splice(0)).toEqual(['Topic "a" partition 0: it failed.', 'Topic "b" partition 0: it failed.']);
  vi.advanceTimersByTime(SUMMARY_EVERY_MS);
  expect(lines.splice(0)).toEqual([
    '499 more in the last 10 s. The latest: Topic "a" partition 499: it failed.',
  ]);
  fail('a', 7);
  expect(lines).toEqual([]);
});

it('keeps no timer after a quiet spell, and then writes at once again', () => {
  fail('a', 0);
  vi.advanceTimersByTime(SUMMARY_EVERY_MS);
  expect(vi.getTimerCount()).toBe(0);
  fail('a', 0);
  expect(lines).toHaveLength(2);
});

it('counts the entries of thousands of topics in a few lines', () => {
  for (let topic = 0; topic < 5000; topic++) fail(topic, 0);
  vi.advanceTimersByTime(SUMMARY_EVERY_MS);
  expect(lines).toHaveLength(MAX_SUBJECTS + 2);
  expect(lines.at(-1)).toMatch(`${5000 - MAX_SUBJECTS - 1} more`);
});
