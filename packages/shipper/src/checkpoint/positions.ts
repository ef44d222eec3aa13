import { endOf, NO_PROGRESS, type Progress, reachOf, type Sample } from './progress';
import type { Changes, FileLocation, SavedFile, SavedProgress } from './saved';

/** Where the shipper stands in one text. The position stays with the text when that moves to another file. */
export interface Position extends FileLocation {
  readonly id: number;
  readonly topic: string;
  /** Handed to the producer. Replaced, never changed, so that it can be kept as a snapshot. */
  appended: Progress;
  /** Only this is saved. */
  acknowledged: Progress;
}

/** How far a chunk took its source. The pipeline only hands it back, once the chunk's records are safe. */
export type Cursor = readonly { position: Position; progress: Progress }[];

export const NO_CURSOR: Cursor = [];

export function advance(position: Position, progress: Progress): Cursor {
  position.appended = progress;
  return [{ position, progress }];
}

/** The cursor as it was this many bytes and lines earlier. It has fewer samples, because that text is gone. */
export function moveBack(cursor: Cursor, bytes: number, lines: number): Cursor {
  if (cursor.length !== 1 || cursor[0].progress.cursor !== undefined) return NO_CURSOR;
  const [{ position, progress }] = cursor;
  const offset = progress.offset - bytes;
  const samples = progress.samples.filter((sample) => endOf(sample) <= offset);
  if (samples.length === 0) return NO_CURSOR;
  return [{ position, progress: { offset, lines: progress.lines - lines, samples, finished: null } }];
}

/** Every known position, in the order in which they were found. Change them only here, so that a save knows what changed. */
export class Positions {
  readonly all = new Set<Position>();
  /** Called when a position has been added, changed or removed. That can be saved without waiting for the brokers. */
  onChange = (_kind: 'location' | 'preview') => {};

  private nextId = 0;
  private readonly byId = new Map<number, Position>();
  private readonly unsaved = new Map<Position, 'progress' | 'everything'>();
  private readonly forgotten: number[] = [];

  constructor(saved: readonly SavedFile[]) {
    for (const { offset, lines, samples, finished, cursor, ...file } of saved) {
      const progress = { offset, lines, samples, finished, cursor };
      this.keep(positionOf(file.id, file.topic, file, progress));
      this.nextId = Math.max(this.nextId, file.id + 1, (file.copyOf ?? 0) + 1);
    }
  }

  /** `skipped` is text that will not be shipped. */
  add(topic: string, location: FileLocation, skipped = NO_PROGRESS): Position {
    const position = positionOf(this.nextId++, topic, location, skipped);
    this.keep(position);
    this.change(position, {});
    return position;
  }

  change(position: Position, fields: Partial<FileLocation>): void {
    Object.assign(position, fields);
    if (!this.all.has(position)) return;
    this.unsaved.set(position, 'everything');
    this.onChange('location');
  }

  /** The saved preview finds the same text, so a longer one is no more urgent than progress. */
  lengthenPreview(position: Position, preview: readonly Sample[]): void {
    position.preview = preview;
    this.noteProgress(position);
    this.onChange('preview');
  }

  remove(position: Position): void {
    if (!this.all.delete(position)) return;
    this.byId.delete(position.id);
    this.unsaved.delete(position);
    this.forgotten.push(position.id);
    this.onChange('location');
  }

  /** Call once the records before the cursor are safe. */
  acknowledge(cursor: Cursor): void {
    for (const { position, progress } of cursor) {
      // A position that this run has not advanced begins from here.
      if (position.appended === position.acknowledged) position.appended = progress;
      position.acknowledged = progress;
      this.noteProgress(position);
      if (position.preview.length > 0 && progress.offset >= reachOf(position.preview))
        position.preview = NO_PROGRESS.samples;
    }
  }

  /** For progress that was saved by id, perhaps by an earlier run. */
  cursorOf(saved: readonly SavedProgress[]): Cursor {
    return saved.flatMap(({ id, progress }) => {
      const position = this.byId.get(id);
      return position ? [{ position, progress }] : [];
    });
  }

  get changeCount(): number {
    return this.unsaved.size;
  }

  /** What has changed since the last call. */
  takeChanges(): Changes {
    const files = [...this.unsaved].map(([position, what]) =>
      what === 'everything'
        ? toSaved(position)
        : { id: position.id, preview: position.preview, ...position.acknowledged },
    );
    this.unsaved.clear();
    return { files, forget: this.forgotten.splice(0) };
  }

  forgetChanges(): void {
    this.unsaved.clear();
    this.forgotten.length = 0;
  }

  toSaved(): SavedFile[] {
    return [...this.all].map(toSaved);
  }

  private noteProgress(position: Position): void {
    if (!this.unsaved.has(position) && this.all.has(position)) this.unsaved.set(position, 'progress');
  }

  private keep(position: Position): void {
    this.all.add(position);
    this.byId.set(position.id, position);
  }
}

function positionOf(id: number, topic: string, location: FileLocation, progress: Progress): Position {
  const { path, movedTo, identity, seenNs, preview, copyOf } = location;
  return {
    id,
    topic,
    path,
    movedTo,
    identity,
    seenNs,
    preview,
    copyOf,
    appended: progress,
    acknowledged: progress,
  };
}

/** Spelled out, because an object that is made by spreading is several times as large, and there may be thousands. */
function toSaved(position: Position): SavedFile {
  const { id, topic, path, movedTo, identity, seenNs, preview, copyOf } = position;
  const { offset, lines, samples, finished, cursor } = position.acknowledged;
  return {
    id,
    topic,
    path,
    movedTo,
    identity,
    seenNs,
    preview,
    copyOf,
    offset,
    lines,
    samples,
    finished,
    cursor,
  };
}
