import { Mark, Placement } from '../layout';

/**
 * Who wrote each record of a batch, and which promise awaits it. A mark covers the records from its own
 * up to the next mark's. Marks are addressed by their index, in record order.
 */
export class Marks {
  #lastFound = 0;

  constructor(private readonly fields: number[] = []) {}

  get length(): number {
    return this.fields.length / Mark.size;
  }

  firstRecord(mark: number): number {
    return this.fields[mark * Mark.size + Mark.record];
  }

  /** The record after the last one that the mark covers. */
  endRecord(mark: number, recordCount: number): number {
    return mark + 1 < this.length ? this.firstRecord(mark + 1) : recordCount;
  }

  writer(mark: number): number {
    return this.fields[mark * Mark.size + Mark.writer];
  }

  /** See `Mark.ticket`. */
  ticket(mark: number): number {
    return this.fields[mark * Mark.size + Mark.ticket];
  }

  /** See `Mark.index`. */
  index(mark: number): number {
    return this.fields[mark * Mark.size + Mark.index];
  }

  /** See `Mark.placement`. */
  placement(mark: number): number {
    return this.fields[mark * Mark.size + Mark.placement];
  }

  /** The mark that covers a record. The search is short if records are asked for in rising order. */
  covering(record: number): number {
    let mark = this.firstRecord(this.#lastFound) <= record ? this.#lastFound : 0;
    while (mark + 1 < this.length && this.firstRecord(mark + 1) <= record) mark++;
    this.#lastFound = mark;
    return mark;
  }

  hasListener(record: number): boolean {
    return this.ticket(this.covering(record)) !== 0;
  }

  /** Whether a promise, a callback or an interceptor awaits any of the records. */
  get hasListeners(): boolean {
    for (let mark = 0; mark < this.length; mark++) if (this.ticket(mark) !== 0) return true;
    return false;
  }

  /** From now on the mark's records count as ones that nobody awaits. */
  dropTicket(mark: number): void {
    this.fields[mark * Mark.size + Mark.ticket] = 0;
  }

  /** Gives the next record of a new batch all that marked it as `sourceRecord` of its old one. */
  inherit(record: number, source: Marks, sourceRecord: number): void {
    const mark = source.covering(sourceRecord);
    const index = source.index(mark) + sourceRecord - source.firstRecord(mark);
    this.add(record, source.writer(mark), source.ticket(mark), index, source.placement(mark));
  }

  /** Marks the next record of a new batch. */
  add(record: number, writer: number, ticket = 0, index = 0, placement: number = Placement.decided): void {
    const last = this.length - 1;
    const isAlike =
      last >= 0 &&
      this.ticket(last) === ticket &&
      this.writer(last) === writer &&
      this.placement(last) === placement;
    if (isAlike && (ticket === 0 || index - this.index(last) === record - this.firstRecord(last))) return;
    this.fields.push(record, writer, ticket, index, placement);
  }
}
