import { type Dirent, type FSWatcher, readdirSync, type Stats, statSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Clock } from '../../clock';
import { entryAt, followLink, isMissing, statOf } from './folder';
import { leadsBack, type Operands } from './operands';

/** A folder can change again without a new time, if its clock is coarse. So one this young is listed again. */
const YOUNG_MS = 2000;

interface Folder {
  /** Absent if the system would not watch it. */
  watcher?: FSWatcher;
  inode: number;
  /** Its time of change when it was listed, unless it was young then. */
  listedAtChangeMs?: number;
}

export interface WatchListener {
  /** Something may have happened to this path. `wasWritten` is set if the system said that it was written to. */
  onPath(path: string, wasWritten: boolean): void;
  onUnsearchable(folder: string, error: unknown): void;
  onUnwatchable(folder: string, error: unknown): void;
}

/** Watches every folder that can hold an input, and says which paths to look at. It opens no file. */
export class Watcher {
  private readonly folders = new Map<string, Folder>();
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
      if (targetFolders.has(path) || this.operands.searches(path)) this.visit(path);
      else this.drop(path);
      yield;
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
      const folder = this.folders.get(path) ?? { inode: stats.ino };
      this.folders.set(path, folder);
      if (folder.listedAtChangeMs === stats.ctimeMs) return;
      // Watching comes before listing, so that no file can appear between the two unseen.
      folder.watcher ??= this.watch(path);
      this.list(path, isNew);
      const isYoung = Math.abs(this.clock.wallMs() - stats.ctimeMs) < YOUNG_MS;
      folder.listedAtChangeMs = isYoung ? undefined : stats.ctimeMs;
    } catch (error) {
      if (isMissing(error)) this.drop(path);
      else this.listener.onUnsearchable(path, error);
    }
  }

  private list(folder: string, isNew: boolean): void {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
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
    if (event === 'rename') this.onEntryChanged(path);
    this.listener.onPath(path, event === 'change');
    for (const link of this.linksTo.get(path) ?? []) this.listener.onPath(link, event === 'change');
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
  }
}
