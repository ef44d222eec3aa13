import { type Dirent, type FSWatcher, readdirSync, type Stats, statSync, watch } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import type { Clock } from '../../clock';
import { entryAt, followLink, isMissing, Listings, statOf } from './folder';
import { leadsBack, type Operands } from './operands';

/** A folder can change again without a new time, if its clock is coarse. So one this young is listed again. */
const YOUNG_MS = 2000;

/** Only a folder with so few entries is polled, because each of them costs a call every time. */
const MAX_POLLED_ENTRIES = 8;

/** A folder is watched again when it has been silent for this long, and not polled this soon after a rotation. */
const SILENT_MS = 30_000;
const SETTLED_MS = 5000;

interface Folder {
  /** Absent while it is polled, and if the system would not watch it. */
  watcher?: FSWatcher;
  inode: number;
  /** Its time of change when it was listed, unless it was young then. */
  listedAtChangeMs?: number;
  /** When an entry last came, went or was renamed. */
  changedAtMs: number;
  /** Set if it has too many entries to be polled. */
  isLarge?: boolean;
}

interface Polled {
  /** The folder's own time of change, and that of each file in it. */
  changeMs: number;
  files: { path: string; changeMs: number; isLink: boolean }[];
  writtenAtMs: number;
}

export interface WatchListener {
  /** Something may have happened to this path. `wasWritten` is set if the system said that it was written to. */
  onPath(path: string, wasWritten: boolean): void;
  /** Looks at the path's file if that is open, which is quicker than by name. Returns whether it has changed. */
  pollOpen(path: string): boolean | undefined;
  /** The system has notified a write to some file in this folder. */
  onWriteIn(folder: string): void;
  onUnsearchable(folder: string, error: unknown): void;
  onUnwatchable(folder: string, error: unknown): void;
}

/** Watches every folder that can hold an input, and says which paths to look at. It opens no file. */
export class Watcher {
  private readonly folders = new Map<string, Folder>();
  private readonly polled = new Map<string, Polled>();
  /** Where each matched symbolic link points, and the reverse. Writes are notified only where the file is. */
  private readonly targetOf = new Map<string, string>();
  private readonly linksTo = new Map<string, Set<string>>();

  constructor(
    private readonly operands: Operands,
    private readonly clock: Clock,
    private readonly listener: WatchListener,
  ) {}

  /** Finds what notifications missed, one folder at each step. The first scan finds everything. */
  *scan(): Generator<void> {
    const known = [...this.folders.keys()];
    this.visitBases();
    for (const link of [...this.targetOf.keys()]) yield this.noteLink(link);
    const targetFolders = new Set([...this.linksTo.keys()].map(dirname));
    for (const path of known) {
      if (this.polled.has(path)) continue;
      if (targetFolders.has(path) || this.operands.searches(path)) this.visit(path);
      else this.drop(path);
      yield;
    }
  }

  get polledFolders(): number {
    return this.polled.size;
  }

  isPolled(folder: string): boolean {
    return this.polled.has(folder);
  }

  /** Stops watching the folder, if `poll` can stand in for that. */
  startPolling(path: string): void {
    const folder = this.folders.get(path);
    const nowMs = this.clock.now();
    if (!folder?.watcher || folder.isLarge || nowMs - folder.changedAtMs < SETTLED_MS) return;
    const changeMs = changeMsOf(path);
    if (this.isYoung(Number(statOf(path)?.ctimeMs))) return;
    const names = new Listings().names(path);
    folder.isLarge = !names || names.length > MAX_POLLED_ENTRIES;
    if (!names || folder.isLarge) return;
    // Notifications that are on their way end with the watch, so the first poll reports every file.
    const files = names
      .map((name) => join(path, name))
      .map((path) => ({ path, changeMs: Number.NaN, isLink: !!entryAt(path)?.isSymbolicLink() }));
    this.polled.set(path, { changeMs, files, writtenAtMs: nowMs });
    folder.watcher.close();
    folder.watcher = undefined;
  }

  /** Reports what has changed in the polled folders. One in which more than a file's text has changed is watched again. */
  poll(): void {
    const nowMs = this.clock.now();
    for (const [folder, polled] of this.polled) {
      if (nowMs - polled.writtenAtMs > SILENT_MS || changeMsOf(folder) !== polled.changeMs)
        this.stopPolling(folder);
      else for (const file of polled.files) if (this.pollFile(file)) polled.writtenAtMs = nowMs;
    }
  }

  /** Returns whether it has changed. Its folder has not, so a name that is no link leads to the same file as before. */
  private pollFile(file: Polled['files'][number]): boolean {
    const isFirst = Number.isNaN(file.changeMs);
    const isByName = isFirst || file.isLink || this.linksTo.has(file.path);
    const hasChanged = isByName ? undefined : this.listener.pollOpen(file.path);
    if (hasChanged !== undefined) return hasChanged;
    const changeMs = changeMsOf(file.path);
    if (changeMs === file.changeMs) return false;
    this.notify(file.path, !isFirst);
    file.changeMs = changeMs;
    return true;
  }

  private isYoung(changeMs: number): boolean {
    return Math.abs(this.clock.wallMs() - changeMs) < YOUNG_MS;
  }

