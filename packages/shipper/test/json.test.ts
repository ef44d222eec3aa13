import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { JsonWriter } from '../src/fields/json-writer';
import { rfc3339Ms } from '../src/format/time';
import { sourceWrapper } from '../src/transform/source-facts';

const seed = 13;

it('writes the JSON that JSON.stringify would, and no value disturbs an earlier one', () => {
  const tricky = fc.constantFrom(0, 0x1f, 0x20, 0x21, 0x22, 0x23, 0x5b, 0x5c, 0x5d, 0x7f, 0xa2, 0xdc, 0xff);
  const value = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 30 }).map((text) => Buffer.from(text)),
    fc.array(tricky, { maxLength: 14 }).map((bytes) => Buffer.from(bytes)),
    fc.nat(255).map((byte) => Buffer.alloc(byte * 300, byte)),
  );
  const offset = fc.oneof(
    fc.maxSafeNat(),
    fc.nat(15).map((power) => 10 ** power),
    fc.nat(11),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(value, offset), { maxLength: 6 }), (lines) => {
      const json = new JsonWriter();
      const wrap = sourceWrapper({ file: 'a"b', host: 'h' });
      const values = lines.map(([value, offset]) => wrap(json, value, false, { offset }));
      for (const [index, [bytes, offset]] of lines.entries()) {
        const messageBase64 = isUtf8(bytes) ? undefined : bytes.toString('base64');
        const expected = JSON.stringify({
          message: String(bytes),
          messageBase64,
          file: 'a"b',
          host: 'h',
          offset,
        });
        expect(Buffer.from(values[index]).equals(Buffer.from(expected))).toBe(true);
      }
      json.release();
    }),
    { seed, numRuns: 150 },
  );
});

const read = (time) => rfc3339Ms(Buffer.from(`.${time}7`), 1, 1 + time.length);

it('reads times as Date.parse does, also when only the zone or the seconds change', () => {
  const parts = fc.tuple(
    fc.constantFrom('2026-03-01T10:00:', '2026-03-01T10:01:', '2024-02-29 23:59:'),
    fc.nat(59).map((seconds) => `${seconds}`.padStart(2, '0')),
    fc.constantFrom('', '.5', '.05', '.999', '.123999999'),
    fc.constantFrom('Z', '+00:00', '+05:30', '-0800'),
  );
  fc.assert(
    fc.property(parts, (time) => void expect(read(time.join(''))).toBe(Date.parse(time.join('')))),
    { seed, numRuns: 500 },
  );
  expect(read('0001-01-01T00:00:00Z')).toBeLessThan(0);
});

it.each([
  '',
  '2026-03-01T10:00:00',
  '2026-03-01T10:00:61Z',
  '2026-03-01T10:00:0Z',
  '2026-03-01T25:00:00Z',
  '2026-03-01T10:00:00"Z',
])('refuses the time "%s"', (time) => expect(read(time)).toBeNaN());
