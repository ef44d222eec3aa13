import { BufferPool } from './buffer-pool';
import { type Library, loaders, type Require } from './libraries';

export { BufferPool };

const MAX_IDLE_BYTES = 8 * 1024 * 1024;

/** A codec's place in this list is its number in a batch's attributes. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Codec = Exclude<(typeof CODECS)[number], 'none'>;

export interface Codecs {
  /** Loads the codec's library now. Throws if it is missing, with the remedy. */
  load(codec: Codec): void;
  /**
   * Compresses into what Kafka expects after a batch's header, on libuv's pool unless the input is small.
   * The chunks are copied before this returns, so they are free at once, and every call in progress holds
   * one such copy. `use` gets the result in parts, which are valid until it returns.
   */
  compress<T>(codec: Codec, chunks: readonly Uint8Array[], use: (parts: Uint8Array[]) => T): Promise<T>;
  /** Runs on libuv's pool, also from a copy that is made at once. */
  decompress(codec: Codec, bytes: Uint8Array): Promise<Buffer>;
  /** For the embedded broker. Never call it in the sender: killing a thread inside zlib can abort the process. */
  decompressSync(codec: Codec, bytes: Uint8Array): Buffer;
}

/** The collector would let a hundred megabytes of results pile up. Node.js 20 has no way to free one. */
function free({ buffer, length }: Buffer): void {
  try {
    if (length === buffer.byteLength) (buffer as { transfer?(bytes: number): unknown }).transfer?.(0);
  } catch {
    // A buffer that may not be detached is left to the collector.
  }
}

/** `require` must resolve from millrace's own directory, where its optional dependencies are. */
export function createCodecs(require: Require, levels: Partial<Record<string, number>> = {}): Codecs {
  const libraries: Partial<Record<Codec, Library>> = {};
  // The libraries need one run of bytes that holds still.
  const copies = new BufferPool(MAX_IDLE_BYTES);

  function load(codec: Codec): Library {
    libraries[codec] ??= loaders[codec](require, levels[codec]);
    return libraries[codec];
  }

  return {
    load,
    async compress(codec, chunks, use) {
      const { compress, frame } = load(codec);
      const plain = copies.copy(chunks);
      const output = await compress(plain);
      const result = use(frame?.(plain, output) ?? [output]);
      free(output);
      copies.giveBack(plain);
      return result;
    },
    async decompress(codec, bytes) {
      const copy = copies.copy([bytes]);
      const plain = await load(codec).decompress(copy);
      copies.giveBack(copy);
      return plain;
    },
    decompressSync(codec, bytes) {
      return load(codec).decompressSync(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    },
  };
}
