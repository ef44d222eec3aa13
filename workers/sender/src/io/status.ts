import type { Failure, LogEntry, SenderStatus } from '@millrace/contract';
import type { SenderCore } from '../core/sender-core';
import { Log } from './log';

/** The number of requests in flight changes in nearly every step, so it is only sampled. */
const SAMPLE_EVERY_MS = 100;

/** Keeps the status that `stats()` reads, and the log. Writing the status is slow, so it is done only for a change. */
export class Status {
  readonly hasLog: boolean;
  readonly #log: Log | null;
  #lastError: SenderStatus['lastError'] = null;
  #written: SenderStatus | null = null;
  #revision = 0;
  #showsRequests = false;
  #sampleTimer: NodeJS.Timeout | null = null;

  constructor(
    private readonly writeStatus: (status: SenderStatus) => void,
    writeLog: ((entry: LogEntry) => void) | null,
  ) {
    this.hasLog = writeLog !== null;
    this.#log = writeLog && new Log(writeLog);
  }

  note({ code, message }: Failure, level: 'warn' | 'error'): void {
    this.#lastError = { code, message, atMs: Date.now() };
    this.log(level, message);
  }

  log(level: LogEntry['level'], message: string): void {
    this.#log?.add({ level, message });
  }

  publish(core: SenderCore, fatal: Failure | null): void {
    const written = this.#written;
    const { revision } = core.cluster;
    const hasRequestsInFlight = core.context.requestsInFlight > 0;
    const isCurrent =
      written?.lastError === this.#lastError && written.fatal === fatal && this.#revision === revision;
    if (!isCurrent || (this.#showsRequests && !hasRequestsInFlight)) this.#write(core, fatal);
    if (this.#sampleTimer || !hasRequestsInFlight) return;
    this.#sampleTimer = setTimeout(() => {
      this.#sampleTimer = null;
      this.#write(core, this.#written?.fatal ?? null);
    }, SAMPLE_EVERY_MS);
  }

  #write({ cluster, context }: SenderCore, fatal: Failure | null): void {
    this.#written = { brokers: cluster.statuses(), lastError: this.#lastError, fatal };
    this.#revision = cluster.revision;
    this.#showsRequests = context.requestsInFlight > 0;
    this.writeStatus(this.#written);
  }
}
