import { expect, it } from 'vitest';
import { Loader } from '../src/batches/spool/loader';
import { HeapEntry } from '../src/core/heap';

it.each([
  [10, true],
  [10_000, false],
])('with 200 KB of a 2 MB bound in %i frames, reading ahead is %s', (loadedFrames, readsAhead) => {
  const loader = new Loader({}, 2_000_000);
  const backlog = {
    partition: { health: 'well' },
    batches: [{ needsRecords: false }],
    heldBytes: 200_000,
    loadedFrames,
    countedBytes: 0,
    countedFrames: 0,
    readOffset: 0,
    readLimit: Infinity,
  };
  backlog.turn = new HeapEntry(backlog);
  loader.review(backlog, 1, 0);
  expect(loader.choose() === backlog).toBe(readsAhead);
});
