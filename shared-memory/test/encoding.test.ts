import { deepStrictEqual, equal } from 'node:assert/strict';
import { Append, BLOCK_BYTES, Extent, hashKey, NONE, RecordSize } from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { append, checkPool, draftOf, NOW, Rig, stored } from './rig';

const text = fc.oneof(
  fc.string({ maxLength: 40, size: 'max' }),
  fc.string({ unit: 'binary', maxLength: 40, size: 'max' }),
  // ASCII but for its end, where a guess of one byte a character is hardest to see through.
  fc
    .tuple(fc.nat(200), fc.constantFrom('é', '€', '😀', '\ud83d', '\udc00', '\u0080', '\u0100'))
    .map(([length, last]) => 'a'.repeat(length) + last),
);
/** Lengths on either side of each varint width, copy method, block and extent. */
const edge = fc
  .tuple(
    fc.constantFrom(64, 192, BLOCK_BYTES, 2 * BLOCK_BYTES, 8192, 32 * BLOCK_BYTES),
    fc.integer({ min: -48, max: 2 }),
  )
  .map(([length, offset]) => length + offset);
const long = fc
  .tuple(edge, fc.constantFrom('0123456', 'añ€😀'), fc.boolean())
  .map(([length, pattern, asText]) => Buffer.alloc(length, pattern)[asText ? 'toString' : 'subarray']());
const field = fc.oneof(
  { arbitrary: fc.constantFrom(null, '', new Uint8Array()), weight: 3 },
  { arbitrary: text, weight: 6 },
  { arbitrary: fc.uint8Array({ maxLength: 40 }), weight: 3 },
  { arbitrary: long, weight: 1 },
);
const { maxTimestampDelta } = RecordSize;
const timestamp = fc.oneof(
  { arbitrary: fc.integer({ min: NOW - 100, max: NOW + 100 }), weight: 12 },
  fc.constantFrom(-1, 0, 1).map((by) => NOW + maxTimestampDelta + by),
  fc.constantFrom(0, NOW - maxTimestampDelta, NOW + 2 ** 31, NOW + 2 ** 32, Number.MAX_SAFE_INTEGER),
);
const record = fc.record({
  key: field,
  value: field,
  headers: fc.array(fc.tuple(fc.oneof(fc.constant('repeated'), text), field), { maxLength: 3 }),
  timestamp,
  ticket: fc.constantFrom(0, 0, 1, 2 ** 31 - 1),
  slot: fc.constantFrom(1, 1, 2),
  detachAfter: fc.constantFrom(null, null, null, null, false, true),
});

it('any records, from any writers, come back as they were written', () => {
  let chains = 0;
  const batchBytes = fc.constantFrom(1, 300, 16 * 1024, 1024 * 1024);
  fc.assert(
    fc.property(fc.array(record, { maxLength: 30, size: 'max' }), batchBytes, (records, batchBytes) => {
      const rig = new Rig({ blocks: 2048, batchBytes });
      const writers = [null, rig.writer(1), rig.writer(2)];
      for (const each of records) {
        equal(append(writers[each.slot], rig.deque, each), Append.done);
        if (each.detachAfter !== null) rig.detacher.detach(rig.deque, each.detachAfter);
      }
      chains += rig.batches.filter((batch) => rig.words[batch + Extent.next] !== NONE).length;
      deepStrictEqual(
        rig.drain(),
        records.map((each) => stored(each, each.slot)),
      );
      checkPool(rig.arena);
    }),
    { seed: 20_260_101, numRuns: 300 },
  );
  expect(chains).toBeGreaterThan(50);
});

it('a record of every length around the end of a block leaves its neighbours alone', () => {
  for (let length = BLOCK_BYTES - 120; length < BLOCK_BYTES + 10; length++) {
    const rig = new Rig();
    const records = [{ value: 'first' }, { value: `${'x'.repeat(length)}😀`, ticket: 1 }, { value: 'last' }];
    for (const each of records) append(rig.writer(1), rig.deque, each);
    expect(rig.drain()).toEqual(records.map((each) => stored(each, 1)));
  }
});

it('a copied draft no longer depends on the buffers of its caller', () => {
  const rig = new Rig();
  const value = Buffer.from('before');
  const draft = draftOf({ key: 'ключ', value, headers: [['h', value]] });
  draft.takeCopy();
  value.fill(0);
  expect(rig.writer(1).appendWithMemory(rig.deque, draft, 0)).toBe(Append.done);
  expect(rig.drain()).toEqual([stored({ key: 'ключ', value: 'before', headers: [['h', 'before']] }, 1)]);
});

it('a text key hashes as its bytes do, so staging does not move it', () => {
  fc.assert(
    fc.property(
      text,
      fc.boolean(),
      (key, useCrc32) => hashKey(key, useCrc32) === hashKey(Buffer.from(key), useCrc32),
    ),
    { seed: 7, numRuns: 1000 },
  );
});
