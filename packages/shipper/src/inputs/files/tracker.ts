import type { BigIntStats } from 'node:fs';
import { dirname } from 'node:path';
import type { Position } from '../../checkpoint/positions';
import { HEAD_BYTES, type Progress, type Sample } from '../../checkpoint/progress';
import type { FileLocation } from '../../checkpoint/saved';
import { AbsentFiles } from './absent-files';
import type { Context } from './context';
import { FileIndex, isFileOf } from './file-index';
import { canSeek, extendPreview, hasSamples, seekPast } from './file-text';
import {
  type FileVersion,
  type Found,
  identityOf,
  Listings,
  obstacleAt,
  sameFile,
  sameVersion,
  statOf,
  versionOf,
} from './folder';
import type { LogFile } from './log-file';
import { movedTo, type Search, searchFor } from './renames';
import { type Loss, TrackedFile } from './tracked-file';
import { seenNsOf } from './truncations';

export interface TrackerListener {
  /** The file may have text to read, or has been renamed. */
  onChanged(tracked: TrackedFile): void;
  /** Its text is without a file. Whatever is at `names` now is another text. */
  onLost(tracked: TrackedFile, names: string[]): void;
  /** A path matches, and cannot be looked at. */
  onObstacle(path: string, error: Error): void;
}

/** Keeps each position with its file through renames, and notices when the file no longer has the position's text. */
export class Tracker {
  readonly files = new FileIndex();
  readonly absent: AbsentFiles;
  listener: TrackerListener = { onChanged() {}, onLost() {}, onObstacle() {} };
  /** Files that are gone, and whose last lines are only in the producer's memory. */
  private readonly unconfirmed = new Set<TrackedFile>();
  private count = 0;

  constructor(private readonly context: Context) {
    const { unclaimed, input, covers } = context;
    this.absent = new AbsentFiles(context, (position) => this.locate([this.track(position)]));
    for (const position of unclaimed.takeCovered(input.topic, covers)) this.track(position);
  }

  /** The next place among the run's sources. A known file keeps its own, so that its partitions stay the same. */
  nextIndex(): number {
    return this.count++;
  }

  /** Finds the checkpoint's files, given all paths that match. Returns the matches that it does not know. */
  recover(paths: string[]): string[] {
    const saved = [...this.files.all];
    if (this.context.positions.all.size === 0) return paths;
    const unknown = this.notice(new Set([...paths, ...saved.map(({ position }) => position.path)]), false);
    this.locate(saved);
    return unknown.map(({ path }) => path);
  }

  /** Searches for these files in their folders, under any name. */
  locate(files: TrackedFile[]): void {
    const listings = new Listings();
    for (const tracked of files) {
      if (!tracked.loss && this.files.all.has(tracked)) this.relocate(tracked, listings, 'any name');
    }
  }

  /** Looks at what is at these paths now. Returns those that match and are not tracked. */
  notice(paths: Iterable<string>, relocates = true): Found[] {
    const { files } = this;
    const unknown: Found[] = [];
    const moved = new Set<TrackedFile>();
    const besideUnknown = new Listings();
    for (const path of paths) {
      const stats = statOf(path);
      const before = files.byPath.get(path);
      const tracked = stats && this.ownerOf(path, stats, before);
      if (before && before !== tracked) moved.add(before);
      if (stats && tracked) {
        if (before !== tracked) moved.add(tracked);
        this.see(tracked, { path, stats });
      }
      const isKnown = tracked && files.byPath.has(path);
      if (isKnown || !this.context.covers(path)) continue;
      if (stats) {
        this.absent.lookBeside(path, besideUnknown);
        unknown.push({ path, stats });
        continue;
      }
      const obstacle = obstacleAt(path);
      if (obstacle) this.listener.onObstacle(path, obstacle);
    }
    if (!relocates || moved.size === 0) return unknown;
    const listings = new Listings();
    for (const tracked of moved) {
      if (!tracked.loss && files.all.has(tracked)) this.relocate(tracked, listings, 'rotated name');
    }
    return unknown;
  }

  /** Brings one file up to date, without waiting for a notification. */
  refresh(tracked: TrackedFile): void {
    if (tracked.names.length > 0) this.notice([...tracked.names]);
    else if (tracked.file) this.look(tracked, tracked.file);
  }

  /** Looks at the open file that has this name, and returns whether it has changed. Undefined if there is none. */
  pollOpen(path: string): boolean | undefined {
    const tracked = this.files.byPath.get(path);
    if (!tracked?.file) return undefined;
    const { file, seen } = tracked;
    try {
      const stats = file.stat();
      if (
        stats.size !== file.stats.size ||
        stats.mtimeNs !== file.stats.mtimeNs ||
        !sameVersion(seen, file.version)
      )
        this.look(tracked, file, stats);
      return tracked.seen !== seen;
    } catch {
      return undefined;
    }
  }

