import { BufferPool } from '@millrace/codecs';
import { expect, it } from 'vitest';

const filled = (length, byte = 1) => Buffer.alloc(length, byte);

it.each([0, 100, 4095, 4096, 4097, 65_537, 1_000_000])(
  'joins %i bytes and wastes under a quarter',
  (length) => {
    const chunks = [filled(length >> 1, 1), filled(0), filled(length - (length >> 1), 2)];
    const copy = new BufferPool(2 ** 21).copy(chunks);
    expect(copy.equals(Buffer.concat(chunks))).toBe(true);
    if (length >= 4096) expect(copy.buffer.byteLength).toBeLessThan(length * 1.25);
  },
);

it('lends memory again only once, and only after it has come back', () => {
  const pool = new BufferPool(100_000);
  const copy = () => pool.copy([filled(10_000)]);
  const first = copy();
  expect(copy().buffer === first.buffer).toBe(false);
  pool.giveBack(first);
  pool.giveBack(first);
  expect([copy(), copy()].map(({ buffer }) => buffer === first.buffer)).toEqual([true, false]);
});

it("keeps neither a stranger's memory nor more than its bound", () => {
  const pool = new BufferPool(20_000);
  const returned = [filled(8192), ...[1, 2, 3].map(() => pool.copy([filled(8192)]))];
  for (const bytes of returned) pool.giveBack(bytes);
  const reused = returned.map(() => pool.copy([filled(8192)]).buffer);
  expect(returned.map(({ buffer }) => reused.includes(buffer))).toEqual([false, false, false, true]);
});
