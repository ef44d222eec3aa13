import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sampleFile } from '../../../test/support/manual';
import { page } from '../src/contention/page';
import { crowdingNote, rows } from '../src/contention/table';
import { runCli, scratch } from './support';

const contention = (words, cwd) => runCli(['contention', ...words.split(' ')], { cwd });

it('measures every design, with ample memory and without', async () => {
  const { code, stdout, stderr } = await contention(
    '--threads 2 --keys hot --memory ample,exhausted --runs 2 --ms 20 --json',
  );
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('2 of 2: threads 2, partitions 12, keys hot, memory exhausted');
  const results = JSON.parse(stdout);
  expect(results.map(({ design, memory }) => `${design} ${memory}`)).toEqual(
    ['ample', 'exhausted'].flatMap((memory) =>
      ['segmented', 'global', 'held', 'owner', 'per-thread'].map((design) => `${design} ${memory}`),
    ),
  );
  for (const { recordsPerSecond, recordsPerSecondRange, waitUs, fairness } of results) {
    const ascending = [1, recordsPerSecondRange[0], recordsPerSecond, recordsPerSecondRange[1]];
    expect(ascending).toEqual(ascending.toSorted((a, b) => a - b));
    expect(waitUs.max).toBeGreaterThanOrEqual(waitUs.p99);
    expect(fairness).toBeGreaterThanOrEqual(0.5);
  }
});

it("ranks the manual's locks, and reports each broken one by its fault", async () => {
  const { folder, path, write } = scratch();
  const locks = {
    'spin.mjs': sampleFile('docs/contention.md', 'spin.mjs'),
    'ticket.mjs': sampleFile('docs/contention.md', 'ticket.mjs'),
    'none.cjs': 'module.exports = { lock() {}, unlock() {} };',
    'stuck.mjs': 'export const lock = (state) => Atomics.wait(state, 0, 0), unlock = lock;',
    'throws.mjs':
      'export function lock(_, thread) { if (thread === 1) throw Error("oops"); } export const unlock = lock;',
    'async.mjs': 'export async function lock() {} export function unlock() {}',
    'half.mjs': 'export function lock() {}',
  };
  const flags = Object.entries(locks).map(([name, source]) => write(name, source) && `--lock ${name}`);
  const { code, stdout, stderr } = await contention(
    `--designs segmented --threads 3 --partitions 1 --keys keyed --runs 1 --ms 300 --html r.html ${flags.join(' ')}`,
    folder,
  );
  expect(code).toBe(1);
  expect(stdout.match(/segmented|\w+\.[cm]js/g).sort(), stderr).toEqual([
    'segmented',
    'spin.mjs',
    'ticket.mjs',
  ]);
  expect(stderr).toMatch(/none.cjs failed, and is not ranked/);
  expect(stderr).toMatch(/stuck.mjs failed.*stuck in the lock/);
  expect(stderr).toMatch(/throws.mjs failed.*oops/);
  expect(stderr).toMatch(/async.mjs failed.*plain function/);
  expect(stderr).toMatch(/half.mjs failed.*export a function unlock/);
  const html = readFileSync(path('r.html'), 'utf8');
  expect(html).toMatch(/stuck.mjs failed[\s\S]*var uPlot[\s\S]*"label":"ticket.mjs"/);
  expect(html).not.toMatch(/\s(src|href)=/);
});

it.each([
  ['--threads 1,0', 'Each item of --threads must be a whole number from 1 to 128, not "0"'],
  ['--partitions 1000000', 'from 1 to 10000'],
  ['--designs segmented,', 'must be one of segmented, global'],
  ['--runs 100 --ms 60000', 'would take 3001 minutes'],
  ['--lock missing.mjs', 'there is no file missing.mjs'],
  ['--html missing/r.html', '--html cannot write missing/r.html'],
])('refuses %s', async (words, message) => {
  expect(await contention(words, scratch().folder)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

it('ranks by rate within a scenario, and keeps a name as text', () => {
  const waitUs = { p50: 0.1, p90: 1, p99: 1, p999: 1, p9999: 1, max: 1234 };
  const result = (design, threads, rate) => ({
    ...{ design, threads, partitions: 1, keys: 'hot', memory: 'ample', waitUs, fairness: 1 },
    ...{ recordsPerSecond: rate, recordsPerSecondRange: [rate, 2 * rate] },
  });
  const results = [result('a', 1, 1e6), result('</script><b>', 1, 2e6), result('a', 2, 3e6)];
  expect(rows(results).map((cells) => cells.slice(3, 7))).toEqual([
    ['Threads', 'Design', 'Records/s', 'Range'],
    ['1', '</script><b>', '2.00M', '2.00M to 4.00M'],
    ['', 'a', '1.00M', '1.00M to 2.00M'],
    ['2', 'a', '3.00M', '3.00M to 6.00M'],
  ]);
  expect(page(results, ['</script><b>'])).not.toContain('<b>');
});

it('counts the draining thread when it compares threads with cores', () => {
  const plan = { scenarios: [{ threads: 1 }, { threads: 4 }] };
  expect([crowdingNote(plan, 4), crowdingNote(plan, 5)]).toEqual([
    expect.stringMatching(/more threads than cores/),
    undefined,
  ]);
});
