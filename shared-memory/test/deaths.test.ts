import { deepStrictEqual, equal } from 'node:assert/strict';
import { ownerOf } from '@millrace/atomics-lock';
import {
  Append,
  BLOCK_BYTES,
  bodyEncoder,
  Control,
  Deque,
  freeChain,
  hasPendingRecords,
  Locker,
  Memory,
  QuotaId,
  Slot,
  slotAt,
  TopicRegistry,
  topicName,
  viewOf,
} from '@millrace/shared-memory';
import { describe, expect, it } from 'vitest';
import { append, checkPool, DONE, NOW, pendingOf, Rig, stored } from './rig';
import { allowStepping, SteppedThread } from './stepping';

allowStepping();

const [SURVIVOR, VICTIM] = [1, 2];
const reused = new Rig({ blocks: 24 });
const sized = (bytes, more = {}) => ({ value: Buffer.alloc(bytes, `${bytes}.`), ...more });
const newer = { timestamp: NOW + 5, ticket: 7 };

/** Leaves only single blocks free, so that a record of several needs a chain. */
function fragment(rig) {
  const { pool } = rig.writer(3);
  const chains = Array.from({ length: rig.arena.blockCount }, (_, n) => pool.take(2 + n, 1, 1));
  for (const chain of chains.filter((_, n) => n % 2 === 0)) freeChain(rig.arena, chain);
  return () => rig.recover(3);
}

const paths = {
  'the first record of a deque': { earlier: [], record: sized(10, newer) },
  'a record that fits the open batch': {
    earlier: [sized(10)],
    record: { key: 'é', value: 'v', headers: [['h', null]], ...newer },
  },
  'a short record after those of another writer': {
    earlier: [sized(10)],
    record: sized(70, { key: 'é', ...newer }),
  },
  'a short record that needs no mark': {
    earlier: [sized(10)],
    earlierWriter: VICTIM,
    record: sized(70, { timestamp: NOW + 5 }),
  },
  'a long value that fits the open batch': {
    earlier: [sized(2 * BLOCK_BYTES), sized(4 * BLOCK_BYTES)],
    record: sized(330, { key: 'k', headers: [['h', 'i']] }),
  },
  // Most steps of these two only copy bytes, so the sender does not ask at each.
  'a text that is encoded under the lock': {
    asksEvery: 5,
    earlier: [sized(10)],
    prepare: (rig) =>
      void rig.words.fill(8 * BLOCK_BYTES, rig.deque + Deque.lastBytes, rig.deque + Deque.lastBytes + 1),
    record: { key: 'k', value: 'é'.padEnd(390, 'text'), headers: [['h', 'i']], ...newer },
  },
  'a text that turns out not to fit': {
    asksEvery: 23,
    earlier: [sized(1)],
    record: { value: 'é'.repeat(384) },
  },
  'a record that extends the open batch': { earlier: [sized(BLOCK_BYTES - 70)], record: sized(100, newer) },
  'a record that spills from the open batch into new memory': {
    earlier: [sized(BLOCK_BYTES - 150)],
    record: sized(200, newer),
  },
  'a record that seals the open batch': { earlier: [sized(10), sized(20)], record: sized(30, { tag: 2 }) },
  'a record that starts a batch with a chain': {
    earlier: [],
    record: sized(2.5 * BLOCK_BYTES),
    prepare: fragment,
  },
  'a record that extends a batch with a chain': {
    earlier: [sized(10)],
    record: sized(2.5 * BLOCK_BYTES, newer),
    prepare: fragment,
  },
  'a record that leaves the end of its chain empty, after one that did': {
    earlier: [sized(2 * BLOCK_BYTES - 32)],
    record: sized(2 * BLOCK_BYTES - 32, newer),
    prepare: fragment,
  },
  'a second try that gives its memory back': {
    earlier: [sized(10)],
    record: sized(20, newer),
    write: (writer, deque, record) => writer.append(deque, 0, pendingOf(record)[0], 1, Memory.withMore),
  },
};

const source = Uint8Array.from(Buffer.alloc(100, 'slices.'));
const [starts, ends] = [Int32Array.of(0, 40, 90), Int32Array.of(40, 40, 100)];
const shared = { timestamp: NOW + 5, headers: [['h', 'i']] };

/** Three records under one lock. */
const runPaths = {
  records: {
    earlier: [sized(10)],
    records: [0, 40, 7].map((bytes, ticket) => sized(bytes, { ...shared, ticket })),
  },
  slices: {
    earlier: [sized(10)],
    records: [0, 1, 2].map((index) => ({ ...shared, value: source.subarray(starts[index], ends[index]) })),
    write(writer, deque, ...records) {
      const [record] = pendingOf(shared);
      bodyEncoder.attachSlices(record, source, {
        view: viewOf(source),
        overreadsFrom: 68,
        starts,
        ends,
        from: 0,
        count: 3,
      });
      const written = writer.append(deque, 0, record, 3, Memory.asItIs);
      // With nothing written, the sender took the batch first.
      return written === 3 ? DONE : append(writer, deque, ...records);
    },
  },
};

