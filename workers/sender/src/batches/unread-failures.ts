import type { FailureReport } from '@millrace/contract';

/** What a report costs besides its records. */
const REPORT_OVERHEAD_BYTES = 512;

const costOf = ({ records }: FailureReport): number => records.length + REPORT_OVERHEAD_BYTES;

/** A report with no records, which counts those of both. It says "maybe written" if either does. */
export function countOnly(report: FailureReport, other: FailureReport | null): FailureReport {
  const { failure } = other?.failure.written === 'maybe' ? other : report;
  return { ...report, failure, records: new Uint8Array(), count: report.count + (other?.count ?? 0) };
}

/**
 * Copies of the failed records of one kind of message, kept from its posting until the thread confirms it.
 * A thread reads in order, so messages are known by their serial numbers, from 1.
 */
export class UnreadFailures {
  posted = 0;
  read = 0;
  bytes = 0;
  readonly #copies = new Map<number, FailureReport>();

  get count(): number {
    return this.#copies.size;
  }

  keep(serial: number, report: FailureReport): void {
    if (serial <= this.read) return;
    this.#copies.set(serial, report);
    this.bytes += costOf(report);
  }

  onRead(): void {
    this.#remove(++this.read);
  }

  /** Removes and returns the copies of the messages after this one. */
  takeAfter(serial: number): FailureReport[] {
    const taken = [...this.#copies].filter(([own]) => own > serial);
    for (const [own] of taken) this.#remove(own);
    return taken.map(([, report]) => report);
  }

  #remove(serial: number): void {
    const report = this.#copies.get(serial);
    if (report) this.bytes -= costOf(report);
    this.#copies.delete(serial);
  }
}
