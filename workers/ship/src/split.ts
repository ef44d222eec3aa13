import { contentEnd, contentStart, isBlank, LF, startsEvent } from '@millrace/ship-contract';

/** Where a chunk's lines or events lie, without their line ends. Parallel arrays: no object per line. */
export interface Spans {
  starts: number[];
  ends: number[];
  /** The line on which each begins, counted from 0. */
  firstLines: number[];
  lines: number;
  blankLines: number;
}

export function split(text: Buffer, eventStart?: RegExp): Spans {
  const starts: number[] = [];
  const ends: number[] = [];
  const firstLines: number[] = [];
  let lines = 0;
  let blankLines = 0;
  let blanksSinceContent = 0;
  for (let lineStart = 0; lineStart < text.length; lines++) {
    const lineFeed = text.indexOf(LF, lineStart);
    const lineEnd = lineFeed < 0 ? text.length : lineFeed;
    const start = contentStart(text, lineStart);
    const end = contentEnd(text, start, lineEnd);
    if (isBlank(text, start, end)) {
      blankLines++;
      blanksSinceContent++;
    } else {
      if (eventStart && starts.length > 0 && !startsEvent(eventStart, text, lineStart, lineEnd)) {
        ends[ends.length - 1] = end;
        // Blank lines inside an event belong to it.
        blankLines -= blanksSinceContent;
      } else {
        starts.push(start);
        ends.push(end);
        firstLines.push(lines);
      }
      blanksSinceContent = 0;
    }
    lineStart = lineEnd + 1;
  }
  return { starts, ends, firstLines, lines, blankLines };
}

/** An event's lines joined by bare line feeds, whatever the file has. */
export function joinLines(event: Buffer): Buffer {
  if (!event.includes('\r\n')) return event;
  return Buffer.from(event.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}
