import { contentEnd, contentStart, isBlank, LF, startsEvent } from '@millrace/ship-contract';

/** Where a chunk's lines or events lie, without their line ends. Parallel arrays: no object per line. */
export interface Spans {
  starts: Int32Array;
  ends: Int32Array;
  /** The line on which each begins, counted from 0. */
  firstLines: Int32Array;
  lines: number;
  blankLines: number;
}

/** Spans are gathered here and then copied out, which is cheaper than growing arrays for each chunk. */
let gathered = [0, 1, 2].map(() => new Int32Array(1024));

function grow(): typeof gathered {
  gathered = gathered.map((full) => {
    const larger = new Int32Array(2 * full.length);
    larger.set(full);
    return larger;
  });
  return gathered;
}

export function split(text: Buffer, eventStart?: RegExp): Spans {
  const tally = { lines: 0, blankLines: 0 };
  const count = gather(text, eventStart, tally);
  const [starts, ends, firstLines] = gathered.map((array) => array.slice(0, count));
  return { starts, ends, firstLines, ...tally };
}

/** Returns the number of spans. Nothing follows its loop, or V8 would compile it before that code had run, and again. */
function gather(
  text: Buffer,
  eventStart: RegExp | undefined,
  tally: Pick<Spans, 'lines' | 'blankLines'>,
): number {
  let [starts, ends, firstLines] = gathered;
  let count = 0;
  let blanksSinceContent = 0;
  for (let lineStart = 0; lineStart < text.length; tally.lines++) {
    const lineFeed = text.indexOf(LF, lineStart);
    const lineEnd = lineFeed < 0 ? text.length : lineFeed;
    const start = contentStart(text, lineStart);
    const end = contentEnd(text, start, lineEnd);
    if (isBlank(text, start, end)) {
      tally.blankLines++;
      blanksSinceContent++;
    } else {
      if (eventStart && count > 0 && !startsEvent(eventStart, text, lineStart, lineEnd)) {
        ends[count - 1] = end;
        // Blank lines inside an event belong to it.
        tally.blankLines -= blanksSinceContent;
      } else {
        if (count === starts.length) [starts, ends, firstLines] = grow();
        starts[count] = start;
        ends[count] = end;
        firstLines[count++] = tally.lines;
      }
      blanksSinceContent = 0;
    }
    lineStart = lineEnd + 1;
  }
  return count;
}

/** An event's lines joined by bare line feeds, whatever the file has. */
export function joinLines(event: Buffer): Buffer {
  if (!event.includes('\r\n')) return event;
  return Buffer.from(event.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
