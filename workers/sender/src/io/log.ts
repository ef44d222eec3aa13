import type { LogEntry } from '@millrace/contract';

export const SUMMARY_EVERY_MS = 10_000;
/** The log crosses a port that a busy thread may not read, so only this many subjects get lines of their own. */
export const MAX_SUBJECTS = 20;

/** The sender's log. The first entry on a subject is written at once, and its repeats are summed up every ten seconds. */
export class Log {
  readonly #bySubject = new Map<string, { count: number; latest: LogEntry }>();
  #timer: NodeJS.Timeout | null = null;

  constructor(private readonly write: (entry: LogEntry) => void) {}

  add(entry: LogEntry): void {
    // The partitions of a topic share a subject. Beyond the limit, so do all entries of a level.
    const own = `${entry.level} ${entry.message.replace(/ partition \d+/g, '')}`;
    const subject = this.#bySubject.size < MAX_SUBJECTS || this.#bySubject.has(own) ? own : entry.level;
    const repeats = this.#bySubject.get(subject);
    this.#bySubject.set(subject, { count: repeats ? repeats.count + 1 : 0, latest: entry });
    if (!repeats) this.write(entry);
    this.#timer ??= setTimeout(this.#summarize, SUMMARY_EVERY_MS);
  }

  /** A subject that has been quiet since the last summary is forgotten, so that its next entry is written at once. */
  readonly #summarize = (): void => {
    for (const [subject, { count, latest }] of this.#bySubject) {
      if (count === 0) {
        this.#bySubject.delete(subject);
        continue;
      }
      const message = `${count} more in the last ${SUMMARY_EVERY_MS / 1000} s. The latest: ${latest.message}`;
      this.write({ level: latest.level, message });
      this.#bySubject.set(subject, { count: 0, latest });
    }
    this.#timer = this.#bySubject.size > 0 ? setTimeout(this.#summarize, SUMMARY_EVERY_MS) : null;
  };
}
