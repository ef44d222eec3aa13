import type { Advances } from '../checkpoint/advances';
import type { Place } from '../checkpoint/places';
import { extendSamples, NO_PROGRESS, type Progress, type Sample } from '../checkpoint/progress';
import { type Chunker, createChunker } from '../format/chunker';
import type { Source } from '../pipeline/source';
import type { Recipe } from '../recipe';
import type { Blocks } from '../text/blocks';
import { stampOf } from './files/folder';
import type { LogFile } from './files/log-file';

export interface Origin {
  name: string;
  index: number;
}

/** One reading of a file or stream. A file that is closed and opened again gets a new one. */
export class Input implements Source {
  readonly name: string;
  readonly index: number;
  readonly chunker: Chunker;
  readonly text: Blocks;
  readonly linesBefore = new Float64Array(new SharedArrayBuffer(8));
  cutOffset: number;
  /** Where the next block begins in the text. What lies between `cutOffset` and here is in the chunker. */
  readOffset: number;
  /** Ahead of the place only in the middle of an overlong line. */
  private passed: Progress;

  constructor(
    origin: Origin,
    recipe: Recipe,
    read: (onSampled: (samples: Sample[]) => void) => Blocks,
    readonly stored?: { file: LogFile; place: Place; advances: Advances },
  ) {
    this.name = origin.name;
    this.index = origin.index;
    this.chunker = createChunker(recipe);
    this.passed = stored?.place.appended ?? NO_PROGRESS;
    this.cutOffset = this.readOffset = this.passed.offset;
    this.linesBefore[0] = this.passed.lines;
    this.text = read((samples) => this.moveTo({ ...this.passed, samples }));
  }

  appendedLines(): number {
    return this.passed.lines;
  }

  advance(text: Buffer, lines: number, endsRecord: boolean): void {
    const before = this.passed;
    this.passed = {
      offset: before.offset + text.length,
      lines: before.lines + lines,
      samples: this.stored ? extendSamples(before.samples, before.offset, text) : before.samples,
      finished: null,
    };
    if (endsRecord) this.moveTo(this.passed);
  }

  /** Call when the text has paused or ended. Call the result once all that was submitted has been appended. */
  noteEnd(): () => void {
    const file = this.stored?.file;
    const { readOffset } = this;
    // The decoder holds back a first line until it is whole.
    const hasReadAll =
      file && file.position === file.size && (readOffset > 0 || file.size === 0 || !file.isFollowed);
    const finished = hasReadAll ? stampOf(file.stats) : null;
    return () => {
      if (finished && this.stored?.place.appended.offset === readOffset)
        this.moveTo({ ...this.passed, finished });
    };
  }

  private moveTo(progress: Progress): void {
    this.passed = progress;
    this.stored?.advances.add(this.stored.place, progress);
  }
}
