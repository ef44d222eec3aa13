import { instantiateSimd } from '@millrace/contract';
import program from './line-feeds.wat';
import { LF } from './lines';

/** With its results, it stays in the processor's nearest caches. */
export const WINDOW_BYTES = 16 * 1024;
const STRIDE_BYTES = 64;
const RESULTS_AT = 2 * WINDOW_BYTES;

/** The places of the line feeds in the window of `text` that begins at `start`. Valid until the next call. */
export type FindLineFeeds = (text: Buffer, start: number) => Int32Array;

interface Scanner {
  memory: { buffer: ArrayBuffer };
  scan(length: number, base: number, out: number): number;
}

/** A call of `indexOf` costs several times as much as searching a line, so this makes one call for a window. */
export function withWebAssembly(): FindLineFeeds | null {
  const scanner = instantiateSimd<Scanner>(program);
  if (!scanner) return null;
  const { memory, scan } = scanner;
  const window = Buffer.from(memory.buffer);
  return (text, start) => {
    const part = text.subarray(start, start + WINDOW_BYTES);
    // From shared memory, `fill` is several times as fast as `copy` or `set`.
    if (part.length > 0) window.fill(part, 0, part.length);
    window.fill(0, part.length, part.length + STRIDE_BYTES);
    const end = scan(part.length, start, RESULTS_AT);
    return new Int32Array(memory.buffer, RESULTS_AT, (end - RESULTS_AT) >> 2);
  };
}

export function withIndexOf(): FindLineFeeds {
  const found = new Int32Array(WINDOW_BYTES);
  return (text, start) => {
    const part = text.length > WINDOW_BYTES ? text.subarray(start, start + WINDOW_BYTES) : text;
    let count = 0;
    for (let at = part.indexOf(LF); at >= 0; at = part.indexOf(LF, at + 1)) found[count++] = start + at;
    return found.subarray(0, count);
  };
}

/** A shorter text has too few lines to pay for the copy. A quiet run thus never loads WebAssembly's compilers. */
const LONG_BYTES = 4096;

const inShortText = withIndexOf();
let inLongText: FindLineFeeds | undefined;

export const findLineFeeds: FindLineFeeds = (text, start) => {
  if (text.length < LONG_BYTES) return inShortText(text, start);
  inLongText ??= withWebAssembly() ?? inShortText;
  return inLongText(text, start);
};
