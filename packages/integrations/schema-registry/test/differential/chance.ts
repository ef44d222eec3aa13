import { createHash } from 'node:crypto';

const TEXTS = [
  '',
  'a',
  '12',
  '2020-01-01',
  'é',
  '\0',
  'x'.repeat(63),
  'x'.repeat(64),
  '😀'.repeat(40),
  'null',
];

/** Choices that the seed fixes. */
export function chanceOf(seed) {
  let [pool, used] = [Buffer.from(`${seed}`), Number.POSITIVE_INFINITY];
  function below(limit) {
    if (used >= pool.length) [pool, used] = [createHash('sha512').update(pool).digest(), 0];
    used += 4;
    return pool.readUInt32LE(used - 4) % limit;
  }
  const pick = (list) => list[below(list.length)];
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const shuffled = (list) =>
    list
      .map((item) => [below(2 ** 30), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
  const bytes = (count) => Buffer.from(times(count, () => pick([0, 0x80, 0xff, below(256)])));
  return {
    ...{ below, pick, times, shuffled, bytes },
    oneIn: (count) => below(count) === 0,
    /** From `least` to `most` different members, in any order. */
    some: (list, least, most) => shuffled(list).slice(0, least + below(most - least + 1)),
    text: () => pick(TEXTS),
    float: () =>
      pick([0, -0, 1.5, -0.1, 3.4e38, 1e-40, Number.NaN, Number.POSITIVE_INFINITY, below(1e6) / 8]),
    /** A bigint that fits, most often beside a power of two. */
    integer(bits, isSigned = true) {
      const near = 2n ** BigInt(pick([0, 6, 7, 31, 32, 52, 53, 63, 64, below(64)])) + BigInt(below(5) - 2);
      const number = pick([near, -near, near, 0n, bytes(8).readBigInt64LE()]);
      return isSigned ? BigInt.asIntN(bits, number) : BigInt.asUintN(bits, number);
    },
  };
}

/** A number where that is exact, or else the bigint. */
export const narrowed = (big) => (Number.isSafeInteger(Number(big)) ? Number(big) : big);
