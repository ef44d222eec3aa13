import {
  closeSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HEAD_BYTES } from '../../checkpoint/progress';
import type { FileLocation } from '../../checkpoint/saved';
import { size } from '../../figures';
import { SAMPLE_BYTES } from '../../text/decode';
import type { Context } from './context';
import { wasSaved } from './deleted-folder';
import { canSeek } from './file-text';
import { findByIdentity, identityOf, Listings } from './folder';
import { LogFile } from './log-file';
import { movedTo } from './renames';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

/** Removes what a run saved and was killed before it could note. */
export function removeUnknownCopies(context: Pick<Context, 'deletedFolder' | 'positions'>): void {
  const folder = context.deletedFolder;
  const names = folder ? (new Listings().names(folder) ?? []) : [];
  if (!folder || names.length === 0) return;
  const known = new Set([...context.positions.all].map(({ movedTo }) => dirname(movedTo ?? '')));
  for (const name of names)
    if (/^\d+$/.test(name) && !known.has(join(folder, name))) remove(join(folder, name));
}

/** Names the saved files that no input has taken, since their lines are nowhere else. */
export function warnOfStranded(context: Pick<Context, 'deletedFolder' | 'unclaimed' | 'run'>): void {
  const { deletedFolder, unclaimed, run } = context;
  for (const { path, movedTo, topic } of unclaimed.all)
    if (movedTo && wasSaved(movedTo, deletedFolder))
      run.warn(
        `${movedTo} has the unshipped lines of the deleted ${path}, and no input sends that to "${topic}" now. ` +
          'Restore its input, or move the file to where another reads it.',
      );
}

type Origin = Pick<FileLocation, 'identity' | 'movedTo'>;

/** Beside the copy of a file that was only out of sight, as on an unmounted volume, this says where that was. */
const originPathOf = (savedPath: string) => `${savedPath}.origin`;

function originOf(savedPath: string): Origin | undefined {
  try {
    const { identity, movedTo } = JSON.parse(readFileSync(originPathOf(savedPath), 'utf8'));
    return { identity, movedTo };
  } catch {
    // Most files were really deleted.
    return undefined;
  }
}

const find = ({ identity, movedTo }: Origin, { path }: FileLocation, listings: Listings) =>
  findByIdentity(movedTo ?? path, identity, listings);

/** Both ends of a saved copy, which are never holes, and whatever another file has in their places. */
function endsOf(path: string, savedBytes: number): Buffer {
  const file = new LogFile(path, undefined);
  const length = Math.min(savedBytes, HEAD_BYTES);
  try {
    return Buffer.concat([0, savedBytes - length].map((start) => Buffer.from(file.readAt(start, length))));
  } finally {
    file.close();
  }
}

/** Where the original is, if it is back and has not been rewritten. Otherwise only the copy has the saved lines. */
function originIfBack({ lastPath, position }: TrackedFile, listings: Listings): Origin | undefined {
  const origin = originOf(lastPath);
  const found = origin && find(origin, position, listings);
  if (!found) return undefined;
  try {
    const { size: savedBytes } = statSync(lastPath);
    if (!endsOf(found.path, savedBytes).equals(endsOf(lastPath, savedBytes))) return undefined;
    return { identity: origin.identity, movedTo: movedTo(position.path, found.path) };
  } catch {
    return undefined;
  }
}

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // The next start tries again.
  }
}

/** A deleted file lives only as long as this process holds it open. So a stop saves it beside the checkpoint. */
export class DeletedFiles {
  /** Those that an earlier run has saved, each with the path that it has there. */
  private readonly inherited = new Map<TrackedFile, string>();
  private readonly saved = new Set<TrackedFile>();
  /** Why a file could not be saved. */
  private readonly failures = new Map<TrackedFile, string>();

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {
    const listings = new Listings();
    for (const tracked of tracker.files.all) {
      if (!wasSaved(tracked.lastPath, context.deletedFolder)) continue;
      this.inherited.set(tracked, tracked.lastPath);
      const origin = originIfBack(tracked, listings);
      if (origin) tracker.update(tracked, origin);
    }
  }

