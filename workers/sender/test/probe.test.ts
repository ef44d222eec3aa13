import { expect, it } from 'vitest';
import { Batch, Doubt } from '../src/core/batch';
import { WRITTEN } from '../src/core/payload';
import { Probe } from '../src/core/probe';

const inDoubt = (changes) => ({ ...new Batch({ defect: null }), doubt: Doubt.underItsNumbers, ...changes });
const CONNECTION = {};

it('skips each refused batch while a later one is in doubt, and gives up at the last', () => {
  const probe = new Probe();
  const queue = [inDoubt(), inDoubt(), inDoubt()];
  const steps = queue.map(() => [probe.onRefused(queue, CONNECTION, 0), probe.skipped]);
  expect(steps).toEqual([
    ['probing', 1],
    ['probing', 2],
    ['unprovable', 0],
  ]);
});

it('looks no further than the five batches that can have been sent', () => {
  const probe = new Probe();
  const queue = Array.from({ length: 7 }, () => inDoubt());
  expect(
    queue
      .slice(0, 5)
      .map(() => probe.onRefused(queue, CONNECTION, 0))
      .at(-1),
  ).toBe('unprovable');
});

it.each([
  ['the next is acknowledged', {}, { acknowledgement: WRITTEN }, 'answered'],
  ['the next was never in doubt', {}, { doubt: Doubt.none }, 'unprovable'],
  ['the next cannot be sent', {}, { payload: { defect: {} } }, 'unprovable'],
  ['it was refused every time', { doubt: Doubt.none }, { acknowledgement: WRITTEN }, 'unprovable'],
  [
    'it was split or renumbered',
    { doubt: Doubt.underOtherNumbers },
    { acknowledgement: WRITTEN },
    'unprovable',
  ],
  ['the next does not follow its numbers', { leavesGap: true }, { acknowledgement: WRITTEN }, 'unprovable'],
])('if %s, that decides about a refused batch', (_, refused, next, verdict) => {
  expect(new Probe().onRefused([inDoubt(refused), inDoubt(next)], CONNECTION, 0)).toBe(verdict);
});

it.each([
  [CONNECTION, 9999, 1],
  [CONNECTION, 10_000, 0],
  [{}, 1, 0],
])('trusts a refusal only briefly, and on its own connection (%#)', (connection, nowMs, skipped) => {
  const probe = new Probe();
  const queue = [inDoubt(), inDoubt()];
  probe.onRefused(queue, CONNECTION, 0);
  probe.review(queue, connection, nowMs);
  expect(probe.skipped).toBe(skipped);
});

it.each([
  ['follows the skipped records', 9, 13, 0, true],
  ['follows those and records of others', 9, 20, 9, true],
  ['follows them in a log whose end is unknown', -1, 3, 0, true],
  ['has no offset, from a broker that refuses all after losing its state', 9, null, -1, true],
  ['leaves no room for them', 9, 12, 0, false],
  ['starts a topic that was created again', -1, 0, 0, false],
  ['leaves no room in what is left of the log', -1, 13, 11, false],
  ['is in a log that has lost our last batch', 9, 20, 10, false],
])(
  'judges the skipped batches by a later one that %s',
  (_, lastOffset, baseOffset, logStartOffset, isProven) => {
    const probe = new Probe();
    const acknowledgement = { baseOffset, logStartOffset, appendTimeMs: -1 };
    const queue = [1, 2].map((recordCount) => inDoubt({ payload: { recordCount } }));
    queue.push(inDoubt({ acknowledgement }));
    probe.onRefused(queue, CONNECTION, 0);
    probe.onRefused(queue, CONNECTION, 0);
    expect(probe.conclude(queue, lastOffset)).toBe(isProven);
    expect(queue.map((batch) => batch.acknowledgement !== null)).toEqual([isProven, isProven, true]);
    expect(probe.skipped).toBe(0);
  },
);
