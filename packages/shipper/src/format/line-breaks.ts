// A container's line that is sent in parts must be redacted as a whole, though its parts may lie in different chunks.

/** How much of a line's text is kept on each side of a break. */
const CONTEXT_BYTES = 4096;
const MAX_CHARACTER_BYTES = 4;

/** Where a line was divided. The other stream's lines may lie between its two parts. */
export interface LineBreak {
  /** Where in the text the earlier part ends and the later one begins. */
  end: number;
  start: number;
  /** What the container wrote just before the break, and just after it. */
  before: Uint8Array;
  after: Uint8Array;
}

/** Moves a place back to where its character begins in UTF-8. */
function characterAt(content: Buffer, place: number): number {
  let at = Math.max(0, place);
  while (at > 0 && at > place + 1 - MAX_CHARACTER_BYTES && (content[at] & 0xc0) === 0x80) at--;
  return at;
}

// Both return copies, so that they keep no chunk's text alive.

export function tailOf(known: Uint8Array, more: Buffer): Uint8Array {
  const content = Buffer.concat([known, more]);
  return new Uint8Array(content.subarray(characterAt(content, content.length - CONTEXT_BYTES)));
}

export function headOf(known: Uint8Array, more: Buffer): Uint8Array {
  if (known.length > CONTEXT_BYTES - MAX_CHARACTER_BYTES) return known;
  const content = Buffer.concat([known, more]);
  return new Uint8Array(content.subarray(0, characterAt(content, CONTEXT_BYTES)));
}

/** What the line has before and after one record's part of it. */
export type Edges = Partial<Pick<LineBreak, 'before' | 'after'>>;

export function edgesOf(breaks: readonly LineBreak[], start: number, end: number | undefined): Edges {
  return {
    before: breaks.find((each) => each.start === start)?.before,
    after: breaks.find((each) => each.end === end)?.after,
  };
}

/** The reverse, for a text of this length that is one record. */
export function breaksAround({ before, after }: Edges, length: number): LineBreak[] {
  const first = before && { end: -1, start: 0, before, after: new Uint8Array() };
  const last = after && { end: length, start: length, before: new Uint8Array(), after };
  return [first, last].filter((each) => each !== undefined);
}

/** The breaks that concern a range of the text, with their places counted from its start. */
export function breaksIn(breaks: readonly LineBreak[], from: number, to: number): LineBreak[] {
  return breaks
    .filter(({ end, start }) => end <= to && start >= from)
    .map((each) => ({ ...each, end: each.end - from, start: each.start - from }));
}