  /** Removes the inherited files whose lines have all been acknowledged. */
  removeShipped(): void {
    const { tracker } = this;
    const listings = new Listings();
    for (const [tracked, path] of this.inherited) {
      const isInUse = tracker.files.all.has(tracked) && tracked.lastPath === path;
      if (isInUse && (!tracked.isFinished || !tracked.position.acknowledged.finished)) continue;
      this.inherited.delete(tracked);
      const origin = originOf(path);
      remove(dirname(path));
      if (!isInUse) continue;
      // The position waits for an original that is not back yet.
      if (origin && !find(origin, tracked.position, listings)) {
        tracker.update(tracked, origin);
        tracked.device = undefined;
      }
      // It ends as any deleted file does, so a copy that rotation made of it is not taken for a new log.
      if (this.context.plan.follow) tracker.lose(tracked, 'gone');
      else tracker.forget(tracked);
    }
  }

  /** Call as the run stops, while there is time, and again at its end. */
  saveAll(): void {
    for (const tracked of this.tracker.files.all) {
      if (this.saved.has(tracked) || this.failures.has(tracked) || this.unshippedBytes(tracked) === 0)
        continue;
      try {
        this.save(tracked, tracked.file as LogFile);
      } catch (error) {
        this.failures.set(tracked, (error as Error).message);
      }
    }
  }

  /** Call once nothing more will be acknowledged. */
  reportLost(): void {
    const { run, index } = this.context;
    const report = ({ name }: TrackedFile, bytes: number, why: string) => {
      run.count(index, 'abandonedBytes', bytes);
      if (bytes > 0)
        run.warn(`${name} was deleted, and its last ${size(bytes)} are lost unless a copy has them: ${why}.`);
    };
    for (const [tracked, why] of this.failures) report(tracked, this.unshippedBytes(tracked), why);
    for (const tracked of this.tracker.goneUnacknowledged()) {
      const { appended, acknowledged } = tracked.position;
      report(
        tracked,
        appended.offset - acknowledged.offset,
        'they were not acknowledged, and the file was not open',
      );
    }
  }

  /** What a later run could find nowhere. */
  private unshippedBytes(tracked: TrackedFile): number {
    const { file, names, position } = tracked;
    // Nothing is notified when a folder above the file leaves, so its names may be out of date.
    if (!file || (!file.isDeleted && names.length > 0 && !this.tracker.absent.isAway(tracked))) return 0;
    if (
      this.tracker.files
        .copiesOf(tracked)
        .some((copy) => copy.names.length > 0 && copy.position.appended.offset >= file.size)
    )
      return 0;
    file.look();
    if (file.isPlain) return Math.max(0, file.size - position.acknowledged.offset);
    return position.acknowledged.finished?.size === file.size ? 0 : file.size;
  }

  private save(tracked: TrackedFile, file: LogFile): void {
    const folder = this.context.deletedFolder;
    if (!folder) throw new Error('there is no checkpoint to save them beside');
    const { id, acknowledged, identity, movedTo } = tracked.position;
    const path = join(folder, String(id), basename(tracked.lastPath));
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      const fd = openSync(path, 'w');
      try {
        // What was shipped stays a hole, except for the stretches by which the file is recognised.
        const isSparse = canSeek(file, acknowledged.samples);
        if (isSparse) file.copyTo(fd, 0, HEAD_BYTES);
        file.copyTo(fd, isSparse ? Math.max(0, acknowledged.offset - SAMPLE_BYTES) : 0);
        for (const [start, length] of isSparse ? acknowledged.samples : [])
          file.copyTo(fd, start, start + length);
        fsyncSync(fd);
        if (!file.isDeleted) writeFileSync(originPathOf(path), JSON.stringify({ identity, movedTo }));
        this.tracker.update(tracked, {
          identity: identityOf(fstatSync(fd, { bigint: true })),
          movedTo: path,
        });
      } finally {
        closeSync(fd);
      }
    } catch (error) {
      remove(dirname(path));
      throw new Error(`they cannot be saved in ${folder} (${(error as Error).message})`);
    }
    this.saved.add(tracked);
  }
}
