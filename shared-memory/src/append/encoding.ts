/** Varints and copies, as a record's bytes need them. */

/** One UTF-16 code unit takes at most this much in UTF-8. */
export const MAX_BYTES_PER_CHAR = 3;

export enum Varint {
  /** This is -1, the length of a null field. */
  nullLength = 1,
}

export enum Copy {
  /** `copyBeyond` moves this much at a time. */
  strideBytes = 32,
  /** From this length a call to memcpy is quicker than a loop. */
  longBytes = 512,
}

/** The size of the zigzag varint of a length or a count. */
export function varintBytes(value: number): number {
  return value < 0x40 ? 1 : value < 0x2000 ? 2 : varlongBytes(value) | 0;
}

/** The size of the zigzag varint of any safe integer. */
export function varlongBytes(value: number): number {
  let bytes = 1;
  for (let rest = value < 0 ? -value - 1 : value, limit = 0x40; rest >= limit; limit *= 0x80) bytes++;
  return bytes;
}

/** Writes a length or a count, and returns where it ends. */
export function writeVarint(view: DataView, at: number, value: number): number {
  if (value < 0x40) {
    view.setUint8(at, value << 1);
    return (at + 1) | 0;
  }
  if (value >= 0x2000) return writeVarlong(view, at, value) | 0;
  view.setUint16(at, ((value << 1) & 0x7f) | 0x80 | ((value >> 6) << 8), true);
  return (at + 2) | 0;
}

/** Writes any safe integer. It divides, because JavaScript's shifts stop at 32 bits. */
export function writeVarlong(view: DataView, start: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let at = start;
  let group = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 0x40); rest > 0; rest = Math.floor(rest / 0x80)) {
    view.setUint8(at++, group | 0x80);
    group = rest & 0x7f;
  }
  view.setUint8(at, group);
  return at + 1;
}

/** V8's `set` copies misaligned bytes into shared memory one at a time, whereas `fill` uses memcpy. */
export function copyInto(bytes: Buffer, at: number, source: Uint8Array): void {
  if (source.length > 0) bytes.fill(source, at, at + source.length);
}

/**
 * Copies a few hundred bytes faster than any call into the runtime. It reads and writes up to
 * `Copy.strideBytes` beyond the end. A double keeps its bits unless it is a NaN, so those go as integers.
 */
export function copyBeyond(
  source: DataView,
  from: number,
  target: DataView,
  to: number,
  length: number,
): void {
  // Each `| 0` saves a check for overflow.
  for (let done = 0; done < length; done = (done + Copy.strideBytes) | 0) {
    const read = (from + done) | 0;
    const write = (to + done) | 0;
    const first = source.getFloat64(read, true);
    const second = source.getFloat64((read + 8) | 0, true);
    const third = source.getFloat64((read + 16) | 0, true);
    const fourth = source.getFloat64((read + 24) | 0, true);
    if (Number.isNaN(first + second + (third + fourth))) copyStrideAsIntegers(source, read, target, write);
    else {
      target.setFloat64(write, first, true);
      target.setFloat64((write + 8) | 0, second, true);
      target.setFloat64((write + 16) | 0, third, true);
      target.setFloat64((write + 24) | 0, fourth, true);
    }
  }
}

/** As `copyBeyond`, but it touches no byte beyond the end. */
export function copyExactly(
  source: DataView,
  from: number,
  target: DataView,
  to: number,
  length: number,
): void {
  const lastStride = length - Copy.strideBytes;
  if (lastStride < 0)
    for (let at = 0; at < length; at++) target.setUint8(to + at, source.getUint8(from + at));
  else {
    copyBeyond(source, from, target, to, lastStride);
    copyBeyond(source, from + lastStride, target, to + lastStride, Copy.strideBytes);
  }
}

function copyStrideAsIntegers(source: DataView, from: number, target: DataView, to: number): void {
  for (let at = 0; at < Copy.strideBytes; at += 4) target.setInt32(to + at, source.getInt32(from + at));
}

export const viewOf = (bytes: Uint8Array): DataView =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
