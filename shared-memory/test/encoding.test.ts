import { deepStrictEqual, equal } from 'node:assert/strict';
import {
  BLOCK_BYTES,
  bodyEncoder,
  Copy,
  Deque,
  Extent,
  Memory,
  NONE,
  Partitioning,
  partitionOfHash,
  partitionOfKey,
  Scratch,
} from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { append, checkPool, DONE, NOW, pendingOf, Rig, stored } from './rig';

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
    fc.constantFrom(
      64,
      Copy.longBytes,
      Scratch.referredBytes,
      2 * Copy.longBytes,
      BLOCK_BYTES,
      2 * BLOCK_BYTES,
      8192,
      32 * BLOCK_BYTES,
    ),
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
const timestamp = fc.oneof(
  { arbitrary: fc.integer({ min: NOW - 100, max: NOW + 100 }), weight: 12 },
  // On either side of each width of varint, before and after the batch's first record.
  fc
    .tuple(fc.constantFrom(6, 13, 20, 27, 34), fc.constantFrom(-1, 1), fc.constantFrom(-1, 0, 1))
    .map(([bits, sign, by]) => NOW + sign * 2 ** bits + by),
  fc.constantFrom(0, NOW + 2 ** 31, NOW + 2 ** 32, Number.MAX_SAFE_INTEGER),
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
        equal(append(writers[each.slot], rig.deque, each), DONE);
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

it.for(['a', 'é', '€', '😀', '\ud83d'])(
  'a long text of %j is whole wherever it meets the end of its memory',
  (char) => {
    const rig = new Rig({ blocks: 64, batchBytes: 6000 });
    let inPlace = 0;
    for (let filler = 0; filler < 3000; filler += 7) {
      rig.reset().words[rig.deque + Deque.lastBytes] = 4 * BLOCK_BYTES;
      const fields = { key: 'ключ', headers: [['h', 'é']], ticket: filler % 2 };
      const texts = [384, 400 + (filler % 5), 2048].map((length) => char.repeat(length / char.length));
      const records = [{ value: Buffer.alloc(filler) }, ...texts.map((value) => ({ ...fields, value }))];
      const writer = rig.writer(1);
      append(writer, rig.deque, records[0]);
      if (writer.append(rig.deque, 0, pendingOf(records[1])[0], 1, Memory.asItIs) === DONE) inPlace++;
      else append(writer, rig.deque, records[1]);
      equal(append(writer, rig.deque, ...records.slice(2)), DONE);
      deepStrictEqual(
        rig.drain(),
        records.map((each) => stored(each, 1)),
      );
    }
    expect(inPlace).toBeGreaterThan(10);
  },
);

it('a record that was moved out no longer depends on the buffers of its caller', () => {
  const rig = new Rig();
  const value = Buffer.alloc(1000, 'before');
  const given = { key: 'ключ', value, headers: [['h', value]] };
  const expected = stored(given, 1);
  const [record] = pendingOf(given);
  bodyEncoder.moveOut(record, new Uint8Array(record.bodyBytes));
  value.fill(0);
  pendingOf({ value: 'overwrites the scratch buffer' });
  expect(rig.writer(1).append(rig.deque, 0, record, 1, Memory.withMore)).toBe(DONE);
  expect(rig.drain()).toEqual([expected]);
});

it('a run that outgrows the scratch buffer comes back whole, wherever the buffer ends', () => {
  const rig = new Rig({ blocks: (4 * 2 ** 20) / BLOCK_BYTES, batchBytes: 2 ** 20 });
  const filler = { value: 'f'.repeat(Scratch.keptBytes - 10) };
  const room = Scratch.usableBytes - Scratch.keptBytes;
  const manyHeaders = Array.from({ length: 9000 }, (_, n) => [`h${n}`, [null, 'é', Buffer.of(n), ''][n % 4]]);
  const lasts = Array.from({ length: 14 }, (_, less) => ({
    key: `${'k'.repeat(room - less)}😀`,
    value: null,
    headers: [
      ['a', null],
      ['b', 'c'],
    ],
  }));
  for (const last of [...lasts, { value: 'v', headers: manyHeaders }, { value: '€'.repeat(400_000) }]) {
    const records = [filler, last, { value: 'after' }];
    equal(append(rig.writer(1), rig.deque, ...records), DONE);
    deepStrictEqual(
      rig.drain(),
      records.map((each) => stored(each, 1)),
    );
  }
});

it('copies bytes that spell a signalling NaN exactly, at every length', () => {
  const rig = new Rig({ blocks: 2 ** 20 / BLOCK_BYTES });
  for (const pattern of [
    '010000000000f07f',
    '010000000000f0ff00',
    '000000000000f07f000000000000f0ff',
    'ff',
  ]) {
    const records = Array.from({ length: 600 }, (_, length) => ({
      value: Buffer.alloc(length, pattern, 'hex'),
    }));
    append(rig.writer(1), rig.deque, ...records);
    deepStrictEqual(
      rig.drain(),
      records.map((each) => stored(each, 1)),
    );
  }
});

it('numbers the records of a batch through each width of varint', () => {
  const rig = new Rig({ blocks: 2 ** 20 / BLOCK_BYTES, batchBytes: 512 * 1024 });
  const records = Array.from({ length: 17_000 }, (_, index) => ({ value: `${index}` }));
  append(rig.writer(1), rig.deque, ...records);
  rig.detacher.detach(rig.deque, true);
  expect(rig.batches).toHaveLength(1);
  deepStrictEqual(
    rig.drain(),
    records.map((each) => stored(each, 1)),
  );
});

it('a key finds the same partition on its thread as when it was staged', () => {
  fc.assert(
    fc.property(field, fc.boolean(), (key, useCrc32) => {
      const [{ partition, keyHash }] = pendingOf({ key, value: '\x7f\x7f\x7f\x7f', useCrc32 });
      const own = partition === Partitioning.byHash ? partitionOfHash(keyHash, 1009) : partition;
      equal(own, partitionOfKey(key === null ? null : Buffer.from(key), useCrc32, 1009));
    }),
    { seed: 7, numRuns: 1000 },
  );
});
