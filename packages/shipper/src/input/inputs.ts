import { basename, dirname, relative, resolve } from 'node:path';
import { crc32 } from 'node:zlib';
import { NO_PROGRESS, type Progress } from '../checkpoint/format';
import type { Place, Places } from '../checkpoint/places';
import { type Chunker, createChunker } from '../format/chunker';
import type { Source } from '../pipeline/source';
import type { InputPlan, Plan } from '../plan';
import { type Blocks, InputError, prepend } from './blocks';
import { decode } from './decode';
import {
  type Found,
  filesIn,
  followLink,
  identityOf,
  isRotatedName,
  possibleCopies,
  sameIdentity,
  statOf,
} from './folder';
import { LogFile } from './log-file';
import { openStream, streamBlocks } from './stream';

/** A file or stream that is being shipped. */
export interface Input extends Source {
  text: Blocks;
  chunker: Chunker;
  place: Pick<Place, 'appended'>;
  file?: LogFile;
}

export interface FileInput extends Input {
  place: Place;
  file: LogFile;
}

/** Opens inputs, each at the place where the last run left it. */
export class Inputs {
  private count = 0;

  constructor(
    private readonly plan: Plan & InputPlan,
    private readonly places: Places,
    private readonly warn: (message: string) => void,
  ) {}

  openStream(path: string, stop: AbortSignal): Input {
    const text = decode(streamBlocks(openStream(path), stop), this.plan.encoding);
    return this.input(path === '-' ? 'stdin' : path, text, { appended: NO_PROGRESS });
  }

  async open(file: LogFile): Promise<FileInput> {
    const { path } = file;
    file.isFollowed = this.plan.follow;
    for (const place of this.places.of(file.stats)) {
      if (place.openOn !== undefined) continue;
      const resumed = await this.resume(file, place);
      if (resumed) return resumed;
      if (place.path === resolve(path)) this.places.remove(place);
    }
    return this.fileInput(file, file.text(this.plan.encoding), this.places.add(path, file.stats));
  }

  close({ file, place }: FileInput): void {
    file.close();
    place.openOn = undefined;
  }

  /** The checkpoint's files that have more to ship, oldest first, wherever rotation has put them. */
  async *recover(): AsyncGenerator<FileInput> {
    const locate = locator();
    for (const place of this.covered()) {
      const found = locate(place);
      if (found === 'unknown' || (found && this.places.isFinished(found.stats))) {
        // It keeps its index, so that the others' partitions stay as they were.
        this.count++;
        continue;
      }
      const input = (found && (await this.resumeAt(found.path, place))) ?? (await this.resumeInCopy(place));
      if (input) yield input;
      else this.forget(place);
    }
  }

  /** The places of the files from which rotation may have made the one at `path`. */
  relatives(path: string): Place[] {
    const copy = resolve(path);
    return [...this.places.all].filter(
      (place) => dirname(place.path) === dirname(copy) && isRotatedName(basename(copy), basename(place.path)),
    );
  }

  /** If the file is what compression made of a deleted one, it inherits that one's place. */
  async inherit(file: LogFile): Promise<void> {
    const locate = locator();
    for (const place of this.relatives(file.path)) {
      if (place.appended.offset === 0 || locate(place)) continue;
      if (await skipShipped(file.text(this.plan.encoding), place.appended))
        return this.places.move(place, file.stats);
    }
  }

  /** Drops the places of finished files that have been deleted, or a checkpoint would grow for ever. */
  prune(): void {
    const locate = locator();
    for (const place of this.covered())
      if (place.appended.finished && !locate(place)) this.places.remove(place);
  }

  private covered(): Place[] {
    return [...this.places.all].filter(
      (place) => place.openOn === undefined && this.plan.operands.covers(place.path),
    );
  }

