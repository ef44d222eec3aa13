import type { Failure, LogEntry, SenderStatus } from '@millrace/contract';
import type { SenderCore } from '../core/sender-core';

/** The log crosses a port that a busy thread may not read, so it is rationed. */
const MAX_LOG_ENTRIES_PER_SECOND = 20;

/** Keeps the status notice and the log. */
export class Status {
  #lastError: SenderStatus['lastError'] = null;
  #windowEndsAtMs = 0;
  #entriesInWindow = 0;

  constructor(
    private readonly writeStatus: (status: SenderStatus) => void,
    private readonly writeLog: ((entry: LogEntry) => void) | null,
  ) {}

  note({ code, message }: Failure, level: 'warn' | 'error'): void {
    const isRepeat = this.#lastError?.message === message;
    this.#lastError = { code, message, atMs: Date.now() };
    if (!isRepeat || level === 'error') this.log(level, message);
  }

  log(level: LogEntry['level'], message: string): void {
    const nowMs = performance.now();
    if (nowMs >= this.#windowEndsAtMs) {
      this.#windowEndsAtMs = nowMs + 1000;
      this.#entriesInWindow = 0;
    }
    if (this.#entriesInWindow++ < MAX_LOG_ENTRIES_PER_SECOND) this.writeLog?.({ level, message });
  }

  publish(core: SenderCore, fatal: Failure | null): void {
    const status: SenderStatus = { brokers: core.cluster.statuses(), lastError: this.#lastError, fatal };
    this.writeStatus(status);
  }
}
