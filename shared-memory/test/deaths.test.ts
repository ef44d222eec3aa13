import { deepStrictEqual, equal } from 'node:assert/strict';
import { ownerOf } from '@millrace/atomics-lock';
import {
  Append,
  BLOCK_BYTES,
  Control,
  Deque,
  freeChain,
  hasPendingRecords,
  headersOf,
  Locker,
  ShareId,
  TopicRegistry,
  topicName,
} from '@millrace/shared-memory';
import { describe, expect, it } from 'vitest';
import { append, appendEitherWay, checkPool, draftOf, NOW, Rig, stored } from './rig';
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
    write: appendEitherWay,
  },
  'a short record that needs no mark': {
    earlier: [sized(10)],
    earlierWriter: VICTIM,
    record: sized(70, { timestamp: NOW + 5 }),
    write: appendEitherWay,
  },
  'a record that extends the open batch': { earlier: [sized(1900)], record: sized(500, newer) },
  'a record that seals the open batch': { earlier: [sized(10), sized(20)], record: sized(30, { tag: 2 }) },
  'a record that starts a batch with a chain': { earlier: [], record: sized(5000), prepare: fragment },
  'a record that extends a batch with a chain': {
    earlier: [sized(10)],
    record: sized(5000, newer),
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
    write(writer, deque, record) {
      const draft = draftOf(record);
      draft.measure(true);
      return writer.appendWithMemory(deque, draft, 0);
    },
  },
};

/** Three values of a buffer, as a run behind the victim's own record. */
const runPath = {
  earlier: [sized(10)],
  earlierWriter: VICTIM,
  records: [0, 40, 7].map((bytes) => sized(bytes, { timestamp: NOW + 5, headers: [['h', 'i']] })),
  write(writer, deque) {
    const { records } = runPath;
    const source = new DataView(
      Uint8Array.from([...records[1].value, ...records[2].value, ...Buffer.alloc(32)]).buffer,
    );
    const run = { source, starts: Int32Array.of(0, 0, 40), ends: Int32Array.of(0, 40, 47), from: 0, to: 3 };
    const model = draftOf(records[0]);
    if (writer.tryAppendRun(deque, model, headersOf(model), run, 0) === 3) return Append.done;
    // The sender took the batch first.
    return records.map((record) => append(writer, deque, record)).at(-1);
  },
};

/** Plays one append, and checks all that must hold afterwards. Returns what became of the record. */
function play(path, beforeStep, options) {
  const { earlier, earlierWriter = SURVIVOR, record, records = [record], prepare, write = append } = path;
  const rig = reused.reset();
  const cleanUp = prepare?.(rig);
  const survivor = rig.writer(SURVIVOR);
  for (const each of earlier) equal(append(rig.writer(earlierWriter), rig.deque, each), Append.done);
  const thread = new SteppedThread(rig.arena.buffer, options);
  const victim = rig.writer(VICTIM, thread.arena);
  const run = thread.run(
    () => write(victim, rig.deque, record),
    (step) => beforeStep(step, rig),
  );
  const locks = run.killed ? rig.recover(VICTIM) : 0;
  cleanUp?.();
  for (const lock of [rig.deque + Deque.lock, Control.poolLock]) equal(rig.words[lock], 0);

  // The heir of the slot, then the survivor, carry on.
  equal(append(rig.writer(VICTIM), rig.deque, sized(3)), Append.done);
  equal(append(survivor, rig.deque, sized(4)), Append.done);
  const found = rig.drain();
  const kept = found.length === earlier.length + records.length + 2;
  deepStrictEqual(found, [
    ...earlier.map((each) => stored(each, earlierWriter)),
    ...(kept || !run.killed ? records.map((each) => stored(each, VICTIM)) : []),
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
    for (let asked = 0; asked < play(path, () => {}).steps; asked += 1) {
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
      expect(run.result).toBe(Append.done);
    }
  });
});

describe('a run of records', () => {
  it('is whole or absent wherever its writer dies, and one store decides which', () => {
    const runs = killAtEachStep(runPath);
    expect(runs.map(({ kept }) => (kept ? 'k' : '-')).join('')).toMatch(/^-{20,}k{3,}$/);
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
      expect(run.result).toBe(Append.done);
    }
  });

  it("is not written behind another writer's record, nor in a later generation", () => {
    const rig = new Rig();
    const [first, second] = [rig.writer(SURVIVOR), rig.writer(VICTIM)];
    const run = {
      source: new DataView(new ArrayBuffer(64)),
      starts: Int32Array.of(0),
      ends: Int32Array.of(1),
      from: 0,
      to: 1,
    };
    const model = draftOf(sized(1));
    const tryRun = (writer) => writer.tryAppendRun(rig.deque, model, headersOf(model), run, 0);
    append(first, rig.deque, sized(1));
    expect([tryRun(second), tryRun(first)]).toEqual([0, 1]);
    rig.arena.raiseGeneration();
    expect(tryRun(first)).toBe(0);
  });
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
    rig.writer(3).pool.take(ShareId.firstBroker, 2, 2);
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
    const count = new TopicRegistry(rig.arena, new Locker(rig.arena, SURVIVOR)).register('b') + 1;
    outcomes.add(Array.from({ length: count }, (_, topic) => topicName(rig.arena, topic)).join());
  }
  expect([...outcomes]).toEqual(['b', 'a-long-name,b']);
});
