import { findLineFeeds, WINDOW_BYTES } from './line-feeds';
import { contentEnd, contentStart, isBlank, startsEvent } from './lines';

/** Where a chunk's lines or events lie, without their line ends. Parallel arrays: no object per line. */
export interface Spans {
  starts: Int32Array;
  ends: Int32Array;
  /** The line on which each begins, counted from 0. */
  firstLines: Int32Array;
  lines: number;
  blankLines: number;
}

interface Tally extends Pick<Spans, 'lines' | 'blankLines'> {
  spans: number;
  blanksBeforeSpan: number;
  lineStart: number;
}

/** Spans are gathered here and then copied out, which is cheaper than growing arrays for each chunk. */
let gathered = [0, 1, 2].map(() => new Int32Array(1024));

function grow(): void {
  gathered = gathered.map((full) => {
    const larger = new Int32Array(2 * full.length);
    larger.set(full);
    return larger;
  });
}

export function split(text: Buffer, eventStart?: RegExp): Spans {
  const tally = { spans: 0, lines: 0, blankLines: 0, blanksBeforeSpan: 0, lineStart: 0 };
  for (let at = 0; at < text.length; at += WINDOW_BYTES)
    gather(text, findLineFeeds(text, at), eventStart, tally);
  if (tally.lineStart < text.length) gather(text, Int32Array.of(text.length), eventStart, tally);
  const [starts, ends, firstLines] = gathered.map((array) => array.slice(0, tally.spans));
  return { starts, ends, firstLines, lines: tally.lines, blankLines: tally.blankLines };
}

function gather(text: Buffer, lineEnds: Int32Array, eventStart: RegExp | undefined, tally: Tally): void {
  while (tally.spans + lineEnds.length > gathered[0].length) grow();
  const [starts, ends, firstLines] = gathered;
  let { spans, lineStart } = tally;
  for (let index = 0; index < lineEnds.length; index++) {
    const lineEnd = lineEnds[index];
    const start = contentStart(text, lineStart);
    const end = contentEnd(text, start, lineEnd);
    if (isBlank(text, start, end)) tally.blankLines++;
    else if (eventStart && spans > 0 && !startsEvent(eventStart, text, lineStart, lineEnd)) {
      ends[spans - 1] = end;
      // Blank lines inside an event belong to it.
      tally.blankLines = tally.blanksBeforeSpan;
    } else {
      starts[spans] = start;
      ends[spans] = end;
      firstLines[spans++] = tally.lines + index;
      tally.blanksBeforeSpan = tally.blankLines;
    }
    lineStart = lineEnd + 1;
  }
  tally.spans = spans;
  tally.lineStart = lineStart;
  tally.lines += lineEnds.length;
}

/** An event's lines joined by bare line feeds, whatever the file has. */
export function joinLines(event: Buffer): Buffer {
  if (!event.includes('\r\n')) return event;
  return Buffer.from(event.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
