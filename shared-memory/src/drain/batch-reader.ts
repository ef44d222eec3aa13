import type { Arena } from '../arena';
import { Batch, Extent, Mark, NONE } from '../layout';

/** Views of a detached batch's records, one for each extent. They are valid until it is freed. */
export function chunksOf(arena: Arena, batch: number): Buffer[] {
  const { words } = arena;
  const chunks: Buffer[] = [];
  let left = words[batch + Batch.bytes];
  for (let extent = batch; left > 0; extent = words[extent + Extent.next]) {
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
      if (words[mark + Mark.record] >= count) continue;
      for (let field = 0; field < Mark.size; field++) marks[end++] = words[mark + field];
    }
  }
  marks.length = end;
  return marks;
}
