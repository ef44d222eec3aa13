import type { Recipe } from '../recipe';
import { type ContainerLine, GAP, PARSERS } from './container-line';
import { headOf, type LineBreak, tailOf } from './line-breaks';
import { findLineFeeds, WINDOW_BYTES } from './line-feeds';
import { contentEnd, contentStart, isBlank, LF, maxHeldBytes, startsEvent } from './lines';

export type JoinRules = Pick<Recipe, 'container' | 'eventStart' | 'maxLineBytes' | 'source'>;

const NOTHING = Buffer.alloc(0);

/** A line of the file, and what was joined to it. */
export interface Entry {
  /** Where in the file's text its first line begins and its last ends. Other entries may lie in between. */
  start: number;
  end: number;
  /** Where the first line itself ends. */
  lineEnd: number;
  /** The number of the first line, counted from 0. */
  line: number;
  /** The first line as it was parsed, or the reason why it could not be. */
  parsed: ContainerLine | string;
  /** The later pieces of a long line, and then the later lines of a multi-line event. */
  pieces: Entry[] | undefined;
  eventLines: Entry[] | undefined;
  contentBytes: number;
  /** Whether the last piece did not come in time, or would not have fitted. */
  isPartial: boolean;
  /** Only an entry that is a `record` becomes one. */
  role: 'record' | 'blank' | 'joined';
}

/** What a stream's next line may continue. */
export interface OpenEntries {
  line: Entry | undefined;
  event: Entry | undefined;
  /** Set if the last line was closed before its last piece. */
  broken: Pick<LineBreak, 'end' | 'before'> | undefined;
  /** The break with which the open line begins. */
  newBreak: LineBreak | undefined;
}

/**
 * Joins the pieces of a container's lines, and then lines into events, for each stream apart.
 * The reader runs it to learn where a chunk may end, and the pool runs it again on that chunk.
 */
export class Joiner {
  /** In the order of their beginnings. */
  readonly entries: Entry[] = [];
  readonly streams: OpenEntries[] = [0, 1].map(() => ({
    line: undefined,
    event: undefined,
    broken: undefined,
    newBreak: undefined,
  }));
  readonly breaks: LineBreak[] = [];
  lines = 0;
  emptyLines = 0;
  /** How much text has been added. */
  length = 0;
  private readonly parse;
  private readonly maxSpanBytes: number;
  private readonly maxContentBytes: number;

  constructor(private readonly rules: JoinRules) {
    const { container = 'cri', maxLineBytes, source } = rules;
    this.parse = PARSERS[container];
    this.maxSpanBytes = maxHeldBytes(maxLineBytes);
    // A record must keep room for its key and headers, and in JSON for escapes too.
    this.maxContentBytes =
      maxLineBytes - (source === 'json' ? maxLineBytes / 2 : Math.min(maxLineBytes / 2, 4096));
  }

  /** Takes whole lines, of which the last may lack its line feed. Entries keep views of the text. */
  add(text: Buffer): void {
    const hasNuls = text.includes(0);
    let lineStart = 0;
    for (let at = 0; at < text.length; at += WINDOW_BYTES) {
      const lineFeeds = findLineFeeds(text, at);
      for (let index = 0; index < lineFeeds.length; index++) {
        this.addLine(text, lineStart, lineFeeds[index], hasNuls);
        lineStart = lineFeeds[index] + 1;
      }
    }
    if (lineStart < text.length) this.addLine(text, lineStart, text.length, hasNuls);
    this.length += text.length;
  }

  /** Stops waiting for the rest of every line and event. */
  closeAll(): void {
    for (const open of this.streams) {
      this.closeLine(open);
      open.event = undefined;
    }
  }

  /** Ends the stream's line, and decides whether that begins an event or belongs to one. */
  closeLine(open: OpenEntries): void {
    const { line, event } = open;
    if (!line) return;
    open.line = undefined;
    const before = line.isPartial && tailOf(open.broken?.before ?? NOTHING, lineContent(line));
    open.broken = before ? { end: line.end, before } : undefined;
    const { eventStart } = this.rules;
    if (isBlankEntry(line)) line.role = 'blank';
    if (!eventStart) return;
    const content = lineContent(line);
    const fits = event && event.contentBytes + 1 + content.length <= this.maxContentBytes;
    if (!fits || startsEvent(eventStart, content, 0, content.length)) {
      open.event = line.role === 'blank' ? undefined : line;
      return;
    }
    event.eventLines ??= [];
    const { eventLines } = event;
    eventLines.push(line);
    event.contentBytes += 1 + content.length;
    // Blank lines belong to an event only if more of it follows them.
    if (line.role === 'blank') return;
    for (let at = eventLines.length - 1; at >= 0 && eventLines[at].role !== 'joined'; at--) {
      eventLines[at].role = 'joined';
    }
    event.end = line.end;
    event.isPartial ||= line.isPartial;
  }

  private addLine(text: Buffer, lineStart: number, lineFeed: number, hasNuls: boolean): void {
    const line = this.lines++;
    const lineEnd = Math.min(lineFeed + 1, text.length);
    let start = lineStart;
    let from = contentStart(text, lineStart);
    while (hasNuls) {
      while (from < lineFeed && text[from] === 0) from++;
      const gap = this.gapIn(text, from, lineFeed);
      if (gap < 0) break;
      // The line that the gap cut short.
      this.addEntry(text, line, start, gap, from, gap);
      start = from = gap;
    }
    if (!isBlank(text, from, contentEnd(text, from, lineFeed)))
      this.addEntry(text, line, start, lineEnd, from, lineFeed);
    else if (start === lineStart) this.emptyLines++;
  }

