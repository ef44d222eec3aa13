// A plain file is compared and resumed by reading a few samples. Any other must be decoded from its start.

import type { Position, Positions } from '../../checkpoint/positions';
import {
  extendSamples,
  HEAD_BYTES,
  NO_PROGRESS,
  type Progress,
  reachOf,
  type Sample,
  SampleCheck,
  TAIL_SAMPLE_BYTES,
} from '../../checkpoint/progress';
import { LF } from '../../format/lines';
import type { Run } from '../../run';
import { type Blocks, BUSY, InputError, PAUSE, prepend, TextChanged } from '../../text/blocks';
import { decode, SAMPLE_BYTES } from '../../text/decode';
import { checkPacked } from '../../text/unpack';
import type { LogFile } from './log-file';

/** Only a sample from a version 1 checkpoint is longer than the tail's. */
export function canSeek(file: LogFile, samples: readonly Sample[]): boolean {
  return file.isPlain && samples.every(([, length]) => length <= TAIL_SAMPLE_BYTES);
}

function checkBySeeking(file: LogFile, samples: readonly Sample[]): SampleCheck {
  const total = new SampleCheck([]);
  for (const sample of samples) {
    const check = new SampleCheck([sample]).push(sample[0], file.readAt(sample[0], sample[1]));
    total.hasFailed ||= check.hasFailed;
    total.matchedBytes = Math.max(total.matchedBytes, check.matchedBytes);
  }
  return total;
}

/** For a file that `canSeek`. */
export function hasSamples(file: LogFile, samples: readonly Sample[]): boolean {
  const { hasFailed, matchedBytes } = checkBySeeking(file, samples);
  return !hasFailed && matchedBytes === reachOf(samples);
}

/** Moves a file that `canSeek` past what was shipped. Returns false if it does not begin with that. */
export function seekPast(file: LogFile, { offset, samples }: Progress): boolean {
  if (file.position === offset) return true;
  if (!hasSamples(file, samples)) return false;
  file.seek(offset);
  return true;
}

/**
 * Returns the text after what was shipped. Throws `TextChanged` if the file does not begin with that.
 * If the shipped text had to be read, `onSampled` gets new samples of it.
 */
export async function* textAfter(
  file: LogFile,
  shipped: Progress,
  borrow: () => Buffer,
  onSampled: (samples: Sample[]) => void,
): AsyncGenerator<Buffer, Blocks> {
  if (shipped.offset > 0 && canSeek(file, shipped.samples)) {
    if (!seekPast(file, shipped)) throw new TextChanged();
    return file.blocks(borrow);
  }
  // Nobody is still writing a compressed file that is complete.
  if (file.isCompressed && (yield* checkPacked(file.head, file.allBlocks()))) file.isFollowed = false;
  file.seek(0);
  const text = decode(file.blocks(borrow), file.encoding);
  return shipped.offset === 0 ? text : yield* skipShipped(text, shipped, onSampled);
}

async function* skipShipped(
  text: Blocks,
  shipped: Progress,
  onSampled: (samples: Sample[]) => void,
): AsyncGenerator<Buffer, Blocks> {
  const check = new SampleCheck(shipped.samples);
  let samples: Sample[] = [];
  for (let offset = 0; ; yield BUSY) {
    const { done, value: block } = await text.next().catch((error) => {
      throw error instanceof InputError ? new TextChanged() : error;
    });
    if (done || block === PAUSE) throw new TextChanged();
    const part = block.subarray(0, shipped.offset - offset);
    if (check.push(offset, part).hasFailed) throw new TextChanged();
    samples = extendSamples(samples, offset, part);
    offset += part.length;
    if (offset < shipped.offset) continue;
    onSampled(samples);
    return prepend(block.subarray(part.length), text);
  }
}

