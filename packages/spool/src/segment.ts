import type { FileEntry } from './disk';

const SEGMENT_NAME = /^(\d{20})\.spool$/;
const INDEX_EVERY_BYTES = 128 * 1024;

/** All of a segment's batches from `offset` on lie at or after `byte`, and a frame starts there. */
export interface Place {
  offset: number;
  byte: number;
}

/** One file of frames. It holds the batches from its base offset up to that of the next segment. */
export class Segment {
  readonly name: string;
  /** How many records it holds, if that is known, and how many of them have had their outcomes since. */
  records: number | null = null;
  settledRecords = 0;
  /** The size of the frames that hold those records. */
  batchBytes = 0;
  /** The same, before the progress that says so is on disk. */
  settlingRecords = 0;
  #index: Place[];
  /** Reading usually goes on where it last ended. */
  #latest: Place;

  constructor(
    readonly baseOffset: number,
    public size: number,
  ) {
    this.name = `${String(baseOffset).padStart(20, '0')}.spool`;
    this.#latest = { offset: baseOffset, byte: 0 };
    this.#index = [this.#latest];
  }

  /** About what share of its bytes is still needed, or null if that is unknown. */
  get liveShare(): number | null {
    const { records, settledRecords, batchBytes, size } = this;
    if (records === null) return null;
    return settledRecords >= records ? 0 : ((1 - settledRecords / records) * batchBytes) / size;
  }

  /** The last known place from which reading finds the batch that holds this offset. */
  placeOf(offset: number): Place {
    const indexed = this.#index.findLast((place) => place.offset <= offset) ?? this.#index[0];
    return this.#latest.offset <= offset && this.#latest.byte > indexed.byte ? this.#latest : indexed;
  }

  index(place: Place): void {
    if (place.byte >= (this.#index.at(-1) as Place).byte + INDEX_EVERY_BYTES) this.#index.push(place);
  }

  onRead(end: Place): void {
    this.#latest = end;
    this.index(end);
  }
}

/** Oldest first. Other files in the directory are left alone. */
export function segmentsAmong(files: FileEntry[]): Segment[] {
  return files
    .flatMap(({ name, size }) => {
      const baseOffset = Number(SEGMENT_NAME.exec(name)?.[1]);
      return Number.isSafeInteger(baseOffset) ? [new Segment(baseOffset, size)] : [];
    })
    .sort((one, other) => one.baseOffset - other.baseOffset);
}
