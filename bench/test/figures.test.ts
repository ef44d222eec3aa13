import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { replaceSection } from '../lib/publish';
import { interleave, percentile, summarize } from '../lib/statistics';
import { verdictCells } from '../lib/verdict';
import { toSample } from '../producers/contestant';
import { headlineTable } from '../producers/headline';
import { targetsOf } from '../producers/targets';

const rowOf = (rates) => ({
  entrants: Object.fromEntries(
    Object.entries(rates).map(([name, median]) => [name, { figures: { recordsPerSecond: { median } } }]),
  ),
});

describe('a run', () => {
  const run = { acknowledged: 1000, seconds: 0.5, cpuSeconds: 0.25 };

  it('is rated by what the receiver gained', () => {
    const sample = toSample(run, { records: 50 }, { records: 1050 });
    expect(sample).toMatchObject({ recordsPerSecond: 2000, cpuNsPerRecord: 250_000, cpuPercent: 50 });
  });

  it.each([
    [{ records: 999 }, '999 arrived'],
    [{ records: 1001 }, '1001 arrived'],
    [{ records: 1000, outOfSequence: 1 }, 'out of sequence'],
  ])('is void if the receiver has %j', (after, message) => {
    expect(() => toSample(run, { records: 0 }, after)).toThrow(message);
  });
});

it('gives each entrant every place in the order', async () => {
  let turn = 0;
  expect(await interleave(['a', 'b'], 2, async () => turn++)).toEqual([
    [0, 3],
    [1, 2],
  ]);
});

it('takes medians and percentiles by value', () => {
  expect(summarize([10, 9, 100, 2])).toEqual({ median: 9.5, min: 2, max: 100 });
  expect([0.5, 0.99].map((share) => percentile([1, 2, 3, 4], share))).toEqual([2, 4]);
});

describe('a target', () => {
  const verdict = (rates) => verdictCells(targetsOf('promises', rowOf(rates))[0]).at(-1);

  it('is judged against the fastest rival', () => {
    expect(verdict({ millrace: 100, confluent: 1, platformatic: 10, kafkajs: 2 })).toBe('met');
    expect(verdict({ millrace: 99, confluent: 1, platformatic: 10, kafkajs: 2 })).toBe('**short**');
  });

  it('is not met by leaving a rival out', () => {
    expect(verdict({ millrace: 100, confluent: 1, kafkajs: 2 })).toBe('not measured');
  });
});

it('marks the winner in the headline, also when it is a peer', () => {
  const line = headlineTable({
    large: rowOf({ millrace: 200, java: 300, kafkajs: 100, confluent: 150 }),
  }).split('\n')[2];
  expect(
    line
      .split('|')
      .slice(2, -1)
      .map((cell) => cell.trim()),
  ).toEqual(['200', '**300**', '', '', '150']);
});

it.each([
  ['README.md', 'headline'],
  ...['targets', 'producers', 'versions', 'scaling', 'contention'].map((name) => [
    'docs/performance.md',
    name,
  ]),
])('%s has a place for the %s', (path, name) => {
  const page = readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const once = replaceSection(page, name, 'costs $& and $1');
  expect(once).toContain('-->\ncosts $& and $1\n<!--');
  expect(replaceSection(once, name, 'new')).toBe(replaceSection(page, name, 'new'));
});
