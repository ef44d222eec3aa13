import { beforeAll, describe, expect, it } from 'vitest';
import { HARSH_INCIDENTS, PASSING_INCIDENTS } from './simulation/incidents';
import { PRODUCE_ERRORS } from './simulation/produce-model';
import { simulate } from './simulation/simulate';
import { SPOOL_INCIDENTS } from './simulation/spool/service';
import { DISK_WEATHER, simulateSpool } from './simulation/spool/simulate';
import { HARSH_WEATHER, PASSING_WEATHER } from './simulation/weather';

describe('1,000 seeds of the sender against a faulty cluster', () => {
  const tally = new Map();
  let violations: string[];
  beforeAll(() => {
    violations = Array.from({ length: 1000 }, (_, index) => simulate(index + 1, { tally })).filter(Boolean);
  });

  it('break no promise', () => {
    expect(violations).toEqual([]);
  });

  it('meet every fault and every error', () => {
    const { passing, refusing, sequence, fatal } = PRODUCE_ERRORS;
    const situations = [
      ...Object.keys({ ...PASSING_WEATHER, ...HARSH_WEATHER, ...PASSING_INCIDENTS, ...HARSH_INCIDENTS }),
      ...[10, 46, ...passing, ...refusing, ...sequence, ...fatal].map((code) => `produce error ${code}`),
      'bad records named',
      'batch let past a gap',
      'closed in the storm',
      'failure reported',
      'record staged',
      'waited for room',
      'expired while the socket held it',
      'failed, written: maybe',
      'failed, written: no',
      'late EndTxn met the next transaction, v1',
      'late EndTxn met the next transaction, v2',
      'leader hint',
      'pipeline full',
      'producer id replaced',
      'repeat recognised',
      'sequence wrapped',
      'stale metadata',
      'throttled',
      'topic released',
      'transaction aborted',
      'transaction committed',
      'transaction timed out',
      'transaction unknown',
    ];
    expect(situations.filter((situation) => !tally.has(situation))).toEqual([]);
  });
});

it('lets go of an expired batch that a socket still holds when the producer has closed', () => {
  expect([14_618, 16_706, 24_729].map((seed) => simulate(seed)).filter(Boolean)).toEqual([]);
});

it('replays a seed event for event', () => {
  function traceOf(seed) {
    const lines = [];
    simulate(seed, { onTrace: (line) => lines.push(line) });
    return lines;
  }
  for (let seed = 1; seed <= 20; seed++) expect(traceOf(seed)).toEqual(traceOf(seed));
  expect(traceOf(1)).not.toEqual(traceOf(2));
});

describe('250 seeds with a spool, a faulty disk and restarts', () => {
  const tally = new Map();
  let violations: string[];
  beforeAll(() => {
    violations = Array.from({ length: 250 }, (_, index) => simulateSpool(index + 1, { tally })).filter(
      Boolean,
    );
  });

  it('break no promise', () => {
    expect(violations).toEqual([]);
  });

  it.each([
    ['damage after a full disk has taken the spare snapshot', 61_884],
    ['a broker that doubts its own state while a later batch is probed', 78_641],
    ['a batch that was too large, before one that a forgetful broker took', 84_234],
    ['a renumbered batch in doubt at a restart of its broker', 85_886],
  ])('nor does the rare seed with %s', (_, seed) => {
    expect(simulateSpool(seed)).toBeFalsy();
  });

  it('meet every fault', () => {
    const situations = [
      ...Object.keys({ ...SPOOL_INCIDENTS, ...DISK_WEATHER }),
      'damage reported',
      'delivered across a restart',
      'directory change lost',
      'possible duplicates counted',
      'restart with a batch in doubt',
      'segment compacted',
      'unsynced write torn',
      'write met a full disk',
    ];
    expect(situations.filter((situation) => !tally.has(situation))).toEqual([]);
  });
});