/** Up to `HEAD_BYTES` of the text: what can be decoded of it. */
export async function headOf(file: LogFile, { clock }: Run): Promise<Buffer> {
  const stored = file.readHead(HEAD_BYTES);
  if (file.isPlain) return Buffer.from(stored);
  let head = PAUSE;
  try {
    for await (const block of decode(file.allBlocks(), file.encoding)) {
      head = Buffer.concat([head, block.subarray(0, HEAD_BYTES - head.length)]);
      if (head.length === HEAD_BYTES) break;
      await clock.nextTurn();
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return head;
}

export const previewOf = (head: Buffer): readonly Sample[] => extendSamples([], 0, head);

/** Many texts begin alike, so a head says little of its file until its first line is whole. */
export const hasFirstLine = (head: Buffer) => head.includes(LF) || head.length === HEAD_BYTES;

/** Samples as much of the head as the file has by now, so that a copy of it can be recognised. */
export function extendPreview(positions: Positions, position: Position, file: LogFile): void {
  if (position.appended.offset >= HEAD_BYTES) return;
  const knownBytes = Math.max(position.appended.offset, reachOf(position.preview));
  if (knownBytes >= Math.min(HEAD_BYTES, file.size) || !file.isPlain) return;
  const head = file.readHead(HEAD_BYTES);
  if (!file.isPlain || head.length <= knownBytes) return;
  // The file may have been truncated since the last look. The next look will show that.
  if (new SampleCheck(position.preview).push(0, head).hasFailed) return;
  if (hasFirstLine(head.subarray(0, knownBytes))) positions.lengthenPreview(position, previewOf(head));
  else positions.change(position, { preview: previewOf(head), seenNs: String(file.stats.mtimeNs) });
}

export interface Comparison {
  /** The end of the furthest sample that the text has. It may be too short for the others. */
  matchedBytes: number;
  /** The progress of a reader who has been through all of the text, without a count of lines. */
  end: Progress;
}

/** Undefined if the text differs from a sample. Throws an `InputError` if it cannot be decoded to its end. */
export async function compare(
  file: LogFile,
  samples: readonly Sample[],
  run: Run,
): Promise<Comparison | undefined> {
  const finished = file.version;
  if (canSeek(file, samples)) {
    const { hasFailed, matchedBytes } = checkBySeeking(file, samples);
    return hasFailed ? undefined : { matchedBytes, end: { ...progressAt(file, file.size), finished } };
  }
  const check = new SampleCheck(samples);
  const end = { ...NO_PROGRESS, finished };
  for await (const block of decode(file.allBlocks(), file.encoding)) {
    if (check.push(end.offset, block).hasFailed) return undefined;
    end.samples = extendSamples(end.samples, end.offset, block);
    end.offset += block.length;
    await run.clock.nextTurn();
    run.stopped.throwIfAborted();
  }
  return { matchedBytes: check.matchedBytes, end };
}

/** The progress of a reader who skips all whole lines that the file has now. */
export async function progressAtEnd(file: LogFile, run: Run): Promise<Progress> {
  const finished = file.version;
  // Unpacking every old rotated log would take long, and none of them will grow.
  if (file.isCompressed) return { ...NO_PROGRESS, finished };
  if (!file.isPlain) return ((await compare(file, [], run)) as Comparison).end;
  for (let end = file.size; end > 0; ) {
    const start = Math.max(0, end - (end === file.size ? HEAD_BYTES : SAMPLE_BYTES));
    const offset = start + file.readAt(start, end - start).lastIndexOf(LF) + 1;
    if (offset > start)
      return { ...progressAt(file, offset), finished: offset === file.size ? finished : null };
    end = start;
  }
  return NO_PROGRESS;
}

function progressAt(file: LogFile, offset: number): Progress {
  const headBytes = Math.min(offset, HEAD_BYTES);
  const tailStart = Math.max(headBytes, offset - 2 * TAIL_SAMPLE_BYTES);
  const head = extendSamples([], 0, file.readAt(0, headBytes));
  const samples = extendSamples(head, tailStart, file.readAt(tailStart, offset - tailStart));
  return { ...NO_PROGRESS, offset, samples };
}
