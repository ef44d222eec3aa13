import { deepStrictEqual, equal } from 'node:assert/strict';
import { Append, Encoding, hashKey, Scratch, State, scratch } from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { append, appendShort, checkPool, NOW, Rig, stored } from './rig';

/** On either side of a word, the short loop, a second length byte and the scratch buffer's limit. */
const length = fc
  .tuple(fc.constantFrom(6, 24, 64, 200, Scratch.shortBytes), fc.integer({ min: -6, max: 2 }))
  .map(([edge, offset]) => edge + offset);
const text = fc.oneof(
  length.map((chars) => 'abcdefg'.repeat(60).slice(0, chars)),
  length.map((chars) => '€'.repeat(chars)),
  fc
    .tuple(length, fc.nat(), fc.constantFrom('é', '😀', '\ud83d', '\u0080', '\u0100', '\u0141', '\u8000'))
    .map(([chars, place, wide]) =>
      'a'
        .repeat(place % (chars + 1))
        .concat(wide)
        .padEnd(chars, 'b'),
    ),
);
const bytes = fc
  .tuple(length, fc.constantFrom('61', '010000000000f07f', '010000000000f0ff00', 'ff'))
  .map(([size, pattern]) => Buffer.alloc(size, pattern, 'hex'));
const field = fc.oneof(fc.constantFrom(null, '', new Uint8Array()), text, bytes);
const gap = fc
  .tuple(fc.constantFrom(0, 0, 64, 8192, Encoding.maxPacked), fc.constantFrom(-1, 0, 1), fc.boolean())
  .map(([edge, offset, isPast]) => (isPast ? -1 : 1) * (edge + offset));
const record = fc.record({
  key: field,
  value: field,
  timestamp: gap.map((ms) => NOW + ms),
  ticket: fc.constantFrom(0, 0, 5),
  tag: fc.constantFrom(...Array(20).fill(1), 2),
  slot: fc.constantFrom(1, 1, 2),
});

it('short records come back as they were written, among others', () => {
  let taken = 0;
  const records = fc.array(record, { maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(records, fc.constantFrom(1000, 64 * 1024), (records, batchBytes) => {
      const rig = new Rig({ blocks: 512, batchBytes });
      const writers = [null, rig.writer(1), rig.writer(2)];
      const all = [{ value: 'first', slot: 1 }, ...records];
      for (const each of all) {
        if (appendShort(writers[each.slot], rig.deque, each)) taken++;
        else equal(append(writers[each.slot], rig.deque, each), Append.done);
      }
      deepStrictEqual(
        rig.drain(),
        all.map((each) => stored(each, each.slot)),
      );
      checkPool(rig.arena);
    }),
    { seed: 3, numRuns: 200 },
  );
  expect(taken).toBeGreaterThan(2000);
});

it('numbers the records of a batch through each width of varint', () => {
  const rig = new Rig({ blocks: 512, batchBytes: 512 * 1024 });
  const writer = rig.writer(1);
  const records = Array.from({ length: 17_000 }, (_, index) => ({ value: `${index}` }));
  const others = records.filter(
    (each) => !appendShort(writer, rig.deque, each) && append(writer, rig.deque, each) === Append.done,
  );
  expect(others.length).toBeLessThan(50);
  rig.detacher.detach(rig.deque, true);
  expect(rig.batches).toHaveLength(1);
  deepStrictEqual(
    rig.drain(),
    records.map((each) => stored(each, 1)),
  );
});

it('takes no record that was routed before the state changed', () => {
  const rig = new Rig();
  append(rig.writer(1), rig.deque, { value: 'first' });
  rig.arena.advance(State.sealed);
  expect(appendShort(rig.writer(1), rig.deque, { value: 'late' }, 0)).toBe(false);
  expect(rig.drain()).toEqual([stored({ value: 'first' }, 1)]);
});

it('a key hashes in the scratch buffer as it does outside', () => {
  let hashed = 0;
  fc.assert(
    fc.property(fc.oneof(text, bytes, fc.string()), fc.boolean(), (key, useCrc32) => {
      if (scratch.encode(key, '\x7f\x7f\x7f\x7f', null) === Scratch.tooLong) return;
      equal(scratch.hashKey(useCrc32), hashKey(key, useCrc32));
      hashed++;
    }),
    { seed: 5, numRuns: 2000 },
  );
  expect(hashed).toBeGreaterThan(1000);
});
