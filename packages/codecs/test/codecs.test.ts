import { createHook } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import zlib from 'node:zlib';
import { createCodecs } from '@millrace/codecs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';

const codecs = createCodecs(createRequire(import.meta.url));
const text = (length, seed = 0) => Buffer.alloc(length, `line ${seed} of a log\n`);

function shared(bytes, misalignment) {
  const view = new Uint8Array(new SharedArrayBuffer(bytes.length + misalignment), misalignment);
  view.set(bytes);
  return view;
}

describe.each(['gzip', 'snappy', 'lz4', 'zstd'])('%s', (codec) => {
  it('round-trips views of shared memory, however they are cut', async () => {
    const chunk = fc.oneof(fc.uint8Array({ maxLength: 400, size: 'max' }), fc.nat(9000).map(text));
    await fc.assert(
      fc.asyncProperty(fc.array(chunk), fc.nat(7), async (chunks, misalignment) => {
        const views = chunks.map((bytes) => shared(bytes, misalignment));
        const compressed = shared(await codecs.compress(codec, views, Buffer.concat), misalignment);
        const restored = [
          codecs.decompressSync(codec, compressed),
          await codecs.decompress(codec, compressed),
        ];
        return restored.every((bytes) => bytes.equals(Buffer.concat(chunks)));
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  it('lets go of its input at once, and keeps concurrent calls apart', async () => {
    const view = shared(text(20_000), 1);
    for (let wave = 0; wave < 2; wave++) {
      const results = Array.from({ length: 12 }, (_, seed) => {
        view.set(text(view.length, seed));
        return codecs.compress(codec, [view], Buffer.concat);
      });
      view.fill(0);
      for (const [seed, result] of (await Promise.all(results)).entries()) {
        expect(result.length).toBeLessThan(view.length / 4);
        expect(codecs.decompressSync(codec, result).equals(text(view.length, seed))).toBe(true);
      }
    }
  });

  it('leaves a large input to another thread', async () => {
    let isDone = false;
    const result = codecs.compress(codec, [text(20_000)], Buffer.concat).then(() => {
      isDone = true;
    });
    for (let microtask = 0; microtask < 100; microtask++) await null;
    expect(isDone).toBe(false);
    await result;
  });

  it('throws on bytes that it did not write', async () => {
    const garbage = Buffer.from(' not compressed at all');
    expect(() => codecs.decompressSync(codec, garbage)).toThrow();
    await expect(codecs.decompress(codec, garbage)).rejects.toThrow();
    expect(await codecs.decompress(codec, await codecs.compress(codec, [text(9)], Buffer.concat))).toEqual(
      text(9),
    );
  });

  it('round-trips a megabyte that does not compress', async () => {
    const noise = randomBytes(1_000_000);
    expect(
      (await codecs.decompress(codec, await codecs.compress(codec, [noise], Buffer.concat))).equals(noise),
    ).toBe(true);
  });
});

it('constructs no zlib stream per call, since a thread that is ended in that moment aborts the process', async () => {
  const fresh = createCodecs(createRequire(import.meta.url));
  let constructed = 0;
  const hook = createHook({ init: (_id, type) => (constructed += type === 'ZLIB' ? 1 : 0) }).enable();
  const roundTrip = async () =>
    fresh.decompress('gzip', await fresh.compress('gzip', [text(99)], Buffer.concat));
  await Promise.all(Array.from({ length: 50 }, roundTrip)).finally(() => hook.disable());
  expect(constructed).toBeGreaterThan(0);
  expect(constructed).toBeLessThanOrEqual(8);
});

it.each([
  [100, 4],
  [2 ** 16, 4],
  [2 ** 16 + 1, 5],
  [2 ** 18 + 1, 6],
  [2 ** 20 + 1, 7],
  [2 ** 22, 7],
  [2 ** 22 + 1, 7],
])('frames %i bytes of lz4 as Kafka demands, in blocks of size code %i', async (length, sizeCode) => {
  for (const plain of [text(length), randomBytes(length)]) {
    const frame = await codecs.compress('lz4', [plain], Buffer.concat);
    expect(frame.readUInt32LE(0)).toBe(0x184d2204);
    expect(frame[4]).toBe(0b0110_0000); // version 1, independent blocks, no dictionary
    expect(frame[5] >> 4).toBe(sizeCode);
    expect(frame.readUInt32LE(frame.length - 4)).toBe(0);
    expect(codecs.decompressSync('lz4', frame).equals(plain)).toBe(true);
  }
});

it("reads snappy in the framing of Java's client", () => {
  const framed = Buffer.from(
    '82534e41505059000000000100000001' + '000000040204' + '6162' + '000000030100' + '63',
    'hex',
  );
  expect(codecs.decompressSync('snappy', framed).toString()).toBe('abc');
});

it.each([
  ['gzip', createRequire(import.meta.url)],
  ['zstd', createRequire(import.meta.url)],
  ...(zlib.zstdCompress ? [['zstd', () => expect.fail('The addon is left out.')]] : []),
])('%s compresses further at a higher level (%#)', async (codec, require) => {
  const lines = Buffer.from(Array.from({ length: 5000 }, (_, n) => `order ${(n * n) % 977} paid\n`).join(''));
  const [low, high] = await Promise.all(
    [1, 9].map((level) => createCodecs(require, { [codec]: level }).compress(codec, [lines], Buffer.concat)),
  );
  expect(high.length).toBeLessThan(low.length);
  expect(codecs.decompressSync(codec, high).equals(lines)).toBe(true);
});

describe('without the optional packages', () => {
  const bare = createCodecs((name) => {
    throw new Error(`Cannot find module '${name}'`);
  });

  it.each([
    ['snappy', 'snappy'],
    ['lz4', 'lz4-napi'],
  ])('%s names what to install', async (codec, name) => {
    expect(() => bare.load(codec)).toThrow(`npm install ${name}`);
    await expect(bare.compress(codec, [text(9)], Buffer.concat)).rejects.toThrow(`npm install ${name}`);
  });

  it.each(['gzip', 'zstd'])('%s works if Node.js has it built in', async (codec) => {
    if (codec === 'zstd' && !zlib.zstdCompress) {
      expect(() => bare.load(codec)).toThrow('npm install @toondepauw/node-zstd');
      return;
    }
    for (const bytes of [text(5000), randomBytes(600_000), text(0), text(7)]) {
      const compressed = await bare.compress(codec, [bytes], Buffer.concat);
      const restored = [
        codecs.decompressSync(codec, compressed),
        bare.decompressSync(codec, compressed),
        await bare.decompress(codec, compressed),
      ];
      expect(restored.map((result) => result.equals(bytes))).toEqual([true, true, true]);
    }
  });
});