  /** Tracks a new text, and takes over the open file. */
  add(
    path: string,
    file: LogFile,
    known: { preview?: readonly Sample[]; skipped?: Progress; copyOf?: number },
  ) {
    const { positions, input, openFiles } = this.context;
    const location = {
      path,
      movedTo: file.realPath === path ? null : file.realPath,
      identity: identityOf(file.stats),
      seenNs: seenNsOf(path, file.stats.mtimeNs, this.files),
      preview: known.preview ?? [],
      copyOf: known.copyOf ?? null,
    };
    const tracked = this.track(positions.add(input.topic ?? '', location, known.skipped));
    tracked.device = file.stats.dev;
    tracked.wasIntact = true;
    this.files.name(tracked, path);
    if (known.skipped) file.close();
    else openFiles.keep(tracked, file, this.close);
    if (!known.skipped?.finished) this.changed(tracked, file.version);
    openFiles.trim();
    return tracked;
  }

  /** The text of a lost file goes on in this copy. */
  moveTo(tracked: TrackedFile, { path, stats }: Found, preview: readonly Sample[]): void {
    this.update(tracked, {
      identity: identityOf(stats),
      movedTo: movedTo(tracked.position.path, path),
      preview,
    });
    Object.assign(tracked, {
      device: stats.dev,
      loss: undefined,
      isComplete: true,
      wasIntact: true,
      readBytes: 0,
    });
    this.files.name(tracked, path);
    this.changed(tracked, versionOf(stats));
  }

  /** Undefined if the file is not there, or no longer has its text. Call `openFiles.trim` when done with it. */
  open(tracked: TrackedFile): LogFile | undefined {
    const { openFiles, input } = this.context;
    if (tracked.file) return openFiles.keep(tracked, tracked.file, this.close);
    let file = openFiles.openByName(tracked, input.encoding);
    if (!file && !tracked.loss) {
      this.relocate(tracked, new Listings(), 'rotated name');
      file = openFiles.openByName(tracked, input.encoding);
    }
    if (!file) return undefined;
    const { appended, preview } = tracked.position;
    // Any other file is checked while it is decoded.
    if (canSeek(file, appended.samples) && !(hasSamples(file, preview) && seekPast(file, appended))) {
      file.close();
      this.lose(tracked, 'truncated');
      return undefined;
    }
    tracked.readBytes = file.position;
    tracked.wasIntact ||= canSeek(file, appended.samples);
    return openFiles.keep(tracked, file, this.close);
  }

  /** The files that no later run can read, and that have lines which the brokers have not acknowledged. */
  goneUnacknowledged(): TrackedFile[] {
    for (const tracked of this.unconfirmed) if (!tracked.hasUnacknowledged) this.unconfirmed.delete(tracked);
    return [...this.unconfirmed];
  }

  /** A file that has no name cannot be opened again, so closing it loses it. */
  readonly close = (tracked: TrackedFile): void => {
    if (tracked.file && tracked.names.length === 0) this.lose(tracked, 'gone');
    else this.context.openFiles.release(tracked);
  };

  lose(tracked: TrackedFile, cause: Loss['cause']): void {
    const { file, names, seen, position } = tracked;
    const readBytes = Math.max(tracked.readBytes, file?.position ?? 0);
    const hasUnread =
      tracked.isBehind && tracked.wasIntact && !(cause === 'truncated' && file?.mayHaveRegrown);
    tracked.loss = {
      cause,
      isFromBefore: !tracked.wasRead && !tracked.wasIntact,
      unreadBytes: hasUnread ? Math.max(0, (seen?.size ?? 0) - readBytes) : 0,
      mayHaveGrown: !file && !tracked.isFinished && seen?.size !== 0,
      search: 'due',
    };
    tracked.leftover ??= tracked.input;
    this.context.openFiles.release(tracked);
    for (const name of names) this.files.unname(tracked, name);
    // A file that only seems to be gone keeps its identity, so that it is known if it turns up elsewhere.
    if (cause === 'truncated' && position.identity) this.update(tracked, { identity: null });
    // Later generations wait until a copy has been looked for.
    tracked.fallBehind(seen, this.context.run.clock.wallMs());
    tracked.readBytes = readBytes;
    this.listener.onLost(tracked, names);
  }

  forget(tracked: TrackedFile): void {
    this.context.openFiles.release(tracked);
    for (const name of tracked.names) this.files.unname(tracked, name);
    this.files.remove(tracked);
    this.files.all.delete(tracked);
    const mayComeBack = tracked.loss?.cause === 'gone' && this.absent.keep(tracked);
    if (!mayComeBack) this.context.positions.remove(tracked.position);
    if (tracked.loss && tracked.hasUnacknowledged && !this.context.feeder.pipeline.hasStopped)
      this.unconfirmed.add(tracked);
    tracked.catchUp();
  }

  closeAll(): void {
    for (const tracked of this.files.all) this.context.openFiles.release(tracked);
  }

