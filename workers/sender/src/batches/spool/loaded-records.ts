import { RecordCursor } from '@millrace/protocol';
import { Placement } from '@millrace/shared-memory';
import type { SpoolParts } from './parts';
import { endOf, RecordJoiner, type Records } from './records';

/** Frames of at least this share of `batchBytes` are sent as they are, since joining them would gain little. */
const LARGE_SHARE = 1 / 4;
/** Smaller frames are gathered: keeping their objects would cost more than copying their records. */
const KEPT_FROM_BYTES = 32 * 1024;
/** A batch expires with its oldest record, so its frames differ in age by at most this share of the timeout. */
const MAX_AGE_SPREAD = 1 / 10;
/** About what the objects of one loaded frame take. For a frame of one small record, that is most of its memory. */
const OBJECT_BYTES = 320;
/** A round of reads bounds what is gathered, so it counts for little. Full memory would end all rounds early. */
const GATHERED_WEIGHT = 1 / 6;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** The records that have been read for one partition and are in no batch yet, oldest first. */
export class LoadedRecords {
  readonly #items: Records[] = [];
  #itemBytes = 0;
  #plainBytes = 0;
  /** The records after the last item lie end to end, as their frames had them, until they are joined into one. */
  #gathered = NO_BYTES;
  #gatheredBytes = 0;
  /** Four numbers for each piece of those: its offset, record count, base timestamp and placement. */
  #pieces: number[] = [];
  #firstPiece = { codec: 0, acceptedAtMs: 0 };

  constructor(private readonly parts: SpoolParts) {}

  get heldBytes(): number {
    return this.#itemBytes + Math.ceil(GATHERED_WEIGHT * this.#gatheredBytes);
  }

  get firstOffset(): number | undefined {
    return this.#items[0]?.offset ?? this.#pieces[0];
  }

  /** Adds one of the partition's own frames. No item ends inside it, so no batch does until it is divided. */
  add(frame: Records): void {
    const { isCompressed, plainBytes, bytes, offset, recordCount, runs } = frame;
    const placement = runs[0]?.placement ?? Placement.murmur2;
    const isUniform = !isCompressed && (runs.at(-1)?.firstRecord ?? 0) === 0;
    if (isUniform && plainBytes < KEPT_FROM_BYTES && !this.#isLarge(plainBytes))
      this.gather(frame, bytes, offset, recordCount, placement);
    else {
      this.#close();
      // The next read uses the same memory.
      frame.bytes = this.parts.surroundings.buffers.copy([bytes]);
      this.#push(frame);
    }
  }

  /** Adds records that follow one another in a frame. */
  gather(frame: Records, bytes: Buffer, offset: number, recordCount: number, placement: number): void {
    if (!this.#mayJoin(this.#firstPiece, frame, this.#gatheredBytes + bytes.length)) this.#close();
    const start = this.#gatheredBytes;
    if (start === 0) this.#firstPiece = { codec: frame.codec, acceptedAtMs: frame.acceptedAtMs };
    this.#gatheredBytes += bytes.length;
    if (this.#gatheredBytes > this.#gathered.length) {
      const larger = Buffer.allocUnsafe(2 * this.#gatheredBytes);
      larger.set(this.#gathered);
      this.#gathered = larger;
    }
    this.#gathered.set(bytes, start);
    this.#pieces.push(offset, recordCount, frame.baseTimestamp, placement);
  }

  closeIfBefore(offset: number): void {
    if (this.#gatheredBytes > 0 && this.#pieces[0] < offset) this.#close();
  }

  between(fromOffset: number, toOffset: number): Records[] {
    this.#close();
    return this.#items.filter((each) => each.offset < toOffset && endOf(each) > fromOffset);
  }

  dropBefore(offset: number): void {
    this.closeIfBefore(offset);
    if (this.#items.length > 0) this.#takeUntil((each) => endOf(each) > offset);
  }

  hasBatch(takesSmall: boolean): boolean {
    const bytes = this.#plainBytes + this.#gatheredBytes;
    return takesSmall ? bytes > 0 : this.#isLarge(bytes);
  }

  /** Each `persist` ends a frame, so small frames are joined. Otherwise a distant broker could never catch up. */
  takeBatch(): Records[] {
    this.#close();
    const [first] = this.#items;
    let bytes = 0;
    return this.#takeUntil((next) => {
      bytes += next.plainBytes;
      const isLarge = this.#isLarge(Math.max(next.plainBytes, first.plainBytes));
      return next !== first && (isLarge || !this.#mayJoin(first, next, bytes));
    });
  }

  #isLarge(bytes: number): boolean {
    return bytes >= LARGE_SHARE * this.parts.core.context.settings.batchBytes;
  }

  /** Joined records have longer deltas, so a share of the batch is left for those. */
  #mayJoin(first: Pick<Records, 'codec' | 'acceptedAtMs'>, next: Records, bytes: number): boolean {
    const { batchBytes, deliveryTimeoutMs } = this.parts.core.context.settings;
    const isOfAnAge = next.acceptedAtMs - first.acceptedAtMs <= MAX_AGE_SPREAD * deliveryTimeoutMs;
    return isOfAnAge && next.codec === first.codec && bytes <= (1 - LARGE_SHARE) * batchBytes;
  }

  #close(): void {
    if (this.#gatheredBytes === 0) return;
    const joiner = new RecordJoiner(this.parts.surroundings, this.#gatheredBytes);
    const pieces = this.#pieces;
    const record = new RecordCursor(this.#gathered, 0);
    for (let at = 0; at < pieces.length; at += 4)
      for (let index = 0; index < pieces[at + 1]; index++) {
        record.next();
        record.timestamp += pieces[at + 2];
        joiner.add(record, pieces[at] + index, pieces[at + 3]);
      }
    // Memory that was mostly unused is not kept for the next round.
    if (4 * this.#gatheredBytes < this.#gathered.length) this.#gathered = NO_BYTES;
    this.#gatheredBytes = 0;
    this.#pieces = [];
    this.#push(joiner.finish(this.#firstPiece));
  }

  #push(records: Records): void {
    this.#items.push(records);
    this.#count(records, 1);
  }

  #takeUntil(isLeft: (records: Records) => boolean): Records[] {
    const end = this.#items.findIndex(isLeft);
    const taken = this.#items.splice(0, end < 0 ? Infinity : end);
    for (const records of taken) this.#count(records, -1);
    return taken;
  }

  #count({ bytes, plainBytes }: Records, sign: 1 | -1): void {
    this.#itemBytes += sign * (OBJECT_BYTES + bytes.length);
    this.#plainBytes += sign * plainBytes;
  }
}
