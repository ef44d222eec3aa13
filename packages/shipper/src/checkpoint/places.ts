import { endOf, NO_PROGRESS, type Progress, reachOf } from './progress';
import type { Changes, FileLocation, SavedFile, SavedProgress } from './saved';

/** Where the shipper stands in one text. The place stays with the text when that moves to another file. */
export interface Place extends FileLocation {
  readonly id: number;
  readonly topic: string;
  /** Handed to the producer. Replaced, never changed, so that it can be kept as a snapshot. */
  appended: Progress;
  /** Only this is saved. */
  acknowledged: Progress;
}

/** How far a chunk took its source. The pipeline only hands it back, once the chunk's records are safe. */
export type Cursor = readonly { place: Place; progress: Progress }[];

export const NO_CURSOR: Cursor = [];

export function advance(place: Place, progress: Progress): Cursor {
  place.appended = progress;
  return [{ place, progress }];
}

/** The cursor as it was this many bytes and lines earlier. It has fewer samples, because that text is gone. */
export function moveBack(cursor: Cursor, bytes: number, lines: number): Cursor {
  if (cursor.length !== 1 || cursor[0].progress.cursor !== undefined) return NO_CURSOR;
  const [{ place, progress }] = cursor;
  const offset = progress.offset - bytes;
  const samples = progress.samples.filter((sample) => endOf(sample) <= offset);
  if (samples.length === 0) return NO_CURSOR;
  return [{ place, progress: { offset, lines: progress.lines - lines, samples, finished: null } }];
}

/** Every known place, in the order in which they were found. Change them only here, so that a save knows what changed. */
export class Places {
  readonly all = new Set<Place>();
  /** Called when a place has been added, changed or removed. That can be saved without waiting for the brokers. */
  onChange = () => {};

  private nextId = 0;
  private readonly byId = new Map<number, Place>();
  private readonly unsaved = new Map<Place, 'progress' | 'everything'>();
  private readonly forgotten: number[] = [];

  constructor(saved: readonly SavedFile[]) {
    for (const { offset, lines, samples, finished, cursor, ...file } of saved) {
      const progress = { offset, lines, samples, finished, cursor };
      this.keep(placeOf(file.id, file.topic, file, progress));
      this.nextId = Math.max(this.nextId, file.id + 1, (file.copyOf ?? 0) + 1);
    }
  }

  /** `skipped` is text that will not be shipped. */
  add(topic: string, location: FileLocation, skipped = NO_PROGRESS): Place {
    const place = placeOf(this.nextId++, topic, location, skipped);
    this.keep(place);
    this.change(place, {});
    return place;
  }

  change(place: Place, fields: Partial<FileLocation>): void {
    Object.assign(place, fields);
    if (!this.all.has(place)) return;
    this.unsaved.set(place, 'everything');
    this.onChange();
  }

  remove(place: Place): void {
    if (!this.all.delete(place)) return;
    this.byId.delete(place.id);
    this.unsaved.delete(place);
    this.forgotten.push(place.id);
    this.onChange();
  }

  /** Call once the records before the cursor are safe. */
  acknowledge(cursor: Cursor): void {
    for (const { place, progress } of cursor) {
      // A place that this run has not advanced begins from here.
      if (place.appended === place.acknowledged) place.appended = progress;
      place.acknowledged = progress;
      if (!this.unsaved.has(place) && this.all.has(place)) this.unsaved.set(place, 'progress');
      if (place.preview.length > 0 && progress.offset >= reachOf(place.preview))
        place.preview = NO_PROGRESS.samples;
    }
  }

  /** For progress that was saved by id, perhaps by an earlier run. */
  cursorOf(saved: readonly SavedProgress[]): Cursor {
    return saved.flatMap(({ id, progress }) => {
      const place = this.byId.get(id);
      return place ? [{ place, progress }] : [];
    });
  }

  get changeCount(): number {
    return this.unsaved.size;
  }

  /** What has changed since the last call. */
  takeChanges(): Changes {
    const files = [...this.unsaved].map(([place, what]) =>
      what === 'everything'
        ? toSaved(place)
        : { id: place.id, preview: place.preview, ...place.acknowledged },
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

  private keep(place: Place): void {
    this.all.add(place);
    this.byId.set(place.id, place);
  }
}

function placeOf(id: number, topic: string, location: FileLocation, progress: Progress): Place {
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
function toSaved(place: Place): SavedFile {
  const { id, topic, path, movedTo, identity, seenNs, preview, copyOf } = place;
  const { offset, lines, samples, finished, cursor } = place.acknowledged;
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
