import type { Committer } from '../commit/committer';
import type { InputParts } from '../commit/sent';
import type { Overlong } from '../format/chunker';
import { LF, tooLong } from '../format/lines';
import type { Run } from '../run';
import type { Source } from './source';
import { Cell } from './task';

interface SoFar {
  offset: number;
  parts: number;
  lineFeeds: number;
  bytes: number;
  endsLine: boolean;
}

/** A line that is too long for a record goes by in pieces, and is never held. */
export class OverlongLines {
  private readonly seen = new WeakMap<Source, SoFar>();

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
    const seen = (!isFirst && this.seen.get(source)) || {
      offset: source.cut(0),
      parts: 0,
      lineFeeds: 0,
      bytes: 0,
      endsLine: false,
    };
    this.seen.set(source, seen);
    for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) seen.lineFeeds++;
    seen.bytes += bytes.length;
    if (bytes.length > 0) seen.endsLine = bytes.at(-1) === LF;
    const { offset } = seen;
    const cause = tooLong(recipe.maxLineBytes);
    const linesBefore = source.appendedLines();
    const kept = isLast && !seen.endsLine ? Buffer.concat([bytes, Buffer.of(LF)]) : bytes;
    badLines.keep(source, [
      { offset, line: linesBefore + 1, cause, bytes: kept, part: seen.parts++, more: !isLast },
    ]);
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
