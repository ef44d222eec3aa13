import { tryLock } from '@millrace/atomics-lock';
import {
  Append,
  bodyEncoder,
  Control,
  Deque,
  State,
  StrandedLockError,
  takeReadyDeques,
  WakeUpListener,
} from '@millrace/shared-memory';
import { describe, expect, it, vi } from 'vitest';
import { append, checkPool, DONE, Rig, stored } from './rig';
import { allowStepping, SteppedThread } from './stepping';

allowStepping();

const [mine, theirs] = [{ value: 'mine' }, { value: 'theirs' }];

/** Makes both tries, and runs `between` when the writer has its memory and has not yet locked again. */
function race(rig, between) {
  const writer = rig.writer(1);
  const take = writer.pool.take.bind(writer.pool);
  writer.pool.take = (...parameters) => {
    const chain = take(...parameters);
    // A real thread would have a scratch buffer of its own.
    const own = Buffer.from(bodyEncoder.scratch.subarray(0, 64));
    between();
    bodyEncoder.scratch.set(own);
    return chain;
  };
  return append(writer, rig.deque, mine);
}

describe('between the two tries', () => {
  it('another thread makes the batch: the record joins it, and the memory goes back', () => {
    const rig = new Rig({ blocks: 64 });
    const result = race(rig, () => {
      expect(append(rig.writer(2), rig.deque, theirs)).toBe(DONE);
      expect(rig.freeBlocks).toBe(62);
    });
    expect(result).toBe(DONE);
    expect(rig.freeBlocks).toBe(63);
    rig.detacher.detach(rig.deque, true);
    expect(rig.batches).toHaveLength(1);
    expect(rig.drain()).toEqual([stored(theirs, 2), stored(mine, 1)]);
  });

  it('the producer closes: the record is refused, and the memory goes back', () => {
    const rig = new Rig();
    expect(race(rig, () => rig.arena.advance(State.sealed))).toBe(Append.stale);
    checkPool(rig.arena);
  });

  it('the pool lock is stranded: a record that went in is still reported as accepted', () => {
    const rig = new Rig();
    const result = race(rig, () => {
      append(rig.writer(2), rig.deque, theirs);
      tryLock(rig.words, Control.poolLock, 3);
      rig.words[Control.state] = State.failed;
    });
    expect(result).toBe(DONE);
    for (const slot of [3, 1]) rig.recover(slot);
    expect(rig.drain()).toEqual([stored(theirs, 2), stored(mine, 1)]);
  });
});

it('a close at any step either refuses the record or finds it', () => {
  const results = new Set();
  for (let at = 0, steps = 1; at < steps; at++) {
    const rig = new Rig();
    const thread = new SteppedThread(rig.arena.buffer, { countReads: true });
    const writer = rig.writer(1, thread.arena);
    const run = thread.run(
      () => append(writer, rig.deque, mine),
      (step) => {
        if (step !== at) return;
        rig.arena.advance(State.sealed);
        if (!rig.detacher.fence(rig.deque)) rig.detacher.detach(rig.deque, true);
      },
    );
    steps = Math.max(run.steps, at + (run.result === Append.stale ? 2 : 0));
    rig.detacher.collect(rig.deque);
    const swept = rig.batches.flatMap((batch) => rig.read(batch));
    expect(swept).toEqual(run.result === DONE ? [stored(mine, 1)] : []);
    checkPool(rig.arena, rig.batches);
    results.add(run.result);
  }
  expect([...results]).toEqual([Append.stale, DONE]);
});

it('gives up on a lock that nobody is left to free, and leaves it alone', () => {
  const rig = new Rig();
  tryLock(rig.words, rig.deque + Deque.lock, 2);
  rig.arena.advance(State.failed);
  expect(() => append(rig.writer(1), rig.deque, mine)).toThrow(StrandedLockError);
  expect(rig.recover(2)).toBe(1);
});

it('the sender hears of a new batch, at whichever step of the append it goes to sleep', async () => {
  for (let at = 0; ; at++) {
    const rig = new Rig();
    const thread = new SteppedThread(rig.arena.buffer);
    const writer = rig.writer(1, thread.arena);
    const announced = [];
    const listener = new WakeUpListener(rig.words, () =>
      takeReadyDeques(rig.words, (deque) => announced.push(deque)),
    );
    const { steps } = thread.run(
      () => append(writer, rig.deque, mine),
      (step) => {
        if (step !== at) return;
        takeReadyDeques(rig.words, (deque) => announced.push(deque));
        listener.listen(false);
      },
    );
    if (at === steps) break;
    await vi.waitFor(() => expect(announced).toEqual([rig.deque]), { interval: 1, timeout: 10_000 });
  }
});
