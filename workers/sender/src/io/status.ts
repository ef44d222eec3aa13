import type { BrokerStatus, Failure, LogEntry, SenderStatus } from '@millrace/contract';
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
    const isCurrent =
      written?.lastError === this.#lastError &&
      written.fatal === fatal &&
      describes(written.brokers, cluster);
    if (!isCurrent) this.#write(cluster, fatal);
    if (this.#sampleTimer || !cluster.hasRequestsInFlight) return;
    this.#sampleTimer = setTimeout(() => {
      this.#sampleTimer = null;
      this.#write(cluster, this.#written?.fatal ?? null);
    }, SAMPLE_EVERY_MS);
  }

  #write(cluster: Cluster, fatal: Failure | null): void {
    this.#written = { brokers: cluster.statuses(), lastError: this.#lastError, fatal };
    this.writeStatus(this.#written);
  }
}

/** Whether the statuses are still true, apart from the requests in flight to a broker that has some. */
function describes(statuses: BrokerStatus[], cluster: Cluster): boolean {
  return (
    statuses.length === cluster.brokerCount &&
    statuses.every(({ id, host, port, state, requestsInFlight }) => {
      const node = cluster.nodeOf(id);
      const isSame = node?.state === state && node.address.host === host && node.address.port === port;
      return isSame && (node.inFlight > 0 || requestsInFlight === 0);
    })
  );
}
