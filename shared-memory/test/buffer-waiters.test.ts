import {
  BufferWaiters,
  Control,
  freeChain,
  GRANT_LIFETIME_MS,
  NONE,
  QUOTA_COUNT,
  Quota,
  QuotaId,
  quotaAt,
  STALLED_AFTER_MS,
} from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { checkPool, Rig } from './rig';

const [A, B] = [QuotaId.firstBroker, QuotaId.firstBroker + 1];
const NEWCOMER = 9;

/** A pool of 64 blocks in which broker A has taken all that it may, a block at a time. */
function crowded() {
  const rig = new Rig({ blocks: 64 });
  const woken = [];
  const room = new BufferWaiters(rig.words, (slot) => woken.push(slot));
  const take = (slot, quota, blocks) => rig.writer(slot).pool.take(quota, blocks, blocks);
  const backlog = [];
  for (let chain = take(8, A, 1); chain !== NONE; chain = take(8, A, 1)) backlog.push(chain);
  const acknowledge = (blocks) => {
    for (const chain of backlog.splice(0, blocks)) freeChain(rig.arena, chain);
    room.onAcknowledged(A, 0);
  };
  return { rig, room, woken, take, acknowledge };
}

it('a large record at the head collects blocks, and neither the next waiter nor a newcomer gets them', () => {
  const { room, woken, take, acknowledge } = crowded();
  room.join(1, A, 20);
  room.join(2, A, 1);
  acknowledge(8);
  room.serve(0);
  expect(woken).toEqual([]);
  expect([take(NEWCOMER, A, 1), take(NEWCOMER, B, 1)]).toEqual([NONE, NONE]);
  acknowledge(20);
  room.serve(0);
  expect(woken).toEqual([1, 2]);
  expect([take(2, A, 1), take(1, A, 20)]).not.toContain(NONE);
});

it('a waiter whose broker is over its quota is passed over', () => {
  const { room, woken, take } = crowded();
  room.join(1, A, 1);
  room.join(2, B, 1);
  room.serve(0);
  expect(woken).toEqual([2]);
  expect(take(NEWCOMER, B, 1)).not.toBe(NONE);
});

it.each([B, B + 1])(
  'a waiter that needs the blocks of a stalled broker holds up nobody (quota %i)',
  (quota) => {
    const { room, woken, take } = crowded();
    room.join(1, B, 30);
    room.join(2, quota, 1);
    room.serve(0);
    expect(woken).toEqual([2]);
    expect(take(NEWCOMER, quota, 1)).not.toBe(NONE);
  },
);

it('a large record stops collecting blocks once its broker stalls, and its thread is told to look again', () => {
  const { room, woken, take, acknowledge } = crowded();
  acknowledge(8);
  room.join(1, A, 20);
  expect(room.serve(0)).toBe(STALLED_AFTER_MS);
  expect(take(NEWCOMER, B, 1)).toBe(NONE);
  room.serve(STALLED_AFTER_MS);
  expect(woken).toEqual([1]);
  room.join(1, A, 20);
  expect(room.serve(STALLED_AFTER_MS)).toBe(Infinity);
  expect(woken).toEqual([1]);
  expect([take(NEWCOMER, A, 1), take(NEWCOMER, B, 1)]).not.toContain(NONE);
});

it('a large record collects the blocks that a busy other broker frees', () => {
  const { room, woken, take, acknowledge } = crowded();
  room.join(1, B, 30);
  acknowledge(8);
  room.serve(0);
  expect(take(NEWCOMER, A, 1)).toBe(NONE);
  acknowledge(20);
  room.serve(0);
  expect(woken).toEqual([1]);
});

it('a thread that asks again for a quota keeps its place, with the new size', () => {
  const { room, woken } = crowded();
  room.join(1, B, 30);
  room.join(2, B, 1);
  room.join(1, B, 1);
  room.serve(0);
  expect(woken).toEqual([1, 2]);
  expect(room.threadCount).toBe(0);
});

it.each([
  ['leaves it unused', (room) => room.serve(GRANT_LIFETIME_MS)],
  ['dies', (room) => room.forget(1) ?? room.serve(1)],
])('a grant goes to the next waiter if its thread %s', (_, loseGrant) => {
  const { room, woken, take } = crowded();
  room.join(1, B, 7);
  room.join(2, B, 7);
  expect(room.serve(0)).toBe(GRANT_LIFETIME_MS);
  expect(woken).toEqual([1]);
  loseGrant(room);
  expect(woken).toEqual([1, 2]);
  expect(take(1, B, 7)).toBe(NONE);
  expect(take(2, B, 7)).not.toBe(NONE);
});

const step = fc.record({
  action: fc.constantFrom('ask', 'ask', 'ask', 'use', 'use', 'free', 'die', 'dismiss', 'wait'),
  slot: fc.integer({ min: 1, max: 5 }),
  quota: fc.constantFrom(QuotaId.staging, A, A, B),
  blocks: fc.integer({ min: 1, max: 24 }),
});

it('serves each quota in order while brokers keep up, honours its grants, and ends with nothing reserved', () => {
  let grantsUsed = 0;
  fc.assert(
    fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps) => {
      const rig = new Rig({ blocks: 64 });
      const chains = [];
      const granted = new Map();
      let waiting = [];
      let nowMs = 0;
      let dismissing = false;
      const room = new BufferWaiters(rig.words, (slot, quota) => {
        const claim = waiting.find((each) => each.quota === quota);
        expect(claim.slot).toBe(slot);
        waiting = waiting.filter((each) => each !== claim);
        if (!dismissing) granted.set(slot, claim);
      });
      const take = ({ slot, quota, blocks }) => {
        const chain = rig.writer(slot).pool.take(quota, blocks, 32);
        return chain !== NONE && chains.push(chain) > 0;
      };
      const serve = () => {
        for (const quota of [QuotaId.staging, A, B]) room.onAcknowledged(quota, nowMs);
        room.serve(nowMs);
      };
      const pass = () => {
        nowMs += GRANT_LIFETIME_MS;
        granted.clear();
      };
      for (const claim of steps) {
        const { action, slot } = claim;
        if (action === 'ask' && !room.isWaiting(slot) && !granted.has(slot) && !take(claim)) {
          waiting.push(claim);
          room.join(slot, claim.quota, claim.blocks);
        } else if (action === 'use' && granted.has(slot)) {
          expect(take(granted.get(slot))).toBe(true);
          granted.delete(slot);
          grantsUsed++;
        } else if (action === 'free' && chains.length > 0) freeChain(rig.arena, chains.shift());
        else if (action === 'die') {
          room.forget(slot);
          granted.delete(slot);
          waiting = waiting.filter((each) => each.slot !== slot);
        } else if (action === 'dismiss') {
          dismissing = true;
          room.dismissAll();
          dismissing = false;
        } else if (action === 'wait') pass();
        serve();
      }
      for (const chain of chains) freeChain(rig.arena, chain);
      for (let turn = 0; turn < 7; turn++) {
        pass();
        serve();
      }
      expect(waiting).toEqual([]);
      expect(rig.words[Control.reservedBlocks]).toBe(0);
      for (let quota = 0; quota < QUOTA_COUNT; quota++)
        if (rig.words[quotaAt(quota) + Quota.queued]) return false;
      checkPool(rig.arena);
      return true;
    }),
    { seed: 13, numRuns: 200 },
  );
  expect(grantsUsed).toBeGreaterThan(20);
});
