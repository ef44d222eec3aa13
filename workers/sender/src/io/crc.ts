import { byteLengthOf, type Crc32c, crc32c } from '@millrace/protocol';
import { AFTER_FOLDING, createFold, type Fold } from './crc-fold';

/** Below these sizes, calling the addon and folding cost more than they save. */
const ADDON_FROM_BYTES = 128;
const FOLD_FROM_BYTES = 12 * 1024;
/** A producer whose batches are all smaller spends no time or memory on loading the addon. */
const LOAD_FROM_BYTES = 1024;

/** The fastest CRC-32C that this platform allows. A long batch is first folded to a short one with the same CRC. */
export function createCrc(requireOptional: (name: string) => unknown): Crc32c {
  let addonCrc: typeof crc32c | undefined;
  const crcOf = (bytes: Uint8Array, previous: number): number =>
    addonCrc && bytes.length >= ADDON_FROM_BYTES ? addonCrc(bytes, previous) : crc32c(bytes, previous);
  // It is created on first use, because WebAssembly's memory reserves much address space.
  let fold: Fold | null | undefined;
  return (parts, previous) => {
    const length = byteLengthOf(parts);
    if (length >= LOAD_FROM_BYTES) addonCrc ??= loadAddon(requireOptional);
    if (length >= FOLD_FROM_BYTES) {
      if (fold === undefined) fold = createFold();
      if (fold) return crcOf(fold(parts, previous), AFTER_FOLDING);
    }
    let crc = previous;
    for (let i = 0; i < parts.length; i++) crc = crcOf(parts[i], crc);
    return crc;
  };
}

function loadAddon(requireOptional: (name: string) => unknown): typeof crc32c {
  try {
    return (requireOptional('@node-rs/crc32') as { crc32c: typeof crc32c }).crc32c;
  } catch {
    return crc32c;
  }
}