  private forget(place: Place): void {
    this.places.remove(place);
    const { finished, lines } = place.appended;
    const name = this.nameOf(place.path);
    if (statOf(place.path)) {
      this.warn(`${name} is not the file that the checkpoint knows, so it is read from its start.`);
    }
    if (!finished) {
      this.warn(`The earlier ${name} is gone. If it had lines after line ${lines}, they were not shipped.`);
    }
  }

  private async resumeInCopy(place: Place): Promise<FileInput | undefined> {
    // With nothing to compare, any file would pass for a copy.
    if (place.appended.offset === 0) return undefined;
    const changedNs = BigInt(place.appended.finished?.modifiedNs ?? place.seenNs);
    for (const { path, stats } of possibleCopies(place.path, changedNs)) {
      const input = this.places.of(stats).length === 0 && (await this.resumeAt(path, place));
      if (!input) continue;
      this.places.move(place, input.file.stats);
      return input;
    }
    return undefined;
  }

  private async resumeAt(path: string, place: Place): Promise<FileInput | undefined> {
    const file = new LogFile(this.nameOf(path));
    file.isFollowed = this.plan.follow;
    const input = await this.resume(file, place);
    if (!input) file.close();
    return input;
  }

  private async resume(file: LogFile, place: Place): Promise<FileInput | undefined> {
    file.isResuming = true;
    const rest = await skipShipped(file.text(this.plan.encoding), place.appended);
    file.isResuming = false;
    return rest && this.fileInput(file, rest, place);
  }

  /** As the user would write it. */
  private nameOf(path: string): string {
    return this.plan.operands.areRelative ? relative('.', path) : path;
  }

  private fileInput(file: LogFile, text: Blocks, place: Place): FileInput {
    place.openOn = file.stats.dev;
    file.onTruncated = () => {
      if (file.truncation === 'copied') this.places.move(place, file.stats);
      else this.places.remove(place);
    };
    return { ...this.input(file.path, text, place), file, place };
  }

  private input(name: string, text: Blocks, place: Input['place']): Input {
    const linesBefore = new Float64Array(new SharedArrayBuffer(8)).fill(place.appended.lines);
    let passed = place.appended;
    return {
      ...{ name, text, linesBefore, place },
      index: this.count++,
      chunker: createChunker(this.plan.recipe),
      cutOffset: place.appended.offset,
      appendedLines: () => place.appended.lines,
      advance: (bytes, lines, endsRecord) => {
        passed = {
          offset: passed.offset + bytes.length,
          lines: passed.lines + lines,
          crc32: this.plan.keepsPlaces && bytes.length > 0 ? crc32(bytes, passed.crc32) : passed.crc32,
          finished: null,
        };
        if (endsRecord) place.appended = passed;
      },
    };
  }
}

/** Finds a place's file in its folder, under any name. Lists each folder at most once. */
function locator(): (place: Place) => Found | 'unknown' | undefined {
  const folders = new Map<string, Found[] | undefined>();
  return ({ path, identity }) => {
    const stats = statOf(path);
    if (stats && sameIdentity(identityOf(stats), identity)) return { path, stats };
    const folder = dirname(followLink(path));
    if (!folders.has(folder)) folders.set(folder, filesIn(folder));
    const files = folders.get(folder);
    return files ? files.find((found) => sameIdentity(identityOf(found.stats), identity)) : 'unknown';
  };
}

/** The rest of the text, if it begins with exactly what was shipped. */
async function skipShipped(text: Blocks, shipped: Progress): Promise<Blocks | undefined> {
  let sum = 0;
  let missingBytes = shipped.offset;
  if (missingBytes === 0) return text;
  try {
    for (let next = await text.next(); !next.done && next.value.length > 0; next = await text.next()) {
      const block = next.value;
      sum = crc32(block.subarray(0, missingBytes), sum);
      if (block.length >= missingBytes) {
        return sum === shipped.crc32 ? prepend(block.subarray(missingBytes), text) : undefined;
      }
      missingBytes -= block.length;
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return undefined;
}
