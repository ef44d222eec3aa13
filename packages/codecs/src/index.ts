import { Gatherer } from './gatherer';
import { type Library, loaders, type Require } from './libraries';

/** A codec's place in this list is its number in a batch's attributes. */
export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Codec = Exclude<(typeof CODECS)[number], 'none'>;

export interface Codecs {
  /** Loads the codec's library now. Throws if it is missing, with the remedy. */
  load(codec: Codec): void;
  /**
   * Compresses on libuv's pool, into what Kafka expects after a batch's header. The chunks are copied
   * before this returns, so they are free at once, and every call in progress holds one such copy.
   */
  compress(codec: Codec, chunks: readonly Uint8Array[]): Promise<Uint8Array>;
  /** Also on libuv's pool, and also from a copy that is made at once. */
  decompress(codec: Codec, bytes: Uint8Array): Promise<Buffer>;
  /** For the embedded broker. Never call it in the sender: killing a thread inside zlib can abort the process. */
  decompressSync(codec: Codec, bytes: Uint8Array): Buffer;
}

/** `require` must resolve from millrace's own directory, where its optional dependencies are. */
export function createCodecs(require: Require): Codecs {
  const libraries: Partial<Record<Codec, Library>> = {};
  const gatherer = new Gatherer();

  function load(codec: Codec): Library {
    libraries[codec] ??= loaders[codec](require);
    return libraries[codec];
  }

  return {
    load,
    async compress(codec, chunks) {
      return gatherer.lend(chunks, load(codec).compress);
    },
    async decompress(codec, bytes) {
      return gatherer.lend([bytes], load(codec).decompress);
    },
    decompressSync(codec, bytes) {
      return load(codec).decompressSync(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
    },
  };
}
