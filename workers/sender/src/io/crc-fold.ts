import { instantiateSimd } from '@millrace/contract';
import { byteLengthOf } from '@millrace/protocol';
import program from './crc-fold.wat';

/*
 * A CRC is a remainder, so adding a multiple of its polynomial to a message does not change it. For CRC-32C,
 * x^209 + x^144 + x^54 + x^39 + x^14 + 1 is such a multiple, and so is its 128th power, in which each exponent
 * counts 16-byte words. Adding that clears the message's first word, and XORs it onto five later words.
 * Doing so word by word leaves only the last 209, and needs no multiplication and no table.
 */
const WORD_BYTES = 16;
const DISTANCES_BYTES = [65, 155, 170, 195, 209].map((count) => count * WORD_BYTES);
/** The memory starts with the last words that were cleared, and the window on the message follows them. */
export const HISTORY_BYTES = 209 * WORD_BYTES;
export const WINDOW_BYTES = 64 * 1024;
/** As the `previous` of a CRC, this makes it start from a state of zero. */
export const AFTER_FOLDING = 0xffff_ffff;

/**
 * Takes a message of at least `HISTORY_BYTES`, and the CRC of the bytes before it. Returns about that many
 * bytes whose CRC, continued from `AFTER_FOLDING`, is the same. They are valid until the next call.
 */
export type Fold = (parts: readonly Uint8Array[], previous: number) => Uint8Array;

interface Exports {
  memory: { buffer: ArrayBuffer };
  fold(length: number): void;
  foldOnto(at: number, length: number): void;
}

/** Returns null where WebAssembly cannot be used. */
export function createFold(): Fold | null {
  const wasm = instantiateSimd<Exports>(program);
  if (!wasm) return null;
  const memory = Buffer.from(wasm.memory.buffer);
  return (parts, previous) => {
    // A CRC's state counts as XORed onto the next four bytes, and this word is folded onto exactly those.
    memory.fill(0, 0, HISTORY_BYTES).writeInt32LE(~previous, 0);
    let bytesToClear = byteLengthOf(parts) - HISTORY_BYTES;
    let end = HISTORY_BYTES;
    for (const part of parts) {
      for (let copied = 0; copied < part.length; ) {
        // The last window is longer, since it also holds the bytes that remain.
        const room = bytesToClear >= WINDOW_BYTES ? HISTORY_BYTES + WINDOW_BYTES - end : Infinity;
        const piece = part.subarray(copied, Math.min(part.length, copied + room));
        // From shared memory, `fill` is several times as fast as `copy` or `set`.
        memory.fill(piece, end, end + piece.length);
        copied += piece.length;
        end += piece.length;
        if (piece.length < room) continue;
        wasm.fold(WINDOW_BYTES);
        memory.copyWithin(0, WINDOW_BYTES, end);
        bytesToClear -= WINDOW_BYTES;
        end = HISTORY_BYTES;
      }
    }
    const lastBytes = bytesToClear - (bytesToClear % WORD_BYTES);
    wasm.fold(lastBytes);
    // The remaining words take in cleared words only, and not each other.
    for (const distance of DISTANCES_BYTES) wasm.foldOnto(HISTORY_BYTES + lastBytes, distance);
    return memory.subarray(HISTORY_BYTES + lastBytes, end);
  };
}
