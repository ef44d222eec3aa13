import { byteLengthOf, type Crc32c, crc32c } from '@millrace/protocol';
import { AFTER_FOLDING, createFold, type Fold } from './crc-fold';

/** Below these sizes, calling the addon and folding cost more than they save. */
const FROM_BYTES = { addon: 128, fold: 12 * 1024 };
/** A producer spends no time or memory on loading either until batches of this size come to this much in a second. */
const LOAD_FROM = { batchBytes: 1024, bytesPerSecond: 1 << 20 };

/** The fastest CRC-32C that this platform allows. A long batch is first folded to a short one with the same CRC. */
export function createCrc(requireOptional: (name: string) => unknown): Crc32c {
  let addonCrc: typeof crc32c | undefined;
  const crcOf = (previous: number, bytes: Uint8Array): number =>
    addonCrc && bytes.length >= FROM_BYTES.addon ? addonCrc(bytes, previous) : crc32c(bytes, previous);
  // It is created on first use, because WebAssembly's memory reserves much address space.
  let fold: Fold | null | undefined;
  let second = { startMs: 0, bytes: 0 };
  return (parts, previous) => {
    const length = byteLengthOf(parts);
    if (!addonCrc && length >= LOAD_FROM.batchBytes) {
      if (Date.now() - second.startMs > 1000) second = { startMs: Date.now(), bytes: 0 };
      second.bytes += length;
      if (second.bytes >= LOAD_FROM.bytesPerSecond) addonCrc = loadAddon(requireOptional);
    }
    const folds = addonCrc !== undefined && length >= FROM_BYTES.fold;
    if (folds && fold === undefined) fold = createFold();
    if (folds && fold) return crcOf(AFTER_FOLDING, fold(parts, previous));
    return parts.reduce(crcOf, previous);
  };
}

function loadAddon(requireOptional: (name: string) => unknown): typeof crc32c {
  try {
    return (requireOptional('@node-rs/crc32') as { crc32c: typeof crc32c }).crc32c;
  } catch {
    return crc32c;
  }
}
