import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';
import { crc32c as reference } from '@node-rs/crc32';
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createCrc } from '../src/io/crc';
import { AFTER_FOLDING, createFold, HISTORY_BYTES, WINDOW_BYTES } from '../src/io/crc-fold';

const noise = new Uint8Array(new SharedArrayBuffer(4 * WINDOW_BYTES));
noise.set(createHash('shake128', { outputLength: noise.length }).digest());

it('folds a message to the same CRC at every length around the ends of a window', () => {
  const fold = createFold();
  for (const windows of [0, 1, 2]) {
    for (let extra = windows === 0 ? 0 : -40; extra <= 40; extra++) {
      const message = noise.subarray(3, 3 + HISTORY_BYTES + windows * WINDOW_BYTES + extra);
      const folded = fold([message], 77);
      expect(folded.length).toBeLessThan(HISTORY_BYTES + 16);
      expect(reference(folded, AFTER_FOLDING)).toBe(reference(message, 77));
    }
  }
});

it.each([
  ['with the addon', createRequire(import.meta.url)],
  ['without it', () => createRequire(import.meta.url)('./no-such-addon')],
])('gives the CRC of a batch in any pieces, %s', (_, require) => {
  const crc = createCrc(require);
  const length = fc.oneof(fc.nat(300), fc.nat(20_000), fc.nat(3 * WINDOW_BYTES));
  const part = fc.tuple(fc.nat(999), length).map(([start, bytes]) => noise.subarray(start, start + bytes));
  fc.assert(
    fc.property(fc.array(part, { maxLength: 5 }), fc.nat(2 ** 32 - 1), (parts, previous) => {
      expect(crc(parts, previous)).toBe(reference(Buffer.concat(parts), previous));
    }),
    { seed: 1, numRuns: 150 },
  );
});

it('loads the addon for a megabyte in a second, but not for one in ten', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const require = vi.fn(createRequire(import.meta.url));
  const crc = createCrc(require);
  const batch = noise.subarray(0, 1 << 14);
  const send = (pauseMs) => {
    for (let count = 0; count < 64; count++) {
      expect(crc([batch], 0)).toBe(reference(batch, 0));
      vi.advanceTimersByTime(pauseMs);
    }
  };
  send(160);
  expect(require).not.toHaveBeenCalled();
  send(0);
  send(0);
  expect(require).toHaveBeenCalledTimes(1);
});
