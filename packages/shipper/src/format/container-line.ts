import { isUtf8 } from 'node:buffer';
import type { ContainerFormat } from '../recipe';
import { Byte } from './bytes';
import { CR } from './lines';

export const STREAMS = ['stdout', 'stderr'] as const;

/** One line of a container's log file. It holds a line that the container wrote, or a piece of a long one. */
export interface ContainerLine {
  /** An index into `STREAMS`. */
  stream: number;
  /** Whether the stream's next piece continues this one. */
  isPartial: boolean;
  /** The time and the content are ranges of these bytes, so that reading a line copies nothing. */
  bytes: Buffer;
  timeStart: number;
  timeEnd: number;
  contentStart: number;
  contentEnd: number;
  /** Whether the content's last byte is a carriage return that may be part of the file's own line end. */
  mayBeCrlf: boolean;
}

/** Returns the reason if the text from `start` to `end`, which has no line feed, is not of this format. */
type Parse = (text: Buffer, start: number, end: number) => ContainerLine | string;

const SHORTEST_TIME_BYTES = '2026-01-01T00:00:00Z'.length;
/** A line with many gaps is tried after each, so the search for a time's end must be bounded. */
const MAX_TIME_BYTES = 64;
const STREAM_NAMES = STREAMS.map((name) => Buffer.from(` ${name} `));
const STREAM_NAME_BYTES = STREAM_NAMES[0].length;
const PARTIAL_TAG = Buffer.from(' P');

/** A power cut leaves NULs in place of the last writes, and the next line follows them with no line end. */
export const GAP = Buffer.alloc(64);

const NOT_CRI = 'not a CRI log line, which is "TIME stdout|stderr P|F CONTENT".';
const NOT_DOCKER = "not a line of Docker's json-file format.";

const beginsWithDate = (text: Buffer, at: number) => text[at + 4] === Byte.dash && text[at + 7] === Byte.dash;

function hasAt(text: Buffer, at: number, word: Buffer): boolean {
  for (let index = 0; index < word.length; index++) if (text[at + index] !== word[index]) return false;
  return true;
}

/** Which stream's name stands here between two spaces, or -1. */
const streamAt = (text: Buffer, at: number) =>
  hasAt(text, at, STREAM_NAMES[0]) ? 0 : hasAt(text, at, STREAM_NAMES[1]) ? 1 : -1;

function parseCri(text: Buffer, start: number, end: number): ContainerLine | string {
  if (!beginsWithDate(text, start)) {
    return `${NOT_CRI} ${text[start] === Byte.openBrace ? "For Docker's JSON, use --format docker." : 'Check --format.'}`;
  }
  let timeEnd = start + SHORTEST_TIME_BYTES;
  const timeLimit = Math.min(end, start + MAX_TIME_BYTES);
  while (timeEnd < timeLimit && text[timeEnd] !== Byte.space) timeEnd++;
  const stream = streamAt(text, timeEnd);
  const tagStart = timeEnd + STREAM_NAME_BYTES;
  const tag = text[tagStart];
  let tagEnd = tagStart + 1;
  // The format allows for further tags, each after a colon.
  if (text[tagEnd] === Byte.colon) while (tagEnd < end && text[tagEnd] !== Byte.space) tagEnd++;
  const isTagEnded = tagEnd === end || (tagEnd < end && (text[tagEnd] === Byte.space || text[tagEnd] === CR));
  if (stream < 0 || (tag !== Byte.P && tag !== Byte.F) || !isTagEnded) return `${NOT_CRI} Check --format.`;
  const contentStart = text[tagEnd] === Byte.space ? tagEnd + 1 : tagEnd;
  return {
    stream,
    isPartial: tag === Byte.P,
    bytes: text,
    timeStart: start,
    timeEnd,
    contentStart,
    contentEnd: end,
    mayBeCrlf: text[end - 1] === CR,
  };
}

function parseDocker(text: Buffer, start: number, end: number): ContainerLine | string {
  const json = text.toString('utf8', start, end);
  if (json.includes('\ufffd') && !isUtf8(text.subarray(start, end))) {
    return "not UTF-8, as Docker's logs are. Name its encoding with --encoding.";
  }
  const object = objectIn(json);
  if (!object) {
    const hint = beginsWithDate(text, start)
      ? 'For containerd or CRI-O, use --format cri.'
      : 'Check --format.';
    return `${NOT_DOCKER} It is not a JSON object. ${hint}`;
  }
  const { log, time } = object;
  const stream = (STREAMS as readonly unknown[]).indexOf(object.stream);
  if (typeof log !== 'string' || typeof time !== 'string')
    return `${NOT_DOCKER} It needs "log" and "time", as texts.`;
  if (stream < 0) return `${NOT_DOCKER} Its "stream" must be stdout or stderr.`;
  const isPartial = !log.endsWith('\n');
  const bytes = Buffer.from(time + log);
  const timeEnd = Buffer.byteLength(time);
  const contentEnd = isPartial ? bytes.length : bytes.length - 1;
  return {
    stream,
    isPartial,
    bytes,
    timeStart: 0,
    timeEnd,
    contentStart: timeEnd,
    contentEnd,
    mayBeCrlf: false,
  };
}

function objectIn(json: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(json);
    return typeof value === 'object' && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** False only if no line of the text can be a partial piece. That is so for most, and is quicker to see than to parse. */
export function mayHavePartial(text: Buffer, format: ContainerFormat): boolean {
  if (format !== 'cri') return true;
  // Node looks for the byte with which a search begins, so from the end this stops at each P and not at each space.
  for (let at = text.lastIndexOf(PARTIAL_TAG); at > 0; at = text.lastIndexOf(PARTIAL_TAG, at - 1)) {
    if (streamAt(text, at + 1 - STREAM_NAME_BYTES) >= 0) return true;
  }
  return false;
}

export const PARSERS: Record<ContainerFormat, Parse> = { cri: parseCri, docker: parseDocker };
