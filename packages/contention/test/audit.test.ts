import { expect, it } from 'vitest';
import { Audit, checkNoneLost } from '../src/audit';
import { recordsOf } from '../src/records';
import { fairness, median, percentile } from '../src/statistics';

/** A keyless record: its length of 107, attributes, two deltas, no key, the value's length, the value, no headers. */
const framed = (writer, number) =>
  Buffer.from([0xd6, 1, 0, 0, 0, 1, 0xc8, 1, ...recordsOf(writer, 'keyless')(number).value, 0]);

function audit(records, written) {
  const reader = new Audit(written.length);
  const bytes = Buffer.concat(records);
  reader.read([bytes.subarray(0, 50), bytes.subarray(50)], records.length);
  checkNoneLost(written, reader.takeFound());
}

it('accepts whole records of several writers, across chunks', () => {
  expect(() => audit([framed(1, 0), framed(2, 0), framed(1, 1)], [2, 1])).not.toThrow();
});

it('finds a change to any byte of a value or of its lengths', () => {
  for (const at of [0, 1, ...Array.from({ length: 102 }, (_, index) => 6 + index)]) {
    const record = framed(1, 0);
    record[at] ^= 2;
    expect(() => audit([record], [1]), `byte ${at}`).toThrow('torn');
  }
});

it('finds a lost record, even if a repeated one makes up the count', () => {
  expect(() => audit([framed(1, 0)], [2])).toThrow('thread 1 wrote 2, and 1 were found');
  expect(() => audit([framed(1, 0), framed(1, 0)], [2])).toThrow('lost or repeated');
});

it('computes its statistics', () => {
  expect([fairness([5, 5]), fairness([8, 0, 0, 0])]).toEqual([1, 0.25]);
  expect([median([9, 1, 2]), median([9, 1, 2, 4])]).toEqual([2, 3]);
  expect([50, 99].map((rank) => percentile([1, 2, 3, 4], rank))).toEqual([2, 4]);
});
