import { deepStrictEqual } from 'node:assert/strict';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { WINDOW_BYTES, withIndexOf, withWebAssembly } from '../src/format/line-feeds';
import { split } from '../src/format/split';

const seed = 6;

/** Line feeds, and bytes that differ from one by a bit. */
const byte = fc.constantFrom(0x0a, 0x0a, 0x8a, 0x0b, 0x00, 0x4a);
const bytes = fc
  .array(fc.tuple(byte, fc.oneof(fc.nat(3), fc.nat(130), fc.nat(2 * WINDOW_BYTES))), { maxLength: 12 })
  .map((runs) => Buffer.concat(runs.map(([value, length]) => Buffer.alloc(length, value))));

describe.for([withWebAssembly, withIndexOf].map((create) => [create.name, create]))('%s', ([, create]) => {
  it('finds every line feed, and none of an earlier text', () => {
    const find = create();
    const property = fc.property(bytes, (text) => {
      const found = [];
      for (let at = 0; at < text.length; at += WINDOW_BYTES) found.push([...find(text, at)]);
      deepStrictEqual(
        found.flat(),
        [...text.keys()].filter((at) => text[at] === 0x0a),
      );
    });
    fc.assert(property, { seed, numRuns: 150 });
  });
});

it('splits lines and events alike wherever a window ends in them', () => {
  const tail = '\r\n\ufeffE one\r\n \r\n  two\n\nE three';
  for (let length = WINDOW_BYTES - tail.length - 3; length <= WINDOW_BYTES; length++) {
    const first = 'E'.repeat(length);
    const text = Buffer.from(first + tail);
    const read = (eventStart) => {
      const { starts, ends, firstLines, lines, blankLines } = split(text, eventStart);
      const spans = [...starts].map((start, index) => text.toString('utf8', start, ends[index]));
      return [spans, [...firstLines], lines, blankLines];
    };
    expect(read(undefined)).toEqual([[first, 'E one', '  two', 'E three'], [0, 1, 3, 5], 6, 2]);
    expect(read(/^E/)).toEqual([[first, 'E one\r\n \r\n  two', 'E three'], [0, 1, 5], 6, 1]);
  }
});
