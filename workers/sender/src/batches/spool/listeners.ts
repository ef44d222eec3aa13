import { Marks } from '@millrace/shared-memory';
import type { BatchHead } from '@millrace/spool';
import { offsetAt, type Records } from './records';

/** Knows the promises and callbacks that await a topic's spooled records. Each thread's `maxPendingSends` bounds them. */
export class Listeners {
  /** The marks of each such record's frame, by the record's offset in the spool, in rising order. */
  readonly #byOffset = new Map<number, { marks: Marks; offset: number }>();

  add({ offset, recordCount }: BatchHead, marks: Marks): void {
    if (!marks.hasListeners) return;
    const frame = { marks, offset };
    for (let index = 0; index < recordCount; index++)
      if (marks.hasListener(index)) this.#byOffset.set(offset + index, frame);
  }

  /** Removes the listeners of these records. The other records are marked as written by `reader`. */
  take(records: Records, reader: number): Marks {
    const marks = new Marks();
    const count = this.#byOffset.size === 0 ? 1 : records.recordCount;
    for (let index = 0; index < count; index++)
      if (!this.#move(offsetAt(records, index), marks, index)) marks.add(index, reader);
    return marks;
  }

  takeBefore(endOffset: number): { marks: Marks; recordCount: number } {
    const marks = new Marks();
    let recordCount = 0;
    for (const offset of this.#byOffset.keys()) {
      if (offset >= endOffset) break;
      this.#move(offset, marks, recordCount++);
    }
    return { marks, recordCount };
  }

  #move(offset: number, marks: Marks, index: number): boolean {
    const frame = this.#byOffset.get(offset);
    if (frame) marks.inherit(index, frame.marks, offset - frame.offset);
    return this.#byOffset.delete(offset);
  }
}
