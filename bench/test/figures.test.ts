import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { againstTable, otherCheckout } from '../lib/against';
import { replaceSection } from '../lib/publish';
import { interleave, percentile, summarize } from '../lib/statistics';
import { toSample } from '../producers/contestant';
import { headlineOf } from '../producers/headline';
import { rowTable } from '../producers/report';
import { rows } from '../producers/rows';
import { senderCost } from '../producers/sender-cost';
import { winnerOf } from '../producers/sweep';
import { besideCells, tables } from '../producers/tables';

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
    expect(sample).toMatchObject({ recordsPerSecond: 2000, recordsPerCpuSecond: 4000, cpuPercent: 50 });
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
    expect(ratios(resultsOf('keyed', rounds))).toEqual(['2.00 (1.00–3.00)', '0.167 (0.125–0.500)', '1']);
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
      ['a', '200', '200', '1.00 (0.500–2.00)'],
    ]);
  });
});

it('refuses to compare with a folder that holds no built millrace', () => {
  expect(() => otherCheckout({ against: import.meta.dirname })).toThrow('has no dist/index.js');
});

describe('a lead', () => {
  const cells = (rounds, metric = 'recordsPerSecond') =>
    besideCells(resultsOf('keyed', rounds, metric), ['java', 'franz-go'], metric);

  it.each([
    [[200, 300, 400], '**3.00 (2.00–4.00)**'],
    [[90, 300, 400], '3.00 (0.900–4.00)'],
    [[100.1, 300, 400], '3.00 (1.00–4.00)'],
  ])('is bold only if its range excludes 1: %j', (millrace, lead) => {
    expect(cells({ millrace, java: [100, 100, 100] })).toEqual(['300/s', '*100/s*', '', lead]);
  });

  it('is below 1 for more latency', () => {
    expect(cells({ millrace: [4, 4], java: [3, 3], 'franz-go': [2, 2] }, 'latencyP50Ms').at(-1)).toBe(
      '0.500',
    );
  });

  it('is never against a peer that ran only the first round', () => {
    expect(cells({ millrace: [900, 300, 300], java: [300, 100, 100], 'franz-go': [150] })[1]).toBe('*100/s*');
  });
});

it("keeps a peer's default unless another setting beat it in every round", () => {
  const standard = [10, 10, 10];
  expect(winnerOf([standard, [20, 20, 9]])).toBe(0);
  expect(winnerOf([standard, [20, 20, 9], [11, 11, 11], [12, 13, 11]])).toBe(3);
});

it("parts the sender's cost into that of a byte and that of a batch", () => {
  // A full sender that spends 0.5 ns on a byte and 10 µs on a batch of this many 100-byte records.
  const sample = (records) => ({
    senderCpuPercent: 100,
    recordsPerSecond: (1e9 * records) / (50 * records + 10_000),
    batchKilobytes: records * 0.11,
    bytesPerRecord: 110,
  });
  expect(senderCost(sample(1800), sample(10), 100).map((cost) => +cost.toFixed(3))).toEqual([0.5, 10, 1800]);
});

it('begins the headline with an awaited send, and names every loss', () => {
  const head = '| Job | millrace | A | B | Lead |\n| - | - | - | - | - |\n';
  const awaited = `| ${rows['await-1'].title} | 9/s | 1/s | *3/s* | **3.00 (2.00–4.00)** |\n`;
  const sections = {
    everyday: `${head}| Won | 2/s | *1/s* | 1/s | **2.00** |\n${awaited}\nCommit 1234567.`,
    'everyday-kafka': `${head}| Lost | 1/s | *2/s* | 1/s | 0.500 (0.400–0.600) |`,
  };
  const [leads, losses] = headlineOf((name) => sections[name] ?? '').split('\n\n');
  expect(linesOf(leads)).toEqual([[rows['await-1'].title, '9/s', '3/s (B)', '**3.00 (2.00–4.00)**']]);
  expect(losses).toBe('millrace is also behind at: Lost on Kafka (0.5).');
});

it.each([
  ['README.md', 'headline'],
  ...[...Object.keys(tables), 'spool', 'ingest'].map((name) => ['docs/performance.md', name]),
])('%s has a place for the %s', (path, name) => {
  const page = readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const once = replaceSection(page, name, 'costs $& and $1');
  expect(once).toContain('-->\ncosts $& and $1\n<!--');
  expect(replaceSection(once, name, 'new')).toBe(replaceSection(page, name, 'new'));
});
