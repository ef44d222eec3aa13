import { UsageError } from '@millrace/contract';
import type { Piscina } from 'piscina';
import { every } from '../clock';
import type { Run } from '../run';
import { beatIntervalMs, type CallId, Heartbeat } from '../transform/heartbeat';
import { placeIn } from '../transform/stack';
import type { Settlements } from './settlements';
import { type Chunk, type ChunkResult, type Job, type Report, type Retry, unsettled } from './task';

/** A thread that stands still outside any call has no timeout of its own, and may only be short of a core. */
const MIN_STILL_OUTSIDE_CALLS_MS = 10_000;

/** Hangs that no line explains come from a transform's timers or callbacks, and skipping a line cannot cure them. */
const MAX_UNEXPLAINED_HANGS = 3;

/** How piscina rejects the tasks of a thread that was terminated. */
const TERMINATED = 'worker exited with code: 1';

interface Watched {
  heartbeat: Heartbeat;
  pulse: number;
  /** Counted in looks, so that time in which the whole process was stopped does not count. */
  stillMs: number;
}

const keyOf = ({ input, sequence }: Pick<CallId, 'input' | 'sequence'>) => `${input}:${sequence}`;

/**
 * The pool's threads. One that a transform keeps busy for too long is ended, and its chunks go on in another
 * from where they were, without the line that hung.
 */
export class Threads {
  /** For each chunk that is out, what another attempt at it would need to know. */
  private readonly retries = new Map<string, Retry>();
  private readonly watched = new Map<number, Watched>();
  /** Piscina lets the process exit once no task is running, though a thread may still owe receipts. */
  private readonly keepAlive = setInterval(() => {}, 2 ** 30);
  private readonly known = new WeakSet<object>();
  private readonly stopWatchdog?: () => void;
  private closed?: Promise<void>;
  /** The hangs whose threads are being ended. */
  private readonly hangs = new Set<{ isExplained: boolean }>();
  /** The first error of each input whose transform has thrown outside its calls. */
  private readonly transformErrors = new Map<number, string>();
  private tellTransformError?: (input: number, cause: string) => void;

  private constructor(
    private readonly piscina: Piscina,
    private readonly job: Job,
    private readonly output: Run,
    private readonly settlements: Settlements,
  ) {
    this.watchExits();
    piscina.on('error', (error) => output.fail(`A thread died: ${this.withPlace(error)}`));
    piscina.on('message', (report: Report) => this.take(report));
    const timeoutsMs = job.inputs.flatMap(({ recipe }) => recipe.transform?.timeoutMs ?? []);
    const intervalMs = beatIntervalMs(timeoutsMs);
    if (timeoutsMs.length > 0)
      this.stopWatchdog = every(output.clock, intervalMs, () => this.look(intervalMs));
  }

  /** Throws if a transform cannot be loaded. */
  static async start(
    job: Job,
    {
      workerUrl,
      threadCount,
      tasksPerThread,
    }: { workerUrl: string; threadCount: number; tasksPerThread: number },
    run: Run,
    settlements: Settlements,
  ): Promise<Threads> {
    // Loaded only now, while the sender starts on another core.
    const { Piscina } = await import('piscina');
    const piscina = new Piscina({
      filename: workerUrl,
      minThreads: threadCount,
      maxThreads: threadCount,
      concurrentTasksPerWorker: tasksPerThread,
      // Otherwise an idle thread is frozen, with any timers and sockets that a transform has.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
      workerData: job,
    });
    const threads = new Threads(piscina, job, run, settlements);
    try {
      if (job.inputs.some(({ recipe }) => recipe.transform)) await piscina.run(null, { name: 'check' });
    } catch (error) {
      await threads.close();
      throw new UsageError((threads.withPlace(error) as Error).message);
    }
    return threads;
  }

