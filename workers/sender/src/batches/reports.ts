import { type Failure, type FailureReport, failure } from '@millrace/contract';
import type { ThreadLink } from './thread-link';
import { countOnly, type UnreadFailures } from './unread-failures';

/** A running thread reads its port within this time. A pool worker between tasks never does. */
const UNREAD_PATIENCE_MS = 3000;

/**
 * Gets each failure to somebody who will hear it. Whatever a thread has not read when it dies, or when the
 * producer ends, goes to the fallback thread. So do reports that it leaves unread for long.
 */
export class Reports {
  /** Records that fail while this holds may be followed by dead letters, even if the producer is closing. */
  allowsDeadLetters = true;
  /** A closing producer takes no new records, so its reports are bounded without this. */
  maxUnreadBytes: number;
  /** The threads with unread reports, and when each last read one. The earliest is first. */
  readonly #unreadSinceMs = new Map<ThreadLink, number>();
  /** Threads that have not come back since their patience ran out. Their new reports go to the fallback. */
  readonly #away = new Set<ThreadLink>();

  constructor(
    /** This is the creating thread, until a thread whose exit ends the producer takes its place. */
    public fallback: ThreadLink,
    private readonly bufferBytes: number,
    private readonly nowMs: () => number,
  ) {
    this.maxUnreadBytes = bufferBytes;
  }

  /** For records that have no promise or callback, or whose thread is gone. */
  report(author: ThreadLink | undefined, report: FailureReport): void {
    const reader = this.readerFor(author);
    if (this.#isFull(reader.unreadReports)) reader.overflow = countOnly(report, reader.overflow);
    else this.#post(reader, report);
  }

  /** Whether a report would keep its records, and the unread ones would stay within their bound, closing or not. */
  hasRoomFor(author: ThreadLink): boolean {
    return this.readerFor(author).unreadReports.bytes < this.bufferBytes;
  }

  /** Keeps the records of a `failed` message, in case their thread never reads it. */
  keepRejected(author: ThreadLink, serial: number, report: FailureReport): void {
    const unread = author.unreadRejections;
    unread.keep(serial, this.#isFull(unread) ? countOnly(report, null) : report);
  }

  /** Fails `FailedRun` structs, and gives their listeners the records too, as far as the bound allows. */
  rejectWithContents(author: ThreadLink, runs: number[], report: FailureReport): void {
    const contents = this.#isFull(author.unreadRejections) ? undefined : report;
    this.keepRejected(author, author.postFailed(runs, report.failure, report.refusal, contents), report);
  }

  onReportRead(link: ThreadLink): void {
    link.unreadReports.onRead();
    this.#away.delete(link);
    this.#unreadSinceMs.delete(link);
    if (link.unreadReports.count > 0) this.#watch(link);
    this.postOverflow(link);
  }

  postOverflow(link: ThreadLink): void {
    const { overflow } = link;
    link.overflow = null;
    if (overflow) this.#post(link, overflow);
  }

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    if (this.#unreadSinceMs.size === 0) return Infinity;
    for (const [link, sinceMs] of this.#unreadSinceMs) {
      if (nowMs < sinceMs + UNREAD_PATIENCE_MS) return sinceMs + UNREAD_PATIENCE_MS;
      this.#unreadSinceMs.delete(link);
      // With no handler to take them, the records would be lost to the thread that may yet want them.
      if (this.fallback.slot.hasOnError) this.recallReports(link);
      else this.fallback.post({ kind: 'reportsUnread' });
    }
    return Infinity;
  }

  /** Moves the reports that a living thread has not begun to handle. It will skip them if it wakes. */
  recallReports(link: ThreadLink): void {
    if (link === this.fallback) return;
    const { unreadReports: unread } = link;
    const reports = unread.takeAfter(link.slot.recallReports(unread.posted));
    if (unread.read < unread.posted) this.#away.add(link);
    this.#forward(link, reports);
  }

  /** The producer is ending, so this is the last chance to tell the fallback of all that others have not read. */
  recallAll(links: Iterable<ThreadLink>): void {
    for (const link of links) {
      this.recallReports(link);
      if (link !== this.fallback) this.#forward(link, link.unreadRejections.takeAfter(0));
    }
    this.postOverflow(this.fallback);
  }

  /** A report that the thread had begun to handle is repeated, because its handler may have been cut short. */
  onDeath(link: ThreadLink): void {
    this.#away.delete(link);
    this.#forward(link, [...link.unreadReports.takeAfter(0), ...link.unreadRejections.takeAfter(0)]);
  }

  /** For records of which only the number can be told, such as waiting sends, which are in their thread's heap. */
  reportCount(count: number, reason: Failure): void {
    const records = new Uint8Array();
    this.#post(this.fallback, {
      failure: reason,
      topic: '',
      partition: null,
      records,
      baseTimestamp: 0,
      count,
      allowsDeadLetters: this.allowsDeadLetters,
    });
  }

  #forward(from: ThreadLink, reports: FailureReport[]): void {
    const { overflow } = from;
    from.overflow = null;
    this.#unreadSinceMs.delete(from);
    // The bound is checked once, since moving reports takes no more memory. Further dead threads find it reached.
    const isFull = this.#isFull(this.fallback.unreadReports);
    for (const report of overflow ? [...reports, overflow] : reports) {
      if (isFull) this.fallback.overflow = countOnly(report, this.fallback.overflow);
      else this.#post(this.fallback, report);
    }
  }

  readerFor(author: ThreadLink | undefined): ThreadLink {
    return author?.slot.hasOnError && !this.#away.has(author) ? author : this.fallback;
  }

  #isFull({ bytes }: UnreadFailures): boolean {
    return bytes >= this.maxUnreadBytes;
  }

  #post(reader: ThreadLink, report: FailureReport): void {
    const serial = ++reader.unreadReports.posted;
    reader.unreadReports.keep(serial, report);
    reader.post({ kind: 'report', report, serial });
    if (!this.#unreadSinceMs.has(reader)) this.#watch(reader);
  }

  #watch(link: ThreadLink): void {
    if (link !== this.fallback) this.#unreadSinceMs.set(link, this.nowMs());
  }
}

export const DIED_WHILE_WAITING = failure(
  'CLOSED',
  'A thread ended while its sends waited for room. Await them, or close what attach() gave it, before it ends.',
);

export const IDLE_WHILE_WAITING = failure(
  'CLOSED',
  'A thread whose sends waited for room was idle or blocked when the producer closed. Await sends before a task ends.',
);
