import type { Settings } from '@millrace/contract';
import type { RecordCursor } from '@millrace/protocol';
import type { StoredBatch } from '@millrace/spool';
import { endOf, type Records, RecordsCopy } from './records';

/** Frames of at least this share of `batchBytes` are sent as they are, since joining them would gain little. */
const LARGE_SHARE = 1 / 4;
/** A batch expires with its oldest record, so its frames differ in age by at most this share of the timeout. */
const MAX_AGE_SPREAD = 1 / 10;
/** About what the objects of one loaded frame take. For a frame of one small record, that is most of its memory. */
const OBJECT_BYTES = 320;

const belongTogether = (
  first: Records,
  next: Records | StoredBatch,
  { deliveryTimeoutMs }: Settings,
): boolean =>
  next.codec === first.codec && next.acceptedAtMs - first.acceptedAtMs <= MAX_AGE_SPREAD * deliveryTimeoutMs;

const bytesOf = (records: Records): number =>
  OBJECT_BYTES + (records.isCompressed ? records.bytes.length : records.plainBytes);

/** The records that have been read for one partition and are in no batch yet, oldest first. */
export class LoadedRecords {
  heldBytes = 0;
  readonly #items: Records[] = [];
  #plainBytes = 0;
  /** The last item, while it takes the partition's records out of staged frames. */
  #open: RecordsCopy | null = null;

  get firstOffset(): number | undefined {
    return this.#items[0]?.offset;
  }

  add(records: Records): void {
    this.#open = null;
    this.#items.push(records);
    this.#count(records, 1);
  }

  addStaged(
    frame: StoredBatch,
    record: RecordCursor,
    offset: number,
    placement: number,
    settings: Settings,
  ): void {
    const open = this.#open;
    const before = open?.plainBytes ?? 0;
    if (
      open &&
      belongTogether(open, frame, settings) &&
      open.add(record, offset, placement, settings.batchBytes)
    ) {
      this.heldBytes += open.plainBytes - before;
      this.#plainBytes += open.plainBytes - before;
      return;
    }
    const copy = new RecordsCopy(frame);
    copy.add(record, offset, placement);
    this.add(copy);
    this.#open = copy;
  }

  closeIfBefore(offset: number): void {
    if (this.#open && this.#open.offset < offset) this.#open = null;
  }

  between(fromOffset: number, toOffset: number): Records[] {
    this.#open = null;
    return this.#items.filter((each) => each.offset < toOffset && endOf(each) > fromOffset);
  }

  dropBefore(offset: number): void {
    const firstKept = this.#items.findIndex((each) => endOf(each) > offset);
    if (firstKept !== 0) this.#take(firstKept < 0 ? this.#items.length : firstKept);
  }

  hasBatch({ batchBytes }: Settings, takesSmall: boolean): boolean {
    return this.#items.length > 0 && (takesSmall || this.#plainBytes >= LARGE_SHARE * batchBytes);
  }

  /** Each `persist` ends a frame, so small frames are joined. Otherwise a distant broker could never catch up. */
  takeBatch(settings: Settings): Records[] {
    const { batchBytes } = settings;
    const [first] = this.#items;
    let bytes = 0;
    const end = this.#items.findIndex((next, index) => {
      bytes += next.plainBytes;
      const isLarge = Math.max(next.plainBytes, first.plainBytes) >= LARGE_SHARE * batchBytes;
      // Joined records have longer deltas, so a share of the batch is left for those.
      const fits = bytes <= (1 - LARGE_SHARE) * batchBytes;
      return index > 0 && (isLarge || !fits || !belongTogether(first, next, settings));
    });
    return this.#take(end < 0 ? this.#items.length : end);
  }

  #take(count: number): Records[] {
    const taken = this.#items.splice(0, count);
    for (const records of taken) this.#count(records, -1);
    if (this.#items.length === 0) this.#open = null;
    return taken;
  }

  #count(records: Records, sign: 1 | -1): void {
    this.heldBytes += sign * bytesOf(records);
    this.#plainBytes += sign * records.plainBytes;
  }
}