  async run(chunk: Chunk): Promise<ChunkResult> {
    const retry: Retry = { hungLines: [], isIsolated: false };
    this.retries.set(keyOf(chunk), retry);
    try {
      for (let attempt = chunk, unexplained = 0; ; attempt = { ...chunk, retry }) {
        // After it is destroyed, piscina would start new threads for a task.
        if (this.closed) throw new Error('the pool is closed.');
        const knownHangs = retry.hungLines.length;
        try {
          return await this.piscina.run(attempt);
        } catch (error) {
          if (this.hangs.size === 0 || (error as Error)?.message !== TERMINATED) throw this.withPlace(error);
        }
        if (retry.progress?.isFinished) return retry.progress.result;
        if (retry.hungLines.length > knownHangs) unexplained = 0;
        if ([...this.hangs].every(({ isExplained }) => isExplained)) continue;
        retry.isIsolated = true;
        if (++unexplained === MAX_UNEXPLAINED_HANGS) {
          throw new Error('a transform keeps it busy outside its calls, in a timer or a callback.');
        }
      }
    } finally {
      this.retries.delete(keyOf(chunk));
    }
  }

  onTransformError(listener: (input: number, cause: string) => void): void {
    this.tellTransformError = listener;
    for (const [input, cause] of this.transformErrors) listener(input, cause);
  }

  close(): Promise<void> {
    this.stopWatchdog?.();
    clearInterval(this.keepAlive);
    this.closed ??= this.piscina.destroy();
    return this.closed;
  }

  /** An error that ends a thread usually comes from a transform's timer, or from a promise that it did not await. */
  private withPlace(error: unknown): unknown {
    const url = this.job.inputs.find(({ recipe }) => recipe.transform)?.recipe.transform?.url;
    const place = url && placeIn(url, error);
    return place ? new Error(`${(error as Error).message} (at ${place})`, { cause: error }) : error;
  }

  /** Piscina starts a thread in place of each that ends. */
  private watchExits(): void {
    for (const thread of this.piscina.threads) {
      if (this.known.has(thread)) continue;
      this.known.add(thread);
      const { threadId } = thread;
      thread.once('exit', () => {
        const closed =
          this.closed && Promise.resolve(unsettled('The run ended before they were acknowledged.'));
        this.settlements.threadEnded(threadId, closed);
        setImmediate(() => this.watchExits());
      });
    }
  }

  private take(report: Report): void {
    if (report.kind === 'settled') {
      this.settlements.settle(report.input, report.sequence, report.settlement);
      return;
    }
    if (report.kind === 'heartbeat') {
      this.watched.set(report.threadId, { heartbeat: new Heartbeat(report.memory), pulse: 0, stillMs: 0 });
      return;
    }
    if (report.kind === 'transformError') {
      if (this.transformErrors.has(report.input)) return;
      this.transformErrors.set(report.input, report.cause);
      this.tellTransformError?.(report.input, report.cause);
      return;
    }
    const retry = this.retries.get(keyOf(report));
    if (retry) retry.progress = report.progress;
  }

  private look(intervalMs: number): void {
    for (const [threadId, watched] of this.watched) {
      const { pulse, latest, isSuspect, hasCalls } = watched.heartbeat.read();
      watched.stillMs = pulse === watched.pulse ? watched.stillMs + intervalMs : 0;
      watched.pulse = pulse;
      const { transform } = this.job.inputs[latest.input].recipe;
      const limitMs = Math.max(transform?.timeoutMs ?? 0, hasCalls ? 0 : MIN_STILL_OUTSIDE_CALLS_MS);
      if (watched.stillMs <= limitMs || !watched.heartbeat.markTerminating(pulse)) continue;
      if (isSuspect) this.retries.get(keyOf(latest))?.hungLines.push(latest.index);
      this.output.warn(
        `A transform has kept its thread busy for over ${limitMs} ms, so the thread is replaced.`,
      );
      void this.end(threadId, { isExplained: isSuspect });
    }
  }

  private async end(threadId: number, hang: { isExplained: boolean }): Promise<void> {
    this.watched.delete(threadId);
    this.hangs.add(hang);
    await this.piscina.threads.find((worker) => worker.threadId === threadId)?.terminate();
    // By then the thread's reports have been read, its tasks have been rejected, and piscina has started another.
    setImmediate(() => this.hangs.delete(hang));
  }
}
