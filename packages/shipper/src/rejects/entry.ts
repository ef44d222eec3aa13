import { isUtf8 } from 'node:buffer';
import type { Edges } from '../format/line-breaks';

/** A bad line, with all that is needed to ship it again. For a part of a container's line, that includes its edges. */
export interface Rejected extends Edges {
  /** The input's topic and the file's name, which together say which input read it. */
  topic: string;
  file: string;
  /** For the journal, which one and which units were read. */
  journal?: string;
  /** Where it begins in the file's text, and its number, counted from 1. */
  offset: number;
  line: number;
  cause: string;
  /** As the file has it. */
  bytes: Uint8Array;
  /** A line that is too long to gather comes in numbered parts, and all but the last have `more`. */
  part?: number;
  more?: boolean;
}

/** One line of JSON. Text stays readable, so that it can be searched and mended. */
export function formatEntry({ bytes, before, after, ...facts }: Rejected): Buffer {
  const data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const content = isUtf8(data) ? { text: data.toString() } : { base64: data.toString('base64') };
  const edges = {
    before: before && Buffer.from(before).toString(),
    after: after && Buffer.from(after).toString(),
  };
  return Buffer.from(`${JSON.stringify({ ...facts, ...content, ...edges })}\n`);
}

const bytesOf = (text: string | undefined) => (text === undefined ? undefined : Buffer.from(text));

/** Undefined if the line is no entry. */
export function parseEntry(json: string): Rejected | undefined {
  try {
    const { text, base64, before, after, ...facts } = JSON.parse(json);
    const isWhole = typeof facts.file === 'string' && [facts.offset, facts.line].every(Number.isSafeInteger);
    const bytes = typeof text === 'string' ? Buffer.from(text) : Buffer.from(base64, 'base64');
    return isWhole ? { ...facts, bytes, before: bytesOf(before), after: bytesOf(after) } : undefined;
  } catch {
    return undefined;
  }
}
