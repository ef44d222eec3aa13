/** Records that say who wrote them and in what order, with contents that can be worked out again. */

const NOISE = Buffer.from(Array.from({ length: 16_384 }, (_, at) => 32 + (((at * at + at) >> 1) % 95)));

export function numbered(writer, number) {
  const mixed = Math.imul(writer * 7919 + number, 0x9e3779b1) >>> 0;
  // One in 32 is longer than a block.
  const length = mixed >>> 27 === 0 ? 2000 + (mixed % 5000) : mixed % 150;
  const start = mixed % 8191;
  const value =
    number % 2 ? NOISE.subarray(start, start + length) : NOISE.toString('latin1', start, start + length);
  return { key: `${writer}:${number}`, value };
}

/** Appends records for ever, or until `count`. `accepted[writer]` is raised after each. */
export function appendNumbered(topic, accepted, writer, count = Infinity, afterEach = () => {}) {
  for (let number = accepted[writer]; number < count; number++) {
    topic.appendSync(numbered(writer, number));
    Atomics.store(accepted, writer, number + 1);
    afterEach(number + 1);
  }
}

export const counters = (count) => new Int32Array(new SharedArrayBuffer(4 * count));

/**
 * Throws if a record is torn, repeated or out of order, or if a writer's numbers have a gap.
 * Returns how many each writer has, by its number.
 */
export function countNumbered(records) {
  const seen = new Map();
  for (const { key, value, partition } of records) {
    const [writer, number] = String(key).split(':').map(Number);
    if (!Buffer.from(numbered(writer, number).value).equals(value)) throw new Error(`Record ${key} is torn.`);
    const own = seen.get(writer) ?? { count: 0, highest: -1, lastIn: [] };
    if (number <= own.lastIn[partition]) throw new Error(`Record ${key} is repeated or out of order.`);
    own.lastIn[partition] = number;
    own.highest = Math.max(own.highest, number);
    own.count++;
    seen.set(writer, own);
  }
  const counts = [];
  for (const [writer, { count, highest }] of seen) {
    if (count !== highest + 1)
      throw new Error(`Writer ${writer} has ${count} records up to number ${highest}.`);
    counts[writer] = count;
  }
  return counts;
}
