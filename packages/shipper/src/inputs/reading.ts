import { advance, type Cursor, NO_CURSOR, type Position } from '../checkpoint/positions';
import { extendSamples, NO_PROGRESS, type Progress, type Sample } from '../checkpoint/progress';
import type { Chunker } from '../format/chunker';
import { LF } from '../format/lines';
import type { Source } from '../pipeline/source';
import { Cell } from '../pipeline/task';
import { type Blocks, PAUSE } from '../text/blocks';
import type { LogFile } from './files/log-file';

/** What a reading of a file has beyond one of a stream. */
export interface Stored {
  file: LogFile;
  position: Position;
  /** Takes progress that has no records. */
  commit(cursor: Cursor): void;
}

/** One pass over a file or stream. A file that is closed and opened again gets a new one. */
export class Reading implements Source {
  readonly name: string;
  readonly index: number;
  readonly text: Blocks;
  readonly cells: Float64Array;
  wait: Source['wait'] = undefined;
  /** What a file's next block is read into. It is lent only for as long as the reading is being fed. */
  memory = PAUSE;
  /** Where the next piece begins in the text. It is negative while that lies in the file before this one. */
  cutOffset: number;
  /** Where the next block begins in the text. What lies between `cutOffset` and here is in the chunker. */
  readOffset: number;
  /** Where this reading began. */
  readonly firstOffset: number;
  /** Whether the last byte that was read is no line feed. */
  isInsideLine = false;
  /** Ahead of the position only in the middle of an overlong line. */
  private passed: Progress;
  /** The reading of the file before this one, while text that was taken over from it has not been appended. */
  private earlier?: Reading;

  constructor(
    { name, index, isShared }: { name: string; index: number; isShared: boolean },
    public chunker: Chunker,
    read: (onSampled: (samples: Sample[]) => void) => Blocks,
    readonly stored?: Stored,
    passed = stored?.position.appended ?? NO_PROGRESS,
  ) {
    this.name = name;
    this.index = index;
    this.passed = passed;
    this.firstOffset = this.cutOffset = this.readOffset = passed.offset;
    this.cells = isShared ? new Float64Array(new SharedArrayBuffer(16)) : new Float64Array(2);
    this.cells[Cell.linesBefore] = passed.lines;
    this.text = read((samples) => stored?.commit(this.moveTo({ ...this.passed, samples })));
  }

  /** Text that has been read, and waits for the rest of its line or event. */
  get heldBytes(): number {
    return this.readOffset - this.cutOffset;
  }

  get isCutShort(): boolean {
    return this.cells[Cell.isCutShort] === 1;
  }

  /** Whether text that was taken over has yet to be appended. */
  get continuesEarlier(): boolean {
    return this.earlier !== undefined;
  }

  /**
   * Takes over the unfinished record with which the log's previous file ends. Call before anything is read. The chunk
   * that completes the record moves both positions, so a restart in between joins the two parts again.
   */
  continueFrom(earlier: Reading): void {
    this.earlier = earlier;
    this.chunker = earlier.chunker;
    this.cutOffset = -earlier.heldBytes;
    this.isInsideLine = earlier.isInsideLine;
  }

  noteRead(block: Buffer): void {
    this.readOffset += block.length;
    if (block.length > 0) this.isInsideLine = block[block.length - 1] !== LF;
  }

  cut(length: number): number {
    const offset = this.cutOffset;
    this.cutOffset += length;
    return this.inItsFile(offset);
  }

  appendedLines(): number {
    return this.passed.lines;
  }

  advance(text: Buffer, lines: number, endsRecord: boolean): Cursor {
    const { earlier } = this;
    if (!earlier) return this.pass(text, lines, endsRecord);
    const part = text.subarray(0, earlier.unpassedBytes);
    const partLines = Math.min(lines, part.filter((byte) => byte === LF).length);
    const before = earlier.advance(part, partLines, endsRecord);
    if (endsRecord && earlier.unpassedBytes === 0) this.earlier = undefined;
    return [...before, ...this.pass(text.subarray(part.length), lines - partLines, endsRecord)];
  }

  /** Call when the text has paused or ended. Call the result once all that was submitted has been appended. */
  noteEnd(): () => void {
    const { readOffset, stored } = this;
    const file = stored?.file;
    // The decoder holds back a first line until it is whole.
    const hasReadAll =
      file && file.position === file.size && (readOffset > 0 || file.size === 0 || !file.isFollowed);
    const finished = hasReadAll ? file.version : null;
    return () => {
      if (finished && stored?.position.appended.offset === readOffset)
        stored.commit(this.moveTo({ ...this.passed, finished }));
    };
  }

  /** A record can span several files, so the earlier reading may have one before it too. */
  private get unpassedBytes(): number {
    return this.readOffset - this.passed.offset + (this.earlier?.unpassedBytes ?? 0);
  }

  private inItsFile(offset: number): number {
    return offset < 0 && this.earlier ? this.earlier.inItsFile(this.earlier.readOffset + offset) : offset;
  }

  private pass(text: Buffer, lines: number, endsRecord: boolean): Cursor {
    const before = this.passed;
    this.passed = {
      offset: before.offset + text.length,
      lines: before.lines + lines,
      samples: this.stored ? extendSamples(before.samples, before.offset, text) : before.samples,
      finished: null,
    };
    return endsRecord ? this.moveTo(this.passed) : NO_CURSOR;
  }

  private moveTo(progress: Progress): Cursor {
    this.passed = progress;
    return this.stored ? advance(this.stored.position, progress) : NO_CURSOR;
  }
}
