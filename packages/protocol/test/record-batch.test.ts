import {
  BATCH_HEADER_BYTES,
  crc32c,
  decodeRecords,
  encodeRecords,
  hasValidCrc,
  MalformedError,
  readBatchHeader,
  writeBatchHeader,
} from '@millrace/protocol';
import { crc32c as nativeCrc32c } from '@node-rs/crc32';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

const runs = { seed: 1, numRuns: 200 };

describe('crc32c', () => {
  it('gives the standard check value', () => {
    expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
  });

  it('agrees with an independent implementation, on shared memory at any alignment and in pieces', () => {
    fc.assert(
      fc.property(
        fc.uint8Array({ maxLength: 400, size: 'max' }),
        fc.nat(15),
        fc.nat(400),
        (bytes, shift, cut) => {
          const view = new Uint8Array(new SharedArrayBuffer(bytes.length + shift), shift);
          view.set(bytes);
          expect(crc32c(view.subarray(cut), crc32c(view.subarray(0, cut)))).toBe(nativeCrc32c(bytes));
        },
      ),
      runs,
    );
  });
});

describe('records', () => {
  const bytes = fc.option(fc.uint8Array({ maxLength: 80, size: 'max' }).map((array) => Buffer.from(array)));
  const record = fc.record({
    timestampDelta: fc.oneof(fc.maxSafeInteger(), fc.integer({ min: -200, max: 200 })),
    offsetDelta: fc.nat(),
    key: bytes,
    value: bytes,
    headers: fc.array(fc.tuple(fc.oneof(fc.constant('same'), fc.string({ unit: 'binary' })), bytes), {
      maxLength: 3,
    }),
  });

  it('round-trip: null against empty, repeated headers, far-apart timestamps', () => {
    fc.assert(
      fc.property(fc.array(record, { maxLength: 5 }), (records) => {
        expect(decodeRecords(encodeRecords(records))).toEqual(records);
      }),
      runs,
    );
  });

  it.each([
    [0, '00'],
    [-1, '01'],
    [64, '8001'],
    [2 ** 31, '8080808010'],
    [-(2 ** 31) - 1, '8180808010'],
  ])('carry a timestamp delta of %i as %s', (timestampDelta, varlong) => {
    const body = encodeRecords([
      { timestampDelta, offsetDelta: 1, key: null, value: Buffer.alloc(0), headers: [] },
    ]);
    expect(body.toString('hex', 1)).toBe(`00${varlong}02010000`);
  });

  it('are refused if one is not as long as it claims', () => {
    expect(() => decodeRecords(Buffer.from('0a000000010100', 'hex'))).toThrow(MalformedError);
  });
});

describe('a batch header', () => {
  const fields = fc.record({
    recordCount: fc.integer({ min: 1 }),
    attributes: fc.nat(31),
    baseTimestamp: fc.maxSafeNat(),
    maxTimestamp: fc.maxSafeNat(),
    producerId: fc.bigInt(-1n, 2n ** 63n - 1n),
    producerEpoch: fc.integer({ min: -1, max: 32_767 }),
    baseSequence: fc.integer({ min: -1 }),
  });

  it('round-trips, with a CRC over its tail and all chunks from either implementation', () => {
    const crc = fc.constantFrom(undefined, (parts, previous) => nativeCrc32c(Buffer.concat(parts), previous));
    fc.assert(
      fc.property(
        fields,
        fc.array(fc.uint8Array()),
        crc,
        fc.nat(),
        (given, chunks, implementation, flipAt) => {
          const header = Buffer.alloc(BATCH_HEADER_BYTES, 0xaa);
          const all = { ...given, recordBytes: Buffer.concat(chunks).length };
          writeBatchHeader(header, all, chunks, implementation);
          expect(readBatchHeader(header)).toMatchObject({
            ...all,
            baseOffset: 0,
            lastOffsetDelta: all.recordCount - 1,
          });
          const batch = Buffer.concat([header, ...chunks]);
          expect(hasValidCrc(batch)).toBe(true);
          batch[17 + (flipAt % (batch.length - 17))] ^= 1;
          expect(hasValidCrc(batch)).toBe(false);
        },
      ),
      runs,
    );
  });
});
