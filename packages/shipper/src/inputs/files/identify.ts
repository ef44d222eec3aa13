import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import { HEAD_BYTES, type Progress, reachOf, type Sample, SampleCheck } from '../../checkpoint/progress';
import type { Run } from '../../run';
import { InputError, TextChanged } from '../../text/blocks';
import { refuseArchive, refuseGarbage } from '../../text/sniff';
import { Truncated } from '../../text/unpack';
import type { Context } from './context';
import type { Copies } from './copies';
import { wasSaved } from './deleted-folder';
import { compare, hasFirstLine, headOf, previewOf, progressAtEnd } from './file-text';
import type { LogFile } from './log-file';
import { continuesName, hasRotatedName, liveNameOf, livePathOf } from './rotated-names';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

/** A file that may be a copy, but cannot be shown to be one, counts as a log of its own once it is this still. */
const COPY_STILL_MS = 5000;

/** Each look at compressed text unpacks all of it, so a compressor is given this long to write more. */
const COMPRESSED_STILL_MS = 200;

/** A shorter file does not show yet whether it is compressed, so its name is believed. */
const MAGIC_BYTES = 4;
const COMPRESSED_NAME = /\.(?:gz|zst)(?:\.tmp)?$/;

/** A string says that the file must be asked about again. A `'piece'` has part of a line, and may be a generation. */
export type Verdict = TrackedFile | 'later' | 'piece';

/** Decides what an unknown file is: a new log, or a copy of one that is known. */
export class Identifier {
  /** The logs that the checkpoint knew a generation of. `--start-at end` skips nothing of their later ones. */
  private readonly knownLogs = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
    private readonly copies: Copies,
  ) {
    if (context.input.startAt !== 'end') return;
    for (const { position } of tracker.files.all) this.knownLogs.add(livePathOf(position.path));
  }

  /** Throws if the file cannot be opened. */
  async identify(path: string, existedAtStart: boolean): Promise<Verdict> {
    const { openFiles, input } = this.context;
    const file = openFiles.open(path, input.encoding);
    let verdict: Verdict | undefined;
    try {
      const skips = existedAtStart && input.startAt === 'end' && !this.knownLogs.has(livePathOf(path));
      verdict = await (skips ? this.skip(path, file) : this.sortOut(path, file));
    } catch (error) {
      // A file that it was being compared with has been closed.
      if (!(error instanceof TextChanged)) throw error;
      verdict = 'later';
    } finally {
      if (typeof verdict !== 'object' || verdict.file !== file) file.close();
    }
    return verdict;
  }

  private async skip(path: string, file: LogFile): Promise<Verdict> {
    const head = await headOf(file, this.context.run);
    refuseArchive(head);
    if (!file.encoding) refuseGarbage(head);
    const skipped = await progressAtEnd(file, this.context.run);
    return this.add(path, file, { skipped });
  }

  private async sortOut(path: string, file: LogFile): Promise<Verdict> {
    const { plan, run } = this.context;
    const head = await headOf(file, this.context.run);
    const preview = previewOf(head);
    const relatives = this.relativesOf(path, file);
    const stillMs = Math.abs(run.clock.wallMs() - Number(file.stats.ctimeMs));
    const mayWait = plan.follow && stillMs < COPY_STILL_MS;
    // A copy that has only just been begun shows nothing yet.
    const isPiece = plan.follow && !hasFirstLine(head);
    if (isPiece && relatives.some((other) => mayBeMadeFrom(path, other))) {
      if (await isUnfinished(path, file, run)) return 'later';
      if (mayWait) return head.length > 0 ? 'piece' : 'later';
    }
    // A live file's head may have grown since its last notification.
    for (const other of relatives) if (!hasRotatedName(other.lastPath)) this.tracker.refresh(other);
    const alike = beginningLike(head, relatives).filter((other) => this.tracker.files.all.has(other));
    const originals = plan.keepsPositions ? alike.filter((other) => mayBeMadeFrom(path, other)) : [];
    const isWanted = originals.length === 0 || originals.some(({ loss }) => loss);
    if (!isWanted && file.isCompressed && plan.follow && stillMs < COMPRESSED_STILL_MS) return 'later';

    let twin = alike.find((other) => sharesWholeHead(head, other));
    try {
      for (const original of this.mostLikelyFirst(originals)) {
        const copied = await this.copiedText(file, original);
        const isTaken = original.loss && (await this.copies.offer(original, path, file));
        if (isTaken) return isTaken === 'moved' ? 'later' : original;
        if (!copied) continue;
        // The rest of a line can begin like the piece that was cut off before it. Skipping that would lose it.
        // A compressed file's birth does not say when its text was copied.
        const mayHaveChanged =
          file.isCompressed || BigInt(original.seen?.modifiedNs ?? 0) >= file.stats.birthtimeNs;
        const mayGoOn =
          isPiece && mayHaveChanged && !original.isRotated && !hasRotatedName(original.lastPath);
        if (
          !mayGoOn &&
          (isCopyName(path, original) || wasSaved(original.lastPath, this.context.deletedFolder))
        ) {
          return this.add(path, file, {
            skipped: copied,
            copyOf: original.position.copyOf ?? original.position.id,
          });
        }
        // If rotation made it, its original is about to be truncated or deleted.
        if (mayWait) return 'later';
        twin = original;
      }
    } catch (error) {
      // However slow its compressor is, the original has this text meanwhile.
      if (error instanceof Truncated && (mayWait || (plan.follow && !isWanted))) return 'later';
      // The reader reports what is wrong with the file.
      if (!(error instanceof InputError)) throw error;
    }
    // A copy that was unfinished when it was opened may be whole by now.
    if (plan.follow && originals.length > 0 && file.hasChanged) return 'later';
    const verdict = this.add(path, file, { preview });
    if (twin && verdict !== 'later') {
      const other = twin.position.path === path ? 'the file that had its name before' : twin.name;
      run.warn(
        `${verdict.name} begins like ${other}, and is read from its start. If it is a copy, lines are sent twice.`,
      );
    }
    return verdict;
  }

  private add(
    path: string,
    file: LogFile,
    known: { preview?: readonly Sample[]; skipped?: Progress; copyOf?: number },
  ) {
    // What was learned of a compressed file holds only if its compressor has written nothing meanwhile.
    if (this.context.plan.follow && file.isCompressed && file.hasChanged) return 'later';
    // Meanwhile the file may have been found under another name.
    return this.tracker.files.withIdentity(file.stats, path) ? 'later' : this.tracker.add(path, file, known);
  }

  private relativesOf(path: string, { realPath }: LogFile): TrackedFile[] {
    const { files } = this.tracker;
    const behindLink = realPath === path ? [] : files.relativesOf(realPath);
    return [...new Set(files.relativesOf(path).concat(behindLink, files.relativesElsewhere(path)))];
  }

  /** A text that has no file needs this one most, and an original more than a copy of it. */
  private mostLikelyFirst(originals: TrackedFile[]): TrackedFile[] {
    for (const original of originals) this.tracker.refresh(original);
    const rank = ({ loss, position }: TrackedFile) => (loss ? 0 : 2) + (position.copyOf === null ? 0 : 1);
    return originals.filter((other) => this.tracker.files.all.has(other)).sort((a, b) => rank(a) - rank(b));
  }

  /** The file's whole text, if the original's begins with all of it. */
  private async copiedText(file: LogFile, original: TrackedFile): Promise<Progress | undefined> {
    const { run, openFiles } = this.context;
    const end = (await compare(file, [], run))?.end as Progress;
    original.users++;
    try {
      const source = original.loss ? undefined : this.tracker.open(original);
      if (!source) return undefined;
      if ((await compare(source, end.samples, run))?.matchedBytes === end.offset) return end;
      // The original may have been truncated unseen, because only a plain file is checked when it is opened.
      const { samples } = original;
      const isIntact = (await compare(source, samples, run))?.matchedBytes === reachOf(samples);
      if (!isIntact && original.file === source) this.tracker.lose(original, 'truncated');
      return undefined;
    } finally {
      original.users--;
      openFiles.trim();
    }
  }
}