  /** Watches these folders again. */
  stopPolling(only?: string): void {
    for (const path of only === undefined ? [...this.polled.keys()] : [only]) {
      this.drop(path);
      this.visit(path);
      this.visitBases();
      const folder = this.folders.get(path);
      if (folder) folder.changedAtMs = this.clock.now();
    }
  }

  close(): void {
    for (const path of this.folders.keys()) this.drop(path);
  }

  /** For a base that does not exist yet, the nearest folder above it is watched. */
  private visitBases(): void {
    for (let folder of this.operands.bases) {
      while (!statOf(folder) && folder !== dirname(folder)) folder = dirname(folder);
      if (!this.folders.has(folder)) this.visit(folder);
    }
  }

  private visit(path: string): void {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      const known = this.folders.get(path);
      if (known && known.inode !== stats?.ino) this.drop(path);
      if (!stats?.isDirectory()) return;
      const isNew = !this.folders.has(path);
      const folder = this.folders.get(path) ?? { inode: stats.ino, changedAtMs: -Infinity };
      this.folders.set(path, folder);
      if (folder.listedAtChangeMs === stats.ctimeMs) return;
      // Watching comes before listing, so that no file can appear between the two unseen.
      folder.watcher ??= this.watch(path);
      this.list(path, isNew);
      folder.listedAtChangeMs = this.isYoung(stats.ctimeMs) ? undefined : stats.ctimeMs;
    } catch (error) {
      if (isMissing(error)) this.drop(path);
      else this.listener.onUnsearchable(path, error);
    }
  }

  private list(folder: string, isNew: boolean): void {
    const prefix = folder.endsWith(sep) ? folder : folder + sep;
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = prefix + entry.name;
      // Below a folder that was replaced, the watches are on what is no longer there.
      if (isNew || !this.folders.has(path)) this.enter(path, entry);
      if (!entry.isDirectory() || this.operands.isLiteral(path)) this.report(path, entry);
    }
  }

  private enter(path: string, entry: Dirent | Stats): void {
    if (entry.isFile() || !this.operands.searches(path)) return;
    if (entry.isSymbolicLink() && leadsBack(path)) return;
    this.drop(path);
    this.visit(path);
  }

  private report(path: string, entry: Dirent | Stats): void {
    if (!this.operands.covers(path)) return;
    if (entry.isSymbolicLink()) this.noteLink(path);
    this.listener.onPath(path, false);
  }

  private watch(folder: string): FSWatcher | undefined {
    try {
      const watcher = watch(folder, (event, name) => this.onEvent(folder, event, name));
      return watcher.on('error', () => this.drop(folder));
    } catch (error) {
      if (isMissing(error) || (error as NodeJS.ErrnoException).code === 'EACCES') throw error;
      this.listener.onUnwatchable(folder, error);
      return undefined;
    }
  }

  private onEvent(folder: string, event: 'rename' | 'change', name: string | null): void {
    // An event about the folder itself bears the folder's own name, or none.
    if (name === null || (event === 'rename' && name === basename(folder))) {
      this.drop(folder);
      this.visit(folder);
      this.visitBases();
      if (name === null) return;
    }
    const path = join(folder, name);
    if (event === 'rename') {
      const known = this.folders.get(folder);
      if (known) Object.assign(known, { changedAtMs: this.clock.now(), isLarge: undefined });
      this.onEntryChanged(path);
    } else this.listener.onWriteIn(folder);
    this.notify(path, event === 'change');
  }

  private notify(path: string, wasWritten: boolean): void {
    this.listener.onPath(path, wasWritten);
    if (this.linksTo.size > 0)
      for (const link of this.linksTo.get(path) ?? []) this.listener.onPath(link, wasWritten);
  }

  private onEntryChanged(path: string): void {
    const entry = entryAt(path);
    if (!entry) {
      this.drop(path);
      return;
    }
    this.enter(path, entry);
    this.report(path, entry);
  }

  private noteLink(link: string): void {
    const before = this.targetOf.get(link);
    const isLink = entryAt(link)?.isSymbolicLink();
    const target = isLink ? followLink(link) : undefined;
    // In the middle of a rotation a link points to nothing. Its file will come back where it was.
    if (target === link || target === before) return;
    if (
      before !== undefined &&
      this.linksTo.get(before)?.delete(link) &&
      this.linksTo.get(before)?.size === 0
    ) {
      this.linksTo.delete(before);
    }
    if (target === undefined) {
      this.targetOf.delete(link);
      return;
    }
    this.targetOf.set(link, target);
    this.linksTo.set(target, (this.linksTo.get(target) ?? new Set<string>()).add(link));
    if (!this.folders.has(dirname(target))) this.visit(dirname(target));
  }

  private drop(path: string): void {
    this.folders.get(path)?.watcher?.close();
    this.folders.delete(path);
    // Nothing else would tell of what has happened to them since the last poll.
    for (const file of this.polled.get(path)?.files ?? []) this.notify(file.path, false);
    this.polled.delete(path);
  }
}

/** A number that differs after any change. The size is in it because a file system's clock is coarse. */
function changeMsOf(path: string): number {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? stats.ctimeMs + stats.size : -1;
  } catch {
    return -1;
  }
}
