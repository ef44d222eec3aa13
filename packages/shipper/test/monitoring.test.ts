import { expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../src/clock';
import { Health } from '../src/monitoring/health';
import { WaitReporter } from '../src/monitoring/wait-reporter';
import { LimitedWarnings } from '../src/monitoring/warnings';

const statsOf = ({ delivered = 0, pending = 0, ageMs = 0, state = 'connecting', lastError = null }) => ({
  records: { delivered, pending },
  buffer: { oldestRecordAgeMs: ageMs },
  brokers: [
    { host: 'good', port: 1, state: 'ready', requestsInFlight: 0 },
    { host: 'mute', port: 2, state, requestsInFlight: 0 },
  ],
  lastError,
});

it.each([
  ['nothing waits', () => [false, 0, {}], true],
  ['records are acknowledged', (second) => [true, 0, { pending: 5, delivered: second }], true],
  ['a transform drops every line', (second) => [true, second, {}], true],
  ['records wait, though more are read', (second) => [false, second, { pending: 1 + second }], false],
  ['text waits outside the producer', () => [true, 0, {}], false],
])('judges health when %s', (_, activityAt, isHealthy) => {
  const health = new Health();
  for (let second = 0; second <= 10; second++) {
    expect(health.problem).toBeUndefined();
    const [hasWaitingText, lines, records] = activityAt(second);
    health.sample({ hasWaitingText, lines, stats: statsOf(records) }, second * 1000);
  }
  expect(health.problem).toEqual(
    isHealthy ? undefined : expect.stringMatching(/10 s. mute:2 has not answered/),
  );
  health.sample({ hasWaitingText: true, lines: 0, stats: statsOf({ delivered: 99, pending: 1 }) }, 11_000);
  expect(health.problem).toBeUndefined();
});

it('says which broker it waits for and why, again when the reason changes, and when the wait is over', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const warnings = [];
  let stats = statsOf({ ageMs: 6000, lastError: { message: 'Long ago.', atMs: Date.now() - 60_000 } });
  new WaitReporter({ stats: () => stats }, { warn: (message) => warnings.push(message), clock: systemClock });
  vi.advanceTimersByTime(30_000);
  stats = statsOf({
    ageMs: 36_000,
    state: 'down',
    lastError: { message: 'It timed out.', atMs: Date.now() },
  });
  vi.advanceTimersByTime(30_000);
  stats = statsOf({});
  vi.advanceTimersByTime(30_000);
  expect(warnings).toEqual([
    'Waiting for the brokers. mute:2 has not answered a new connection.',
    'Waiting for the brokers. mute:2 cannot be reached. It timed out.',
    'The wait for the brokers is over.',
  ]);
});

it("fails while most of one input's recent lines are bad", () => {
  const health = new Health();
  const sample = (second, lines, badLines) =>
    health.sample(
      {
        lines,
        counts: [
          { lines: 1e6 * second, badLines: 9 },
          { lines, badLines },
        ],
      },
      second * 1000,
    );
  sample(1, 100, 50);
  expect(health.problem).toBeUndefined();
  sample(2, 110, 60);
  expect(health.problem).toBe('Input 2 had 60 bad lines among its last 110.');
  for (let second = 3; second < 64; second++) sample(second, 110, 60);
  expect(health.problem).toBeUndefined();
});

it('gives ten warnings of a kind in a minute, and counts the rest', () => {
  const said = [];
  let endPeriod = () => {};
  const clock = {
    after(_, call) {
      endPeriod = call;
      return () => {};
    },
  };
  const warnings = new LimitedWarnings(clock, (message) => said.push(message));
  for (let file = 0; file < 100; file++) warnings.give(`/logs/${file}.log was truncated.`);
  warnings.give('The disk is full.');
  endPeriod();
  warnings.give('/logs/a.log was truncated.');
  expect(said.slice(9)).toEqual([
    '/logs/9.log was truncated.',
    'The disk is full.',
    'Left out 90 warnings like this: /logs/99.log was truncated.',
    '/logs/a.log was truncated.',
  ]);
});
