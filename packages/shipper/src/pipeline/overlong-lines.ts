import type { Committer } from '../commit/committer';
import type { InputParts } from '../commit/sent';
import type { Overlong } from '../format/chunker';
import { LF, tooLong } from '../format/lines';
import type { Run } from '../run';
import type { Source } from './source';
import { Cell } from './task';

/** A line goes to the rejects file in one write, so that nothing can come between its parts, unless it is longer. */
const MAX_GATHERED_BYTES = 16_000_000;

interface SoFar {
  offset: number;
  linesBefore: number;
  /** What the rejects file has yet to get, and how many parts it has had. */
  gathered: Buffer[];
  parts: number;
  lineFeeds: number;
  bytes: number;
  endsLine: boolean;
}

/** A line that is too long for a record goes by in pieces. */
export class OverlongLines {
  /** By chunker, since a line can go on in the log's next file. */
  private readonly seen = new WeakMap<object, SoFar>();

  constructor(
    private readonly owner: InputParts & { setAside(source: Source, until: Promise<void>): void },
    private readonly committer: Committer,
    private readonly run: Run,
  ) {}

  /** Call once all earlier text has been appended. Throws if the line ends the run. */
  take(source: Source, { bytes, isFirst, isLast }: Overlong): void {
    const { badLines, recipe, index } = this.owner;
    if (source.wait && badLines.isFull) {
      this.owner.setAside(source, badLines.room(source));
      return;
    }
    const seen = (!isFirst && this.seen.get(source.chunker)) || {
      offset: source.cut(0),
      linesBefore: source.appendedLines(),
      gathered: [],
      parts: 0,
      lineFeeds: 0,
      bytes: 0,
      endsLine: false,
    };
    this.seen.set(source.chunker, seen);
    for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) seen.lineFeeds++;
    seen.bytes += bytes.length;
    if (bytes.length > 0) seen.endsLine = bytes.at(-1) === LF;
    const { offset, linesBefore } = seen;
    const cause = tooLong(recipe.maxLineBytes);
    if (badLines.rejects) seen.gathered.push(Buffer.from(bytes));
    if (isLast && !seen.endsLine) seen.gathered.push(Buffer.of(LF));
    if (isLast || seen.bytes > MAX_GATHERED_BYTES) {
      const kept = Buffer.concat(seen.gathered.splice(0));
      badLines.keep(source, [
        { offset, line: linesBefore + 1, cause, bytes: kept, part: seen.parts++, more: !isLast },
      ]);
    }
    if (!isLast && (recipe.skipBadLines || badLines.rejects)) {
      source.advance(bytes, 0, false);
      return;
    }
    const fatal = badLines.report({ source, offset, linesBefore }, [{ index: 0, line: 0, start: 0, cause }]);
    if (fatal) throw new Error(fatal);
    const lines = seen.lineFeeds + (seen.endsLine ? 0 : 1);
    source.cut(seen.bytes);
    source.cells[Cell.linesBefore] += lines;
    this.run.count(index, 'lines', lines);
    this.run.count(index, 'bytes', seen.bytes);
    this.committer.add(0, source.advance(bytes, lines, true), source);
  }
}
