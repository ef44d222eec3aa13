import type { Failure } from '@millrace/contract';
import { Marks } from '@millrace/shared-memory';
import type { Threads } from '../threads';
import { offsetAt, type Records } from './records';

interface Listener {
  writer: number;
  ticket: number;
  index: number;
}

/** The promises and callbacks that await a topic's spooled records. Each thread's `maxPendingSends` bounds them. */
export class Listeners {
  /** By the record's offset in the spool, in rising order. */
  readonly #byOffset = new Map<number, Listener>();

  constructor(private readonly threads: Threads) {}

  add(offset: number, recordCount: number, marks: Marks): void {
    for (let mark = 0; mark < marks.length; mark++) {
      const ticket = marks.ticket(mark);
      if (ticket === 0) continue;
      let index = marks.index(mark);
      for (let record = marks.firstRecord(mark); record < marks.endRecord(mark, recordCount); record++)
        this.#byOffset.set(offset + record, { writer: marks.writer(mark), ticket, index: index++ });
    }
  }

  /** Removes the listeners of these records. The other records are marked as written by `reader`. */
  take(records: Records, reader: number): Marks {
    const marks = new Marks();
    if (this.#byOffset.size === 0) marks.add(0, reader, 0);
    else {
      for (let index = 0; index < records.recordCount; index++) {
        const offset = offsetAt(records, index);
        const listener = this.#byOffset.get(offset);
        this.#byOffset.delete(offset);
        marks.add(index, listener?.writer ?? reader, listener?.ticket ?? 0, listener?.index);
      }
    }
    return marks;
  }

  /** Fails the listeners of the records before `endOffset`, and nothing else. Returns whether there were any. */
  failBefore(endOffset: number, reason: Failure): boolean {
    const ticketsByWriter = new Map<number, number[]>();
    for (const [offset, { writer, ticket, index }] of this.#byOffset) {
      if (offset >= endOffset) break;
      this.#byOffset.delete(offset);
      if (!ticketsByWriter.get(writer)?.push(ticket, index, 1))
        ticketsByWriter.set(writer, [ticket, index, 1]);
    }
    for (const [writer, tickets] of ticketsByWriter) {
      const author = this.threads.of(writer);
      if (author && !author.isExiting) author.postFailed(tickets, reason);
    }
    return ticketsByWriter.size > 0;
  }
}
