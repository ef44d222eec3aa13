// A container's line that is sent in parts must be redacted as a whole, though its parts may lie in different chunks.

/** How much of a line's text is kept on each side of a break. */
const CONTEXT_BYTES = 4096;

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
  while (at > 0 && at > place - 3 && (content[at] & 0xc0) === 0x80) at--;
  return at;
}

/** Both are copies, so that they keep no chunk's text alive. */
export const tailOf = (content: Buffer): Uint8Array =>
  new Uint8Array(content.subarray(characterAt(content, content.length - CONTEXT_BYTES)));
export const headOf = (content: Buffer): Uint8Array =>
  new Uint8Array(content.subarray(0, characterAt(content, CONTEXT_BYTES)));

/** The breaks that concern a range of the text, with their places counted from its start. */
export function breaksIn(breaks: readonly LineBreak[], from: number, to: number): LineBreak[] {
  return breaks
    .filter(({ end, start }) => end <= to && start >= from)
    .map((each) => ({ ...each, end: each.end - from, start: each.start - from }));
}
