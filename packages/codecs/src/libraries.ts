import type { createGzip } from 'node:zlib';
import { frameOf, MAX_BLOCK_BYTES } from './lz4-frame';
import { ZlibPool } from './zlib-pool';

export type Require = (name: string) => unknown;

export interface Library {
  compress(bytes: Buffer): Buffer | Promise<Buffer>;
  /** Adds what Kafka expects round the result of `compress`, if that is not complete. */
  frame?(plain: Buffer, compressed: Buffer): Uint8Array[];
  decompress(bytes: Buffer): Promise<Buffer>;
  decompressSync(bytes: Buffer): Buffer;
}

/** An addon compresses less than this in about the time that the trip to libuv's pool and back takes. */
const POOL_FROM_BYTES = 8192;

const isSmall = (bytes: Buffer): boolean => bytes.length < POOL_FROM_BYTES;

export const loaders = { gzip, snappy, lz4, zstd };

function remedyFor(name: string): string {
  if (process.versions.deno) return `Install "${name}", and start Deno with --allow-read and --allow-ffi.`;
  if (process.execArgv.includes('--no-addons')) return 'Start Node.js without --no-addons.';
  if (process.permission && !process.execArgv.includes('--allow-addons'))
    return 'Start Node.js with --allow-addons.';
  return (
    `Run "npm install ${name}" on this platform, without --omit=optional, and beside the bundle if there is one. ` +
    'With Next.js, import it too and list it in serverExternalPackages.'
  );
}

function requireAddon<Addon>(require: Require, codec: string, name: string): Addon {
  try {
    return require(name) as Addon;
  } catch (cause) {
    throw new Error(
      `Compression with ${codec} needs the package "${name}", which did not load on ` +
        `${process.platform}-${process.arch}. ${remedyFor(name)} Or choose gzip, which is built into Node.js.`,
      { cause },
    );
  }
}

function gzip(_: Require, level?: number): Library {
  const zlib = process.getBuiltinModule('node:zlib');
  return {
    compress: new ZlibPool((options) => zlib.createGzip({ ...options, level }), zlib.constants.Z_FINISH).run,
    decompress: new ZlibPool(zlib.createGunzip, zlib.constants.Z_FINISH).run,
    decompressSync: zlib.gunzipSync,
  };
}

/** Java's client frames snappy: this magic, two int32 versions, then raw blocks after int32 lengths. */
const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

function snappyBlocks(bytes: Buffer): Buffer[] {
  if (!XERIAL_MAGIC.equals(bytes.subarray(0, XERIAL_MAGIC.length))) return [bytes];
  const blocks: Buffer[] = [];
  for (let end = XERIAL_HEADER_BYTES; end < bytes.length; ) {
    const start = end + 4;
    end = start + bytes.readUInt32BE(end);
    blocks.push(bytes.subarray(start, end));
  }
  return blocks;
}

/** Writes one raw block, which every Kafka client reads. */
function snappy(require: Require): Library {
  const addon = requireAddon<typeof import('snappy')>(require, 'snappy', 'snappy');
  // Without the copy, the result pins a worst-case allocation that the garbage collector is slow to free.
  const options = { copyOutputData: true };
  const decompress = (block: Buffer) => addon.uncompress(block, options) as Promise<Buffer>;
  const decompressSync = (block: Buffer) => addon.uncompressSync(block, options) as Buffer;
  return {
    compress: (bytes) => (isSmall(bytes) ? addon.compressSync : addon.compress)(bytes, options),
    decompress: async (bytes) => Buffer.concat(await Promise.all(snappyBlocks(bytes).map(decompress))),
    decompressSync: (bytes) => Buffer.concat(snappyBlocks(bytes).map(decompressSync)),
  };
}

/** The addon puts the plain size before a block. */
const LZ4_SIZE_BYTES = 4;

/** The addon's own framing copies everything twice, which adds a quarter to the cost. */
function lz4(require: Require): Library {
  const addon = requireAddon<typeof import('lz4-napi')>(require, 'lz4', 'lz4-napi');
  const isOneBlock = ({ length }: Buffer): boolean => length > 0 && length <= MAX_BLOCK_BYTES;
  return {
    compress(bytes) {
      if (!isOneBlock(bytes)) return addon.compressFrame(bytes);
      return isSmall(bytes) ? addon.compressSync(bytes) : addon.compress(bytes);
    },
    frame: (plain, output) =>
      isOneBlock(plain) ? frameOf(plain, output.subarray(LZ4_SIZE_BYTES)) : [output],
    decompress: addon.decompressFrame,
    decompressSync: addon.decompressFrameSync,
  };
}

/** The default of Kafka's client, and of zstd. */
const ZSTD_LEVEL = 3;

/** In Node.js from 22.15. */
interface ZlibZstd {
  constants: { ZSTD_e_end: number; ZSTD_c_compressionLevel: number };
  createZstdCompress(options: object): ReturnType<typeof createGzip>;
  createZstdDecompress: typeof createGzip;
  zstdDecompressSync(bytes: Buffer): Buffer;
}

/** The addon comes first: Node.js 20 has no zstd, and that of later releases is slower on small batches. */
function zstd(require: Require, level = ZSTD_LEVEL): Library {
  try {
    const addon = requireAddon<typeof import('@toondepauw/node-zstd')>(
      require,
      'zstd',
      '@toondepauw/node-zstd',
    );
    const encoder = new addon.Encoder(level);
    const decoder = new addon.Decoder();
    return {
      compress: (bytes) => (isSmall(bytes) ? encoder.encodeSync(bytes) : encoder.encode(bytes)),
      decompress: (bytes) => decoder.decode(bytes),
      decompressSync: (bytes) => decoder.decodeSync(bytes),
    };
  } catch (error) {
    const zlib = process.getBuiltinModule('node:zlib');
    if (!('zstdCompress' in zlib)) throw error;
    const builtIn = zlib as unknown as ZlibZstd;
    const params = { [builtIn.constants.ZSTD_c_compressionLevel]: level };
    const create = (options: object) => builtIn.createZstdCompress({ ...options, params });
    return {
      compress: new ZlibPool(create, builtIn.constants.ZSTD_e_end).run,
      decompress: new ZlibPool(builtIn.createZstdDecompress, builtIn.constants.ZSTD_e_end).run,
      decompressSync: builtIn.zstdDecompressSync,
    };
  }
}