/** Whether it is empty, or compressed data that ends early. */
async function isUnfinished(path: string, file: LogFile, run: Run): Promise<boolean> {
  if (file.size === 0 || (file.size < MAGIC_BYTES && COMPRESSED_NAME.test(path))) return true;
  return file.isCompressed && (await compare(file, [], run).catch((error) => error)) instanceof Truncated;
}

/** Rotation gives a copy a new name. A file under a log's live name is its next generation. */
function mayBeMadeFrom(path: string, { position, lastPath }: TrackedFile): boolean {
  const name = basename(path);
  return (
    name !== liveNameOf(basename(position.path)) &&
    name !== basename(position.path) &&
    name !== liveNameOf(basename(lastPath))
  );
}

/** Two logs can have the same text, so a file is skipped only if its name also says that it is a copy. */
function isCopyName(path: string, { names, lastPath }: TrackedFile): boolean {
  return names.length === 0 || continuesName(basename(path), basename(lastPath));
}

/** Those whose known text does not contradict this head. */
function beginningLike(head: Buffer, files: TrackedFile[]): TrackedFile[] {
  const sums = new Map<number, number>();
  return files.filter((other) => {
    const first = other.position.preview[0] ?? other.position.appended.samples[0];
    if (!first) return false;
    const [, length, sum] = first;
    // The one sample from a version 1 checkpoint can be longer than any head.
    if (length > head.length) return head.length === HEAD_BYTES;
    if (!sums.has(length)) sums.set(length, crc32(head.subarray(0, length)));
    return sums.get(length) === sum && !new SampleCheck(other.samples).push(0, head).hasFailed;
  });
}

/** Whether the head has all that is known of the other file's head, and not merely its first line. */
function sharesWholeHead(head: Buffer, { samples }: TrackedFile): boolean {
  return new SampleCheck(samples).push(0, head).matchedBytes >= Math.min(HEAD_BYTES, reachOf(samples));
}
