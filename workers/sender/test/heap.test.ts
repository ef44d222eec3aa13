import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Heap, HeapEntry } from '../src/core/heap';

it('gives its items by time and then by arrival, after any moves between two heaps', () => {
  const step = fc.tuple(fc.nat(30), fc.nat(1), fc.option(fc.nat(8)));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps) => {
      const heaps = [new Heap(), new Heap()];
      const entries = Array.from({ length: 31 }, (_, item) => new HeapEntry(item));
      const model = new Map();
      for (const [item, heap, atMs] of steps) {
        const before = model.get(item);
        if (atMs === null) heaps[heap].delete(entries[item]);
        else heaps[heap].set(entries[item], atMs);
        if (atMs === null ? before?.heap !== heap : before?.heap === heap && before.atMs === atMs) continue;
        model.delete(item);
        if (atMs !== null) model.set(item, { item, heap, atMs });
      }
      for (const [index, heap] of heaps.entries()) {
        const expected = [...model.values()].filter((entry) => entry.heap === index);
        for (const { item, atMs } of expected.sort((one, other) => one.atMs - other.atMs)) {
          expect([heap.firstBy(atMs - 1), heap.firstBy(atMs)]).toEqual([undefined, item]);
          heap.delete(entries[item]);
        }
        expect(heap.firstAtMs).toBe(Infinity);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});
