import { setMaxListeners } from 'node:events';
import { type Clock, systemClock } from './clock';
import { LimitedWarnings } from './monitoring/warnings';
import { type ChunkResult, noLines } from './pipeline/task';

/** Where a run writes its messages. */
export interface Output {
  warn(message: string): void;
  /** A dry run's records. Resolves when there is room for more. */
  print(lines: readonly string[]): Promise<void>;
}

export const noTotals = () => ({ ...noLines(), badLines: 0, files: 0, failedFiles: 0, bytes: 0 });

/** `abandonedBytes` are unshipped bytes of files that are gone. */
export type InputTotals = ReturnType<typeof noTotals> & { abandonedBytes: number };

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

export const idleState = (): InputState => ({
  followedFiles: 0,
  openFiles: 0,
  heldFiles: 0,
  heldBytes: 0,
  lagBytes: 0,
  lagMs: 0,
});

/** What the parts of one run share: its counts, and whether it goes on. */
export class Run {
  readonly totals = noTotals();
  abandonedBytes = 0;
  /** Records that failed, and whose lines were then sent again or counted as bad. */
  refusedRecords = 0;
  /** Asked for each request for metrics or health. Without an index it sums up all inputs. The readers replace it. */
  inputState: (input?: number) => InputState = idleState;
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
  /** Whether those two have aborted. A signal is slow to ask. */
  isStopped = false;
  hasFailed = false;
  /** A run that follows limits how many warnings of one `kind` it gives. By default their wording decides that. */
  readonly warn: (message: string, kind?: string) => void;
  readonly print: Output['print'];
  private readonly byInput: InputTotals[] = [];
  private readonly say: Output['warn'];
  private warnings?: LimitedWarnings;
  private readonly failing = new AbortController();
  private readonly hangUpListeners: (() => void)[] = [];

  constructor(
    output: Output,
    interrupt: AbortSignal,
    readonly clock: Clock = systemClock,
  ) {
    this.say = output.warn;
    this.warn = (message, kind) => (this.warnings ? this.warnings.give(message, kind) : output.warn(message));
    this.print = output.print;
    this.failed = this.failing.signal;
    const stopping = new AbortController();
    this.stopped = stopping.signal;
    const stop = () => {
      this.isStopped = true;
      stopping.abort();
    };
    if (interrupt.aborted) stop();
    for (const signal of [interrupt, this.failed]) signal.addEventListener('abort', stop);
    // Every input and every waiting topic may listen.
    setMaxListeners(0, this.stopped, this.failed);
  }

  fail(reason: string): void {
    this.failure ??= reason;
    this.hasFailed = true;
    this.failing.abort();
  }

  onHangUp(listener: () => void): void {
    this.hangUpListeners.push(listener);
  }

  /** What SIGHUP asks for: look at the files again. */
  hangUp(): void {
    for (const listener of this.hangUpListeners) listener();
  }

  /** Returns the function that ends the limit, and tells of what was left out. */
  limitWarnings(): () => void {
    this.warnings = new LimitedWarnings(this.clock, this.say);
    return () => this.warnings?.flush();
  }

  totalsOf(input: number): InputTotals {
    this.byInput[input] ??= { ...noTotals(), abandonedBytes: 0 };
    return this.byInput[input];
  }

  countChunk(input: number, result: ChunkResult): void {
    for (const totals of [this.totals, this.totalsOf(input)]) {
      totals.lines += result.lines;
      totals.records += result.records;
      totals.blankLines += result.blankLines;
      totals.droppedLines += result.droppedLines;
      totals.missingKeys += result.missingKeys;
      totals.unparsedLines += result.unparsedLines;
      totals.bytes += result.doneBytes;
    }
  }

  count(input: number, name: keyof InputTotals, amount = 1): void {
    if (amount === 0) return;
    this.totalsOf(input)[name] += amount;
    if (name === 'abandonedBytes') this.abandonedBytes += amount;
    else this.totals[name] += amount;
  }
}
