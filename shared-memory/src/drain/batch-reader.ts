import type { Arena } from '../arena';
import { Batch, Extent, Mark, NONE } from '../layout';
import { freeChain, moveChain } from '../memory/pool';
import { Marks } from './marks';

/** Views of the first `byteLength` bytes of a detached batch, one for each extent. They are valid until it is freed. */
export function chunksOf(
  arena: Arena,
  batch: number,
  byteLength = arena.words[batch + Batch.bytes],
): Buffer[] {
  const { words } = arena;
  const chunks: Buffer[] = [];
  for (let extent = batch, left = byteLength; left > 0; extent = words[extent + Extent.next]) {
    const start = arena.startOf(extent);
    const length = Math.min(left, words[extent + Extent.end] - start);
    if (length > 0) chunks.push(Buffer.from(arena.buffer, start, length));
    left -= length;
  }
  return chunks;
}

/** A detached batch's marks, in record order, as consecutive `Mark` structs. */
export function marksOf(arena: Arena, batch: number): number[] {
  const { words } = arena;
  const count = words[batch + Batch.count];
  let most = 0;
  for (let extent = batch; extent !== NONE; extent = words[extent + Extent.next]) {
    most += (arena.endOf(extent) - words[extent + Extent.marks]) >> 2;
  }
  const marks = new Array<number>(most);
  let end = 0;
  for (let extent = batch; extent !== NONE; extent = words[extent + Extent.next]) {
    const lowest = words[extent + Extent.marks] >> 2;
    for (let mark = (arena.endOf(extent) >> 2) - Mark.size; mark >= lowest; mark -= Mark.size) {
      // A writer may have marked a record that it never committed.
      const record = words[mark + Mark.record];
      if (record >= count) continue;
      if (end > 0 && marks[end - Mark.size + Mark.record] === record) end -= Mark.size;
      for (let field = 0; field < Mark.size; field++) marks[end++] = words[mark + field];
    }
  }
  marks.length = end;
  return marks;
}

/** The batches that have left their deques, by address. Only the sender touches them, so no lock is needed. */
export class DetachedBatches {
  constructor(private readonly arena: Arena) {}

  recordCount(batch: number): number {
    return this.arena.words[batch + Batch.count];
  }

  byteLength(batch: number): number {
    return this.arena.words[batch + Batch.bytes];
  }

  /** The codec's number, as in a batch's attributes. */
  codec(batch: number): number {
    return this.arena.words[batch + Batch.tag] - 1;
  }

  baseTimestamp(batch: number): number {
    return this.arena.floats[(batch + Batch.baseTimestamp) >> 1];
  }

  maxTimestamp(batch: number): number {
    return this.arena.floats[(batch + Batch.maxTimestamp) >> 1];
  }

  chunks(batch: number, byteLength: number): Buffer[] {
    return chunksOf(this.arena, batch, byteLength);
  }

  marks(batch: number): Marks {
    return new Marks(marksOf(this.arena, batch));
  }

  quota(batch: number): number {
    return this.arena.words[batch + Extent.quota];
  }

  /** Counts the batch's blocks against another quota. Returns whether that changed anything. */
  chargeTo(batch: number, quota: number): boolean {
    if (this.quota(batch) === quota) return false;
    moveChain(this.arena.words, batch, quota);
    return true;
  }

  free(batch: number): void {
    freeChain(this.arena, batch);
  }
}
