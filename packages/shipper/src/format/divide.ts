import type { Recipe } from '../recipe';
import { boundaryBefore, contentOf, type Entry, fileLinesOf, Joiner } from './joiner';
import { contentEnd, contentStart, LF } from './lines';
import { joinLines, type Spans, split } from './split';

/** A chunk's text, divided into the lines or events that become records. */
export interface Divided extends Spans {
  text: Buffer;
  /** For a container's log, one for each span. */
  entries?: Entry[];
}

export function divide(text: Buffer, recipe: Recipe): Divided {
  if (!recipe.container) return { ...split(text, recipe.eventStart), text };
  const joiner = new Joiner(recipe);
  joiner.add(text);
  joiner.closeAll();
  const entries = joiner.entries.filter(({ role }) => role === 'record');
  const starts = new Int32Array(entries.length);
  const ends = new Int32Array(entries.length);
  const firstLines = new Int32Array(entries.length);
  for (let index = 0; index < entries.length; index++) {
    starts[index] = entries[index].start;
    ends[index] = entries[index].end;
    firstLines[index] = entries[index].line;
  }
  let blankLines = joiner.emptyLines;
  for (const { role } of joiner.entries) if (role === 'blank') blankLines++;
  return { text, entries, starts, ends, firstLines, lines: joiner.lines, blankLines };
}

/** A span's text as keys and transforms see it. A line that is not of the input's format is taken whole. */
export function contentAt(
  { text, entries, starts, ends }: Divided,
  index: number,
  { eventStart }: Recipe,
): Buffer {
  if (!entries) {
    const span = text.subarray(starts[index], ends[index]);
    return eventStart ? joinLines(span) : span;
  }
  const entry = entries[index];
  if (typeof entry.parsed !== 'string') return contentOf(entry);
  const start = contentStart(text, entry.start);
  return text.subarray(
    start,
    contentEnd(text, start, text[entry.end - 1] === LF ? entry.end - 1 : entry.end),
  );
}

/** A span as the file has it, with a line feed at the end. */
export function originalAt({ text, entries, starts, ends }: Divided, index: number): Buffer {
  const original = entries ? fileLinesOf(entries[index], text) : text.subarray(starts[index], ends[index]);
  return Buffer.concat(original.at(-1) === LF ? [original] : [original, Buffer.of(LF)]);
}

/** The last place before a span from which a later run can read on, without beginning inside a record. */
export function resumePointBefore({ text, entries, starts }: Divided, index: number): number {
  return entries
    ? boundaryBefore(entries, starts[index])
    : text.subarray(0, starts[index]).lastIndexOf(LF) + 1;
}
