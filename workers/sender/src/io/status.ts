import type { Failure, LogEntry, SenderStatus } from '@millrace/contract';
import type { Cluster } from '../core/cluster';
import type { SenderCore } from '../core/sender-core';
import { Log } from './log';

/** The number of requests in flight changes in nearly every step, so it is only sampled. */
const SAMPLE_EVERY_MS = 100;

/** Keeps the status that `stats()` reads, and the log. Writing the status is slow, so it is done only for a change. */
export class Status {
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
    this.#log = writeLog && new Log(writeLog);
  }

  get hasLog(): boolean {
    return this.#log !== null;
  }

  note({ code, message }: Failure, level: 'warn' | 'error'): void {
    this.#lastError = { code, message, atMs: Date.now() };
    this.log(level, message);
  }

  log(level: LogEntry['level'], message: string): void {
    this.#log?.add({ level, message });
  }

  publish({ cluster }: SenderCore, fatal: Failure | null): void {
    const written = this.#written;
    const { hasRequestsInFlight, revision } = cluster;
    const isCurrent =
      written?.lastError === this.#lastError && written.fatal === fatal && this.#revision === revision;
    if (!isCurrent || (this.#showsRequests && !hasRequestsInFlight)) this.#write(cluster, fatal);
    if (this.#sampleTimer || !hasRequestsInFlight) return;
    this.#sampleTimer = setTimeout(() => {
      this.#sampleTimer = null;
      this.#write(cluster, this.#written?.fatal ?? null);
    }, SAMPLE_EVERY_MS);
  }

  #write(cluster: Cluster, fatal: Failure | null): void {
    this.#written = { brokers: cluster.statuses(), lastError: this.#lastError, fatal };
    this.#revision = cluster.revision;
    this.#showsRequests = cluster.hasRequestsInFlight;
    this.writeStatus(this.#written);
  }
}
