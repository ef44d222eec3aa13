import type { Heartbeat } from './heartbeat';

interface WaitingCall {
  input: number;
  /** Counted down in beats, so that time in which the thread could not run is not held against the call. */
  leftMs: number;
  onTimeout(): void;
}

/** The transform calls of one thread whose promises have not settled. */
export class Calls {
  /** While this is above 0, calls run one at a time, so that a second hang has only one suspect. */
  isolatedChunks = 0;
  private readonly waiting = new Set<WaitingCall>();
  private readonly counts: number[] = [];
  private latest?: WaitingCall;
  private vacancyWaiters: (() => void)[] = [];

  constructor(
    readonly heartbeat: Heartbeat,
    private readonly intervalMs: number,
  ) {
    setInterval(() => this.tick(), intervalMs).unref();
  }

  hasRoom(input: number, concurrency: number): boolean {
    return this.isolatedChunks > 0 ? this.waiting.size === 0 : (this.counts[input] ?? 0) < concurrency;
  }

  /** Resolves when any call has ended. */
  vacancy(): Promise<void> {
    return new Promise((resolve) => this.vacancyWaiters.push(resolve));
  }

  /** Notes that the latest call gave its result at once. */
  returned(): void {
    this.latest = undefined;
    this.heartbeat.leave(this.waiting.size, false);
  }

  /** Notes that the latest call gave a promise. Call the result when that settles: it is false after a timeout. */
  wait(input: number, timeoutMs: number, onTimeout: () => void): () => boolean {
    const call = { input, leftMs: timeoutMs + this.intervalMs, onTimeout };
    this.waiting.add(call);
    this.counts[input] = (this.counts[input] ?? 0) + 1;
    this.latest = call;
    this.heartbeat.leave(this.waiting.size, true);
    return () => this.end(call);
  }

  private end(call: WaitingCall): boolean {
    if (!this.waiting.delete(call)) return false;
    this.counts[call.input]--;
    if (this.latest === call) this.latest = undefined;
    this.heartbeat.leave(this.waiting.size, this.latest !== undefined);
    for (const wake of this.vacancyWaiters.splice(0)) wake();
    return true;
  }

  private tick(): void {
    this.heartbeat.beat();
    for (const call of this.waiting) {
      call.leftMs -= this.intervalMs;
      if (call.leftMs <= 0 && this.end(call)) call.onTimeout();
    }
  }
}
