import {
  BLOCK_BYTES,
  Control,
  Extent,
  freeChain,
  moveChain,
  NONE,
  Owner,
  QuotaId,
  stagingQuotaOf,
} from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { append, checkPool, Rig } from './rig';

function extentsOf(words, chain) {
  return chain === NONE ? [] : [chain, ...extentsOf(words, words[chain + Extent.next])];
}

const step = fc.record({
  action: fc.constantFrom(
    'take',
    'take',
    'take',
    'take',
    'giveBack',
    'commit',
    'commit',
    'free',
    'move',
    'die',
  ),
  slot: fc.integer({ min: 1, max: 3 }),
  quota: fc.nat(4),
  needed: fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 200 })),
  wanted: fc.nat(128),
  pick: fc.nat(),
});

it('no block is ever lost or owned twice', () => {
  const seen = { refusals: 0, chains: 0 };
  const blocks = fc.integer({ min: 1, max: 500 });
  fc.assert(
    fc.property(blocks, fc.array(step, { maxLength: 120, size: 'max' }), (blocks, steps) => {
      const rig = new Rig({ blocks });
      const { arena, words } = rig;
      /** Each chain, and the slot that holds it or `Owner.batch`. */
      const held = new Map();
      for (const { action, slot, quota, needed, wanted, pick } of steps) {
        const { pool } = rig.writer(slot);
        const holder = action === 'free' || action === 'move' ? Owner.batch : slot;
        const candidates = [...held.keys()].filter((chain) => held.get(chain) === holder);
        const chain = candidates[pick % candidates.length];
        if (action === 'take') {
          const admitted = pool.admits(quota, needed);
          const extents = extentsOf(words, pool.take(quota, needed, wanted));
          const taken = extents.reduce((sum, extent) => sum + words[extent + Extent.blocks], 0);
          expect(admitted ? taken >= needed && taken <= Math.max(needed, wanted) : taken === 0).toBe(true);
          if (admitted) held.set(extents[0], slot);
          else seen.refusals++;
          if (extents.length > 1) seen.chains++;
        } else if (action === 'die') {
          rig.recover(slot);
          for (const each of candidates) held.delete(each);
        } else if (chain === undefined) continue;
        else if (action === 'move') moveChain(words, chain, quota);
        else if (action === 'commit') {
          for (const extent of extentsOf(words, chain)) words[extent + Extent.owner] = Owner.batch;
          held.set(chain, Owner.batch);
        } else {
          if (action === 'free') freeChain(arena, chain);
          else pool.giveBack(chain);
          held.delete(chain);
        }
        checkPool(arena, held.keys());
      }
    }),
    { seed: 11, numRuns: 200 },
  );
  expect(Math.min(seen.refusals, seen.chains)).toBeGreaterThan(50);
});

function fill(rig, quota) {
  const { pool } = rig.writer(1);
  let blocks = 0;
  while (pool.take(quota, 1, 1) !== NONE) blocks++;
  return blocks;
}

it('a stalled broker stops at seven eighths of the buffer, and a second still leaves some', () => {
  const rig = new Rig({ blocks: 800 });
  expect(fill(rig, QuotaId.firstBroker)).toBe(700);
  expect(fill(rig, QuotaId.firstBroker + 1)).toBe(87);
  expect(fill(rig, QuotaId.firstBroker + 2)).toBeGreaterThan(0);
});

it('a new topic stages as much as a broker takes, and all of them together leave a sixteenth', () => {
  const rig = new Rig({ blocks: 800 });
  expect([0, 1, 2].map((topic) => fill(rig, stagingQuotaOf(topic)))).toEqual([700, 50, 0]);
  expect(fill(rig, QuotaId.firstBroker)).toBeGreaterThan(40);
});

it('missing topics stop at a quarter of the buffer', () => {
  expect(fill(new Rig({ blocks: 800 }), QuotaId.missing)).toBe(200);
});

it('a batch starts with as much memory as the last one had, and no more', () => {
  const rig = new Rig({ blocks: 1024, batchBytes: 512 * 1024 });
  const extentsOfBatch = (records) => {
    for (let count = 0; count < records; count++)
      append(rig.writer(1), rig.deque, { value: 'x'.repeat(200) });
    rig.detacher.detach(rig.deque, true);
    const blocks = [];
    for (let extent = rig.batches[0]; extent !== NONE; extent = rig.words[extent + Extent.next])
      blocks.push(rig.words[extent + Extent.blocks]);
    rig.drain();
    return blocks;
  };
  expect([60, 60, 1, 1].map(extentsOfBatch)).toEqual([[1, 3, 1, 5, 10, 20], [31], [31], [1]]);
});

it.each([100, 450, 900])('a batch of at most %i bytes takes no blocks that it cannot fill', (batchBytes) => {
  const rig = new Rig({ blocks: 1024, batchBytes });
  for (let count = 0; count < 40; count++) append(rig.writer(1), rig.deque, { value: 'x'.repeat(200) });
  const usedBlocks = 1024 - rig.words[Control.freeBlocks];
  rig.detacher.detach(rig.deque, true);
  expect(usedBlocks).toBeLessThanOrEqual(rig.batches.length * Math.ceil(batchBytes / BLOCK_BYTES));
});
