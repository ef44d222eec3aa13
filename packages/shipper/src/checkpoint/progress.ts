import { crc32 } from 'node:zlib';
import { LF } from '../format/lines';
import type { FileVersion } from '../inputs/files/folder';

/** The CRC-32 of one stretch of a file's text. */
export type Sample = readonly [start: number, length: number, crc32: number];

/** How much of a file's text is done with. */
export interface Progress {
  offset: number;
  lines: number;
  /** Of the beginning and the end of that text. They recognise it again without reading all of it. */
  samples: readonly Sample[];
  /** Set if that is all that the file held while it had this version. */
  finished: FileVersion | null;
  /** For the journal: its own name for the last entry. */
  cursor?: string;
}

export const NO_PROGRESS: Progress = { offset: 0, lines: 0, samples: [], finished: null };

/** The head is sampled in two parts. The first line alone still matches a copy that is shorter than the head. */
export const HEAD_BYTES = 4096;
const FIRST_LINE_BYTES = 512;

/** The tail is the last two samples, so it covers between one and two times this much. */
export const TAIL_SAMPLE_BYTES = 8192;

export const endOf = (sample: Sample) => sample[0] + sample[1];

/** How far into the text the samples reach. */
export const reachOf = (samples: readonly Sample[]) =>
  samples.reduce((reach, sample) => Math.max(reach, endOf(sample)), 0);

/** The samples after `text`, which lies at `offset`, has been added. */
export function extendSamples(samples: readonly Sample[], offset: number, text: Buffer): Sample[] {
  let result = samples.slice();
  for (let at = 0; at < text.length; ) {
    if (offset + at >= HEAD_BYTES) at = Math.max(at, text.length - 2 * TAIL_SAMPLE_BYTES);
    const position = offset + at;
    const last = result.at(-1);
    const isOpen = last && endOf(last) === position && position < limitOf(last[0]);
    const start = isOpen ? last[0] : position;
    const room = position === 0 ? firstLineBytes(text) : limitOf(start) - position;
    const part = at === 0 && room >= text.length ? text : text.subarray(at, at + room);
    const sample: Sample = [start, position - start + part.length, crc32(part, isOpen ? last[2] : 0)];
    if (isOpen) result[result.length - 1] = sample;
    else result = result.filter((other) => other[0] < HEAD_BYTES || other === last).concat([sample]);
    at += part.length;
  }
  return result;
}

/** Where a sample that begins at `start` is full. The first line's sample never grows. */
function limitOf(start: number): number {
  if (start === 0) return 0;
  return start < HEAD_BYTES ? HEAD_BYTES : start + TAIL_SAMPLE_BYTES;
}

function firstLineBytes(text: Buffer): number {
  return text.subarray(0, FIRST_LINE_BYTES).indexOf(LF) + 1 || FIRST_LINE_BYTES;
}

/** Compares text with samples as it goes by. */
export class SampleCheck {
  hasFailed = false;
  /** The end of the furthest sample that has matched. */
  matchedBytes = 0;
  private readonly sums: number[];

  constructor(private readonly samples: readonly Sample[]) {
    this.sums = samples.map(() => 0);
  }

  /** Each byte of a sample must be pushed once, in order. */
  push(offset: number, text: Buffer): this {
    for (const [index, [start, length, expected]] of this.samples.entries()) {
      const end = start + length;
      if (end <= offset || start >= offset + text.length) continue;
      this.sums[index] = crc32(text.subarray(Math.max(0, start - offset), end - offset), this.sums[index]);
      if (end > offset + text.length) continue;
      if (this.sums[index] === expected) this.matchedBytes = Math.max(this.matchedBytes, end);
      else this.hasFailed = true;
    }
    return this;
  }
}
