import type { Cancel, Clock } from '../../clock';
import type { Watcher } from './watcher';

/** How often the pace is judged, and the polled folders are looked at. Lines then wait for at most this long. */
const PERIOD_MS = 450;

/** With fewer writes in a period, notifications cost less than polling. */
const MIN_WRITES = 8;

/** With more text in a period the shipper is awake anyway, and notifications get each line out sooner. */
const MAX_BYTES = 450_000;

/** Polling begins after this many such periods in a row. */
const STEADY_PERIODS = 3;

/**
 * Chooses between notifications and polling. Waking for a write costs far more than shipping its line, so under a
 * steady trickle the folders that are written to are polled, and all their lines go in one request.
 */
export class Pacer {
  private readonly written = new Set<string>();
  private writes = 0;
  private steadyPeriods = 0;
  private bytesBefore = 0;
  private cancel?: Cancel;

  constructor(
    private readonly watcher: Watcher,
    private readonly clock: Clock,
    /** All text that the input has shipped. */
    private readonly shippedBytes: () => number,
    private readonly onPolled: () => void,
  ) {}

  noteWrite(folder: string): void {
    this.written.add(folder);
    this.writes++;
    this.cancel ??= this.clock.after(PERIOD_MS, () => this.endPeriod());
  }

  close(): void {
    this.cancel?.();
  }

  private endPeriod(): void {
    const { watcher } = this;
    const bytes = this.shippedBytes();
    const isBusy = bytes - this.bytesBefore > MAX_BYTES;
    const isTrickle = !isBusy && (this.writes >= MIN_WRITES || watcher.polledFolders >= MIN_WRITES);
    this.steadyPeriods = isTrickle ? this.steadyPeriods + 1 : 0;
    if (isBusy) watcher.stopPolling();
    else if (this.steadyPeriods >= STEADY_PERIODS)
      for (const folder of this.written) watcher.startPolling(folder);
    this.bytesBefore = bytes;
    this.writes = 0;
    this.written.clear();
    const goesOn = isTrickle || watcher.polledFolders > 0;
    this.cancel = goesOn ? this.clock.after(PERIOD_MS, () => this.endPeriod()) : undefined;
    watcher.poll();
    this.onPolled();
  }
}