  /** Where NULs begin that a whole line of the format follows, or -1. Only a CRI line's content can have its own. */
  private gapIn(text: Buffer, from: number, lineFeed: number): number {
    const line = text.subarray(0, lineFeed);
    const isDocker = this.rules.container === 'docker';
    for (let gap = line.indexOf(isDocker ? 0 : GAP, from); gap >= 0; ) {
      let after = gap;
      while (line[after] === 0) after++;
      const isOpenEnded = after === text.length;
      if (isDocker || isOpenEnded || typeof this.parse(text, after, lineFeed) !== 'string') return gap;
      gap = line.indexOf(GAP, after);
    }
    return -1;
  }

  /** The entry covers `first` to `last` of the text, and what is parsed lies between `from` and `to`. */
  private addEntry(text: Buffer, line: number, first: number, last: number, from: number, to: number): void {
    const start = this.length + first;
    const end = this.length + last;
    this.closeBefore(start - this.maxSpanBytes);
    const parsed = this.parse(text, from, to);
    const isParsed = typeof parsed !== 'string';
    const entry: Entry = {
      start,
      end,
      lineEnd: end,
      line,
      parsed,
      pieces: undefined,
      eventLines: undefined,
      contentBytes: isParsed ? parsed.contentEnd - parsed.contentStart : 0,
      isPartial: isParsed && parsed.isPartial,
      role: 'record',
    };
    if (isParsed) this.addPiece(this.streams[parsed.stream], entry);
    else this.entries.push(entry);
  }

  private addPiece(open: OpenEntries, piece: Entry): void {
    if (open.line && open.line.contentBytes + piece.contentBytes > this.maxContentBytes) this.closeLine(open);
    const { line } = open;
    if (line) {
      line.pieces ??= [];
      line.pieces.push(piece);
      if (open.newBreak) open.newBreak.after = headOf(open.newBreak.after, lineContent(piece));
      line.end = piece.end;
      line.contentBytes += piece.contentBytes;
      line.isPartial = piece.isPartial;
    } else {
      open.newBreak = open.broken && {
        ...open.broken,
        start: piece.start,
        after: headOf(NOTHING, lineContent(piece)),
      };
      if (open.newBreak) this.breaks.push(open.newBreak);
      open.line = piece;
      this.entries.push(piece);
    }
    if (!piece.isPartial) this.closeLine(open);
  }

  /** An open entry holds back all text after it, so it cannot stay open while the other stream writes on. */
  private closeBefore(position: number): void {
    for (let stream = 0; stream < this.streams.length; stream++) {
      const open = this.streams[stream];
      if (open.line && open.line.start < position) this.closeLine(open);
      if (open.event && open.event.start < position) open.event = undefined;
    }
  }
}

function isBlankEntry({ parsed, pieces }: Entry): boolean {
  const { bytes, contentStart: start, contentEnd: end } = parsed as ContainerLine;
  return isBlank(bytes, start, contentEnd(bytes, start, end)) && (!pieces || pieces.every(isBlankEntry));
}

function lineContent(entry: Entry): Buffer {
  const last = (entry.pieces?.at(-1) ?? entry).parsed as ContainerLine;
  const lastEnd = contentEnd(last.bytes, last.contentStart, last.contentEnd);
  const lastContent = last.bytes.subarray(last.contentStart, lastEnd);
  if (!entry.pieces) return lastContent;
  const earlier = [entry, ...entry.pieces.slice(0, -1)].map(({ parsed }) => {
    const { bytes, contentStart: start, contentEnd: end, mayBeCrlf } = parsed as ContainerLine;
    // A carriage return that ends an inner piece is content, unless the line ends in one too: then the file has CRLF.
    return bytes.subarray(start, mayBeCrlf && last.mayBeCrlf ? end - 1 : end);
  });
  return Buffer.concat([...earlier, lastContent]);
}

const joinedLines = ({ eventLines = [] }: Entry) => eventLines.filter(({ role }) => role === 'joined');

/** What the container wrote, without the last line end. The entry must have been parsed. */
export function contentOf(entry: Entry): Buffer {
  if (!entry.eventLines) return lineContent(entry);
  const later = joinedLines(entry).flatMap((line) => [Buffer.of(LF), lineContent(line)]);
  return Buffer.concat([lineContent(entry), ...later]);
}

/** The lines of the file that make up the entry, and none of the other stream's. */
export function fileLinesOf(entry: Entry, text: Buffer): Buffer {
  const lines = [entry, ...joinedLines(entry)].flatMap((line) => [line, ...(line.pieces ?? [])]);
  return Buffer.concat(lines.map(({ start, lineEnd }) => text.subarray(start, lineEnd)));
}

/** The last place, at or before `position`, that lies inside none of the entries. */
export function boundaryBefore(entries: readonly Entry[], position: number): number {
  let boundary = position;
  for (let index = entries.length - 1; index >= 0; index--) {
    const { start, end } = entries[index];
    if (start < boundary && end > boundary) boundary = start;
  }
  return boundary;
}
