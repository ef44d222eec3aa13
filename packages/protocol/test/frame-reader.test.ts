import { FrameReader, MalformedError } from '@millrace/protocol';
import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';

function prefix(size) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(size);
  return bytes;
}

function watchAllocations() {
  const spy = vi.spyOn(Buffer, 'allocUnsafe');
  return () => spy.mock.calls.reduce((total, [size]) => total + size, 0);
}

afterEach(() => vi.restoreAllMocks());

it('gives the same frames however the stream is cut', () => {
  const cuts = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.uint8Array({ maxLength: 30 })), cuts, (bodies, sizes) => {
      const stream = Buffer.concat(bodies.flatMap((body) => [prefix(body.length), body]));
      const reader = new FrameReader(30);
      const frames = [];
      for (let start = 0, i = 0; start < stream.length; start += sizes[i++ % sizes.length]) {
        frames.push(...reader.push(stream.subarray(start, start + sizes[i % sizes.length])));
      }
      expect(frames).toEqual(bodies.map((body) => Buffer.from(body)));
      expect(reader.bufferedBytes).toBe(0);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it.each([101, 2 ** 31, 2 ** 32 - 1])('refuses a size of %i as soon as its prefix is whole', (size) => {
  expect(() => new FrameReader(100).push(prefix(size))).toThrow(MalformedError);
  const reader = new FrameReader(100);
  reader.push(prefix(size).subarray(0, 3));
  expect(() => reader.push(prefix(size).subarray(3))).toThrow(MalformedError);
});

it('allocates for the bytes received, not for the size claimed', () => {
  const chunk = Buffer.concat([prefix(2 ** 30), Buffer.alloc(1000)]);
  const allocated = watchAllocations();
  new FrameReader(2 ** 30).push(chunk);
  expect(allocated()).toBeGreaterThan(1000);
  expect(allocated()).toBeLessThan(5000);
});

it('allocates, and so copies, in proportion to a frame that trickles in', () => {
  const reader = new FrameReader(1_000_000);
  const chunk = Buffer.alloc(100, 7);
  const allocated = watchAllocations();
  const frames = reader.push(prefix(1_000_000));
  for (let i = 0; i < 10_000; i++) frames.push(...reader.push(chunk));
  expect(allocated()).toBeLessThan(3_000_000);
  expect(frames.map((frame) => frame.equals(Buffer.alloc(1_000_000, 7)))).toEqual([true]);
});