/** Plays one append, and checks all that must hold afterwards. Returns what became of the record. */
function play(path, beforeStep, options) {
  const { earlier, earlierWriter = SURVIVOR, record, records = [record], prepare, write = append } = path;
  const rig = reused.reset();
  const cleanUp = prepare?.(rig);
  const survivor = rig.writer(SURVIVOR);
  for (const each of earlier) equal(append(rig.writer(earlierWriter), rig.deque, each), DONE);
  const thread = new SteppedThread(rig.arena.buffer, options);
  const victim = rig.writer(VICTIM, thread.arena);
  const run = thread.run(
    () => write(victim, rig.deque, ...records),
    (step) => beforeStep(step, rig),
  );
  const locks = run.killed ? rig.recover(VICTIM) : 0;
  cleanUp?.();
  for (const lock of [rig.deque + Deque.lock, Control.poolLock]) equal(rig.words[lock], 0);

  // The heir of the slot, then the survivor, carry on.
  equal(append(rig.writer(VICTIM), rig.deque, sized(3)), DONE);
  equal(append(survivor, rig.deque, sized(4)), DONE);
  const found = rig.drain();
  const kept = run.killed ? found.length - earlier.length - 2 : records.length;
  deepStrictEqual(found, [
    ...earlier.map((each) => stored(each, earlierWriter)),
    ...records.slice(0, kept).map((each) => stored(each, VICTIM)),
    stored(sized(3), VICTIM),
    stored(sized(4), SURVIVOR),
  ]);
  checkPool(rig.arena);
  return { ...run, kept, locks };
}

/** Plays with a death before step `first`, then before the next, and so on until the append completes. */
function killAtEachStep(path, first = 0, meanwhile = () => {}) {
  const runs = [];
  for (let last = first; runs.at(-1)?.killed !== false; last++) {
    runs.push(
      play(path, (step, rig) => {
        meanwhile(step, rig);
        return step === last ? 'kill' : undefined;
      }),
    );
  }
  return runs;
}

describe.each(Object.entries(paths))('%s', (_, path) => {
  it('is whole or absent wherever its writer dies, and one store decides which', () => {
    const runs = killAtEachStep(path);
    expect(runs.map(({ kept }) => (kept ? 'k' : '-')).join('')).toMatch(/^-{5,}k{3,}$/);
    expect(runs.filter(({ locks }) => locks === 1).length).toBeGreaterThan(runs.length / 2);
  });

  it('is so too when the sender asks for the deque at any earlier step', () => {
    let handOvers = 0;
    for (let asked = 0; asked < play(path, () => {}).steps; asked += path.asksEvery ?? 1) {
      killAtEachStep(path, asked, (step, rig) => {
        if (step !== asked) return;
        rig.detacher.detach(rig.deque, true);
        if (rig.detacher.isAwaited(rig.deque)) handOvers++;
      });
    }
    expect(handOvers).toBeGreaterThan(0);
  });

  it.each([true, false])('survives a sender that detaches (all: %s) between any two accesses', (all) => {
    const options = { countReads: true };
    const { steps } = play(path, () => {}, options);
    for (let at = 0; at < steps; at++) {
      const run = play(path, (step, rig) => step === at && rig.detacher.detach(rig.deque, all), options);
      expect(run.result).toBe(DONE);
    }
  });
});

describe.each(Object.entries(runPaths))('a run of %s', (_, runPath) => {
  it('is whole or absent wherever its writer dies, and one store decides which', () => {
    expect(
      killAtEachStep(runPath)
        .map(({ kept }) => kept)
        .join(''),
    ).toMatch(/^0{20,}3{3,}$/);
  });

  it('is so too when the sender asks for the deque while it is being written', () => {
    let handOvers = 0;
    for (let asked = 0; asked < play(runPath, () => {}).steps; asked += 1) {
      killAtEachStep(runPath, asked, (step, rig) => {
        if (step !== asked || ownerOf(rig.words, rig.deque + Deque.lock) !== VICTIM) return;
        rig.detacher.detach(rig.deque, true);
        if (rig.detacher.isAwaited(rig.deque)) handOvers++;
      });
    }
    expect(handOvers).toBeGreaterThan(20);
  });

  it('survives a sender that detaches between any two accesses', () => {
    const options = { countReads: true };
    for (let at = 0; at < play(runPath, () => {}, options).steps; at++) {
      const run = play(runPath, (step, rig) => step === at && rig.detacher.detach(rig.deque, true), options);
      expect(run.result).toBe(DONE);
    }
  });

  it('takes one lock, and is not written in a later generation', () => {
    const rig = new Rig();
    const writer = rig.writer(SURVIVOR);
    const acquisitions = () => rig.arena.floats[(slotAt(SURVIVOR) + Slot.acquisitions) / 2];
    append(rig.writer(VICTIM), rig.deque, sized(1));
    expect([append(writer, rig.deque, ...runPath.records), acquisitions()]).toEqual([DONE, 1]);
    rig.arena.raiseGeneration();
    expect(append(writer, rig.deque, ...runPath.records)).toBe(Append.stale);
    expect(rig.drain()).toHaveLength(4);
  });
});