  private track(position: Position): TrackedFile {
    const tracked = new TrackedFile(
      position,
      this.context.input.operands.nameOf(position.path),
      this.nextIndex(),
      this.files.logPathOf(position.path),
    );
    this.files.all.add(tracked);
    this.files.add(tracked);
    return tracked;
  }

  private ownerOf(
    path: string,
    stats: BigIntStats,
    before: TrackedFile | undefined,
  ): TrackedFile | undefined {
    const open = before?.file?.stats;
    if (sameFile(open, stats) && open?.birthtimeNs === stats.birthtimeNs) return before;
    return stats.isFile() ? (this.files.withIdentity(stats, path) ?? this.claim(path, stats)) : undefined;
  }

  private claim(path: string, stats: BigIntStats): TrackedFile | undefined {
    const { unclaimed, input, covers, positions } = this.context;
    const position =
      unclaimed.size > 0 && covers(path)
        ? unclaimed.takeByIdentity(input.topic, identityOf(stats))
        : undefined;
    if (position) positions.change(position, { path, movedTo: movedTo(path, path) });
    return position && this.track(position);
  }

  update(tracked: TrackedFile, fields: Partial<FileLocation>): void {
    this.files.remove(tracked);
    this.context.positions.change(tracked.position, fields);
    this.files.add(tracked);
  }

  private see(tracked: TrackedFile, { path, stats }: Found): void {
    const wasLost = tracked.loss !== undefined;
    tracked.loss = undefined;
    tracked.device = stats.dev;
    this.files.name(tracked, path);
    if (wasLost) tracked.leftover = undefined;
    if (tracked.file) this.look(tracked, tracked.file, stats);
    else if (wasLost || !sameVersion(tracked.seen, versionOf(stats))) this.reopen(tracked, stats);
    else tracked.wasIntact ||= tracked.isFinished;
  }

  /** A file with new text is opened at once, also while nothing can be read, so that deleting it loses nothing. */
  private reopen(tracked: TrackedFile, stats: BigIntStats): void {
    // A copy that grows is either still being made or a log of its own, so it is identified again.
    if (tracked.position.copyOf !== null && tracked.seen?.size !== Number(stats.size)) {
      this.forget(tracked);
      return;
    }
    try {
      const file = this.open(tracked);
      if (file) extendPreview(this.context.positions, tracked.position, file);
      if (!tracked.loss) this.changed(tracked, file?.version ?? versionOf(stats));
    } catch {
      // The reader opens it again, and reports why it cannot.
      this.changed(tracked, versionOf(stats));
    }
    this.context.openFiles.trim();
  }

  private look(tracked: TrackedFile, file: LogFile, stats?: BigIntStats): void {
    try {
      // A reader that keeps up is about to make the same check for truncation.
      const isReadNext = stats && stats.size > file.stats.size && tracked.input && !tracked.isBehind;
      if (isReadNext && tracked.position.appended.offset >= HEAD_BYTES) file.expect(stats);
      else if (!file.look()) {
        this.lose(tracked, 'truncated');
        return;
      }
      if (tracked.seen?.size === file.size && sameVersion(tracked.seen, file.version)) return;
      extendPreview(this.context.positions, tracked.position, file);
    } catch {
      // The reader meets the same error, and reports it.
    }
    this.changed(tracked, file.version);
  }

  private changed(tracked: TrackedFile, version: FileVersion): void {
    tracked.fallBehind(version, this.context.run.clock.wallMs());
    this.listener.onChanged(tracked);
  }

  /** Checks the file's names, and searches its folder if none is left. */
  private relocate(tracked: TrackedFile, listings: Listings, search: Search): void {
    const { position, lastPath } = tracked;
    const leadsToIt = (name: string) => {
      const stats = statOf(name);
      return stats !== undefined && isFileOf(tracked, stats);
    };
    const stale = tracked.names.filter((name) => !leadsToIt(name));
    // A folder that cannot be read just now, such as one on a server that is away, proves nothing.
    if (stale.length === tracked.names.length && !listings.names(dirname(lastPath))) return;
    for (const name of stale) if (this.files.byPath.get(name) === tracked) this.files.unname(tracked, name);
    const found = tracked.names.length === 0 ? searchFor(tracked, listings, search) : undefined;
    if (found) this.see(tracked, found);
    if (tracked.loss || !this.files.all.has(tracked)) return;
    if (tracked.names.length === 0 && !tracked.file) {
      this.lose(tracked, 'gone');
      return;
    }

    const name = tracked.names.includes(position.path) ? position.path : tracked.names[0];
    const now = name === undefined ? position.movedTo : movedTo(position.path, name);
    const hasMoved = name === undefined || now !== position.movedTo;
    if (now !== position.movedTo) this.update(tracked, { movedTo: now });
    if (!hasMoved || (!tracked.file && tracked.isFinished)) return;
    if (tracked.file) this.look(tracked, tracked.file);
    if (tracked.loss) return;
    if (search === 'rotated name') tracked.changedMs = this.context.run.clock.wallMs();
    this.listener.onChanged(tracked);
  }
}
