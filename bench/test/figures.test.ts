import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { againstTable, otherCheckout } from '../lib/against';
import { replaceSection } from '../lib/publish';
import { interleave, percentile, summarize } from '../lib/statistics';
import { toSample } from '../producers/contestant';
import { updateHeadline } from '../producers/headline';
import { rowTable } from '../producers/report';
import { rows } from '../producers/rows';

/** A row's results from each entrant's figure in each round. A string is why the entrant failed. */
const resultsOf = (row, rounds, metric = 'recordsPerSecond') =>
  Object.entries(rounds).map(([id, values]) => ({
    entrant: rows[row].entrants.find((entrant) => entrant.id === id),
    version: '1.0',
    ...(typeof values === 'string'
      ? { samples: [], error: values }
      : { samples: values.map((value) => ({ [metric]: value })) }),
  }));

const linesOf = (markdown) =>
  markdown
    .split('\n')
    .slice(2)
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );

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

describe('a ratio', () => {
  const ratios = (results) => linesOf(rowTable(results)).map((cells) => cells[2]);

  it('is taken round by round against the fastest peer', () => {
    const rounds = { millrace: [200, 900, 400], java: [50, 50, 50], librdkafka: [100, 300, 400] };
    expect(ratios(resultsOf('keyed', rounds))).toEqual([
      '2.00 (1.00 to 3.00)',
      '0.167 (0.125 to 0.500)',
      '1',
    ]);
  });

  it('of latency is against the peer with the least', () => {
    const results = resultsOf('latency', { millrace: [3], java: [2], librdkafka: [4] }, 'latencyP50Ms');
    expect(ratios(results)).toEqual(['1.50', '1', '2.00']);
  });

  it('is against the first line if there is no peer, and absent for a line that failed', () => {
    const results = resultsOf('calls', { base: [100], partitioner: [200], callback: 'ended' });
    expect(ratios(results)).toEqual(['1', '2.00', '']);
  });

  it('of two checkouts is ours over theirs', () => {
    expect(linesOf(againstTable([{ title: 'a', ours: [100, 600, 200], theirs: [200, 300, 200] }]))).toEqual([
      ['a', '200', '200', '1.00 (0.500 to 2.00)'],
    ]);
  });
});

it('refuses to compare with a folder that holds no built millrace', () => {
  expect(() => otherCheckout({ against: import.meta.dirname })).toThrow('has no dist/index.js');
});

it('replaces one line of the headline, keeps the others, and marks a winning peer too', () => {
  let markdown = updateHeadline('', '1kib', resultsOf('1kib', { millrace: [1] }));
  markdown = updateHeadline(markdown, 'keyed', resultsOf('keyed', { millrace: [500], java: [400] }));
  const rounds = { millrace: [200], java: [300], kafkajs: [100], confluent: [150] };
  markdown = updateHeadline(markdown, '1kib', resultsOf('1kib', rounds));
  expect(linesOf(markdown)).toEqual([
    [rows.keyed.title, '**500**', '400', '', '', ''],
    [rows['1kib'].title, '200', '**300**', '', '', '150'],
  ]);
});

it.each([['README.md', 'headline'], ...['keyed', 'calls'].map((name) => ['docs/performance.md', name])])(
  '%s has a place for the %s',
  (path, name) => {
    const page = readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
    const once = replaceSection(page, name, 'costs $& and $1');
    expect(once).toContain('-->\ncosts $& and $1\n<!--');
    expect(replaceSection(once, name, 'new')).toBe(replaceSection(page, name, 'new'));
  },
);
