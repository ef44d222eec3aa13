import { expect, it } from 'vitest';
import { Loader } from '../src/batches/spool/loader';
import { HeapEntry } from '../src/core/heap';

const MEMORY_BYTES = 2_000_000;
const FILLED = { needsRecords: false };

/** A flowing partition at the start of the log, which the loader has reviewed. */
function reviewed(loader, fields) {
  const backlog = {
    partition: { health: 'well' },
    batches: [],
    heldBytes: 0,
    loadedFrames: 0,
    countedBytes: 0,
    countedFrames: 0,
    readOffset: 0,
    readLimit: Infinity,
    onChanged() {},
    onRead(toOffset) {
      this.readOffset = toOffset;
    },
    ...fields,
  };
  backlog.turn = new HeapEntry(backlog);
  loader.review(backlog, 1, 0);
  return backlog;
}

it.each([
  [10, true],
  [10_000, false],
])('with a tenth of the memory in %i frames, reading ahead is %s', (loadedFrames, readsAhead) => {
  const loader = new Loader({}, MEMORY_BYTES);
  const backlog = reviewed(loader, { batches: [FILLED], heldBytes: MEMORY_BYTES / 10, loadedFrames });
  expect(loader.choose() === backlog).toBe(readsAhead);
});

it('while memory is full, one read serves every partition that has no batch, and no other', () => {
  const loader = new Loader({}, MEMORY_BYTES);
  const backlogs = [[], [], [FILLED], []].map((batches) => reviewed(loader, { batches }));
  reviewed(loader, { batches: [FILLED], heldBytes: MEMORY_BYTES });
  loader.distribute({ fromOffset: 0, toOffset: 50, batches: [] }, loader.choose(), () => undefined);
  expect(backlogs.map(({ readOffset }) => readOffset)).toEqual([50, 50, 0, 50]);
});
