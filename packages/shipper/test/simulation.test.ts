import { expect, it } from 'vitest';
import { loadSimulation } from './simulation/load.js';

// SHIPPER_SEEDS=1-5000 runs more. A failure shows its seed, which replays it.
const [first, last = first] = (process.env.SHIPPER_SEEDS ?? '1-42').split('-').map(Number);

const simulate = await loadSimulation('whole');

it('keeps each line whole and in order through every rotation, slow compressors, outages and kills', {
  timeout: 3_600_000,
}, async () => {
  for (let seed = first; seed <= last; seed++) {
    const outcome = await simulate(seed);
    expect(outcome.fault, JSON.stringify(outcome, null, 1)).toBeUndefined();
    expect(outcome.lines).toBeGreaterThan(outcome.setting.stalls ? 0 : 50);
  }
});

it('joins pieces across a rotation, though the slow copy of an older file bears a later time', async () => {
  expect(await simulate(1411)).toMatchObject({
    setting: { rotation: 'renamecopy', isCri: true },
    fault: undefined,
  });
});

it.each([
  [752, 'copytruncate through another folder'],
  [2781, 'copytruncate'],
])(
  'keeps lines whole and in order if a truncated file begins as it did before (seed %d)',
  async (seed, rotation) => {
    const setting = { rotation, restarts: true, stalls: true, isSparse: true, isCri: false, names: ['app'] };
    expect((await simulate(seed, setting)).fault).toBeUndefined();
  },
);

it('replays a seed exactly', async () => {
  expect(await simulate(5, { restarts: true })).toEqual(await simulate(5, { restarts: true }));
});

it.each([
  [
    'repeated',
    "a file's kind is judged only as it is opened",
    { rotation: 'compress' },
    [
      ['file-text.ts', 'file.readHead(', 'file.readAt(0, '],
      ['identify.ts', 'file.isCompressed && file.hasChanged', 'false'],
    ],
  ],
  [
    'split',
    "the first search for a truncated file's copy is final",
    { rotation: 'copytruncate through another folder' },
    [['arrivals.ts', 'const mayHaveCopy = ', 'const mayHaveCopy = false && ']],
  ],
  [
    'split',
    'files that are read side by side share their memory',
    { rotation: 'create', names: ['app', 'web', 'db'] },
    [['feeder.ts', 'this.shares[share]', 'this.shares[0]']],
  ],
])('finds lines %s if %s', async (fault, _, given, edits) => {
  const faulty = await loadSimulation(`${fault} ${edits[0][0]}`, edits);
  const setting = {
    names: ['app'],
    isExact: true,
    isCri: false,
    restarts: false,
    hasOutages: false,
    stalls: false,
    ...given,
  };
  let found = {};
  for (let seed = 1; seed <= 200 && !found.fault?.startsWith(fault); seed++)
    found = await faulty(seed, setting);
  expect(found.fault).toMatch(RegExp(`^${fault}`));
  expect((await simulate(found.seed, setting)).fault).toBeUndefined();
});