it.each(Object.entries(paths))(
  'after an exception at any step, %s is stored only if its append returned',
  (_, path) => {
    const { earlier, earlierWriter = SURVIVOR, record, prepare, write = append } = path;
    const outcomes = new Set();
    for (let at = 0; !outcomes.has('undisturbed'); at++) {
      const rig = reused.reset();
      const cleanUp = prepare?.(rig);
      for (const each of earlier) append(rig.writer(earlierWriter), rig.deque, each);
      const thread = new SteppedThread(rig.arena.buffer);
      const victim = rig.writer(VICTIM, thread.arena);
      let threw = false;
      // The few stores that follow a commit have no call between them, so nothing can be thrown there.
      const overflow = (step) => {
        if (step === at && new Error().stack.includes('Atomics.')) throw new RangeError('overflow');
      };
      const work = () => {
        try {
          write(victim, rig.deque, record);
        } catch {
          threw = true;
        }
      };
      if (thread.run(work, overflow).steps <= at) outcomes.add('undisturbed');
      const wasInterrupted = rig.words[slotAt(VICTIM) + Slot.interrupted] !== 0;
      if (wasInterrupted) {
        rig.recover(VICTIM);
        outcomes.add(threw ? 'refused' : 'accepted');
      }
      cleanUp?.();
      equal(threw && !wasInterrupted, false);
      deepStrictEqual(rig.drain().slice(earlier.length), threw ? [] : [stored(record, VICTIM)]);
      checkPool(rig.arena);
    }
    expect([...outcomes]).toEqual(['refused', 'accepted', 'undisturbed']);
  },
);

it('has a path whose text is encoded with no new memory', () => {
  const { earlier, record, prepare } = paths['a text that is encoded under the lock'];
  const rig = reused.reset();
  prepare(rig);
  append(rig.writer(SURVIVOR), rig.deque, ...earlier);
  expect(rig.writer(VICTIM).append(rig.deque, 0, pendingOf(record)[0], 1, Memory.asItIs)).toBe(DONE);
});

it('never shows an accepted record as gone while it is being handed over', () => {
  let seenHandedOver = false;
  play(paths['a record that fits the open batch'], (_, rig) => {
    if (ownerOf(rig.words, rig.deque) === VICTIM) rig.detacher.detach(rig.deque, true);
    seenHandedOver ||= rig.words[rig.deque + Deque.head] === 0;
    if (rig.batches.length === 0) expect(hasPendingRecords(rig.arena)).toBe(true);
  });
  expect(seenHandedOver).toBe(true);
});

it.each([
  [2, 3],
  [3, 2],
])('recovers from two deaths at once, of slot %i first', (...order) => {
  const { record } = paths['a record that starts a batch with a chain'];
  for (let last = 0, killed = true; killed; last++) {
    const rig = reused.reset();
    rig.writer(3).pool.take(QuotaId.firstBroker, 2, 2);
    const thread = new SteppedThread(rig.arena.buffer);
    const victim = rig.writer(VICTIM, thread.arena);
    ({ killed } = thread.run(
      () => append(victim, rig.deque, record),
      (step) => step === last && 'kill',
    ));
    for (const slot of order) rig.recover(slot);
    expect([[], [stored(record, VICTIM)]]).toContainEqual(rig.drain());
    checkPool(rig.arena);
  }
});

it('registers a topic wholly or not at all wherever the writer dies', () => {
  const outcomes = new Set();
  for (let last = 0, killed = true; killed; last++) {
    const rig = new Rig();
    const thread = new SteppedThread(rig.arena.buffer);
    const registry = new TopicRegistry(thread.arena, new Locker(thread.arena, VICTIM));
    ({ killed } = thread.run(
      () => registry.register('a-long-name'),
      (step) => step === last && 'kill',
    ));
    rig.recover(VICTIM);
    const count = new TopicRegistry(rig.arena, new Locker(rig.arena, SURVIVOR)).register('b').index + 1;
    outcomes.add(Array.from({ length: count }, (_, topic) => topicName(rig.arena, topic)).join());
  }
  expect([...outcomes]).toEqual(['b', 'a-long-name,b']);
});
