import { expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../src/clock';
import { Health } from '../src/monitoring/health';
import { WaitReporter } from '../src/monitoring/wait-reporter';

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
