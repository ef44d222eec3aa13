import { Mark, Placement } from '../layout';

/**
 * Who wrote each record of a batch, and which promise awaits it. A mark covers the records from its own
 * up to the next mark's. Marks are addressed by their index, in record order.
 */
export class Marks {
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

  /** See `Mark.placement`. */
  placement(mark: number): number {
    return this.fields[mark * Mark.size + Mark.placement];
  }

  /** The mark that covers a record, searching forward from mark `from`. */
  covering(record: number, from: number): number {
    let mark = from;
    while (mark + 1 < this.length && this.firstRecord(mark + 1) <= record) mark++;
    return mark;
  }

  /** Gives the next record of a new batch the writer and ticket that it had in its old one. */
  inherit(record: number, source: Marks, sourceMark: number): void {
    this.add(record, source.writer(sourceMark), source.ticket(sourceMark));
  }

  /** Marks the next record of a new batch. */
  add(record: number, writer: number, ticket: number): void {
    const last = this.length - 1;
    if (ticket === 0 && last >= 0 && this.ticket(last) === 0 && this.writer(last) === writer) return;
    this.fields.push(record, writer, ticket, Placement.decided);
  }
}
