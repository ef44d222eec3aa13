import { type LineCounts, noLines } from './pipeline/task';

/** Where a run's words go. */
export interface Output {
  warn(message: string): void;
  /** A dry run's records. Resolves when there is room for more. */
  print(lines: readonly string[]): Promise<void>;
}

export interface InputState {
  followedFiles: number;
  openFiles: number;
  /** Deleted files that stay open because their lines have not been shipped, and the disk space that they take. */
  heldFiles: number;
  heldBytes: number;
  /** Text that is in the files but not acknowledged, and the age of the oldest. */
  lagBytes: number;
  lagMs: number;
}

/** What the parts of one run share: its counts, and whether it goes on. */
export class Run {
  readonly totals = { ...noLines(), badLines: 0, files: 0, failedFiles: 0, bytes: 0 };
  /** Unshipped bytes of deleted files that were given up. */
  abandonedBytes = 0;
  /** Asked for each request for metrics or health. A follower replaces it. */
  inputState = (): InputState => ({
    followedFiles: 0,
    openFiles: 0,
    heldFiles: 0,
    heldBytes: 0,
    lagBytes: 0,
    lagMs: 0,
  });
  /** How far the inputs have been read, in bytes as stored. `total` is unknown for streams and when following. */
  readonly reading: { bytes: () => number; total?: number } = { bytes: () => this.totals.bytes };
  /** The first reason for which the run failed. */
  failure?: string;
  /** Why each input that has failed alone did so, by its index. The run goes on, but cannot succeed. */
  readonly inputFailures = new Map<number, string>();
  /** What fails /healthz for as long as it is here. Each key belongs to whoever set it. */
  readonly problems = new Map<unknown, string>();
  /** The absolute paths under which the files that are not done with were found. A follower replaces it. */
  followedPaths = (): string[] => [];
  /** Aborts at a signal or a failure: nothing more is read. */
  readonly stopped: AbortSignal;
  /** Aborts at a failure: nothing more is sent. */
  readonly failed: AbortSignal;
  readonly warn: Output['warn'];
  readonly print: Output['print'];
  private readonly failing = new AbortController();
  private readonly hangUpListeners: (() => void)[] = [];

  constructor(output: Output, interrupt: AbortSignal) {
    this.warn = output.warn;
    this.print = output.print;
    this.failed = this.failing.signal;
    this.stopped = AbortSignal.any([interrupt, this.failed]);
  }

  fail(reason: string): void {
    this.failure ??= reason;
    this.failing.abort();
  }

  onHangUp(listener: () => void): void {
    this.hangUpListeners.push(listener);
  }

  /** What SIGHUP asks for: look at the files again. */
  hangUp(): void {
    for (const listener of this.hangUpListeners) listener();
  }

  count(counts: Partial<LineCounts>, bytes: number): void {
    for (const name of Object.keys(noLines()) as (keyof LineCounts)[]) this.totals[name] += counts[name] ?? 0;
    this.totals.bytes += bytes;
  }
}
