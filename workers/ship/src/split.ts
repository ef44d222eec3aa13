import { contentEnd, contentStart, isBlank, startsEvent } from '@millrace/ship-contract';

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

/** Small enough for the young heap. */
const WINDOW_BYTES = 64 * 1024;

/** Searches a Latin-1 copy of the text, a window at a time: a string's `indexOf` costs less to call than a Buffer's. */
class LineEnds {
  private window = '';
  private windowStart = 0;

  constructor(private readonly text: Buffer) {}

  /** `lineStart` never goes back. */
  after(lineStart: number): number {
    for (;;) {
      const at = this.window.indexOf('\n', lineStart - this.windowStart);
      if (at >= 0) return this.windowStart + at;
      this.windowStart += this.window.length;
      if (this.windowStart === this.text.length) return this.windowStart;
      this.window = this.text.toString('latin1', this.windowStart, this.windowStart + WINDOW_BYTES);
    }
  }
}

export function split(text: Buffer, eventStart?: RegExp): Spans {
  let [starts, ends, firstLines] = gathered;
  const lineEnds = new LineEnds(text);
  let count = 0;
  let lines = 0;
  let blankLines = 0;
  let blanksSinceContent = 0;
  for (let lineStart = 0; lineStart < text.length; lines++) {
    const lineEnd = lineEnds.after(lineStart);
    const start = contentStart(text, lineStart);
    const end = contentEnd(text, start, lineEnd);
    if (isBlank(text, start, end)) {
      blankLines++;
      blanksSinceContent++;
    } else {
      if (eventStart && count > 0 && !startsEvent(eventStart, text, lineStart, lineEnd)) {
        ends[count - 1] = end;
        // Blank lines inside an event belong to it.
        blankLines -= blanksSinceContent;
      } else {
        if (count === starts.length) [starts, ends, firstLines] = grow();
        starts[count] = start;
        ends[count] = end;
        firstLines[count++] = lines;
      }
      blanksSinceContent = 0;
    }
    lineStart = lineEnd + 1;
  }
  [starts, ends, firstLines] = gathered.map((array) => array.slice(0, count));
  return { starts, ends, firstLines, lines, blankLines };
}

/** An event's lines joined by bare line feeds, whatever the file has. */
export function joinLines(event: Buffer): Buffer {
  if (!event.includes('\r\n')) return event;
  return Buffer.from(event.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
