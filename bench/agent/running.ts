import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchDirectory } from '../lib/paths';
import type { Receiver } from '../lib/sink';
import { sum } from '../lib/statistics';
import type { Job, Shipper } from './shippers';

const POLL_MS = 10;

/** A shipper that has delivered nothing new for this long is taken to have stopped. */
const PATIENCE_MS = 10_000;

const state = join(scratchDirectory, 'agent-state');

export function forgetOffsets(): void {
  rmSync(state, { recursive: true, force: true });
  mkdirSync(state, { recursive: true });
}

export interface Delivered {
  records: number;
  seconds: number;
}

/** A shipper's process, and what Linux says of it. */
export class Running {
  readonly startedMs = performance.now();
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;
  private errors = '';
  private readonly kill = () => void this.child.kill('SIGKILL');

  constructor(
    private readonly shipper: Shipper,
    private readonly sink: Pick<Receiver, 'address' | 'received'>,
    readonly job: Omit<Job, 'state' | 'brokers'>,
    openFiles?: number,
  ) {
    const command = shipper.command({ ...job, state, brokers: sink.address });
    const script = `${openFiles ? `ulimit -n ${openFiles} && ` : ''}exec "$@"`;
    this.child = spawn('sh', ['-c', script, 'sh', ...command], { stdio: ['ignore', 'ignore', 'pipe'] });
    this.child.stderr?.on('data', (text) => {
      this.errors = (this.errors + text).slice(-2000);
    });
    this.closed = once(this.child, 'close');
    process.once('exit', this.kill);
  }

  /** Waits until the sink has this many records, or no more come. Returns how many it has, and when the last came. */
  async delivered(wanted: number): Promise<Delivered> {
    let latest = { records: 0, atMs: performance.now() };
    while (latest.records < wanted && performance.now() - latest.atMs < PATIENCE_MS) {
      await sleep(POLL_MS);
      const { records } = await this.sink.received(this.job.topic);
      if (records > latest.records) latest = { records, atMs: performance.now() };
    }
    return { records: latest.records, seconds: (latest.atMs - this.startedMs) / 1000 };
  }

  /** As `delivered`, but throws unless every line came once. */
  async deliveredAll(wanted: number): Promise<number> {
    const { records, seconds } = await this.delivered(wanted);
    if (records !== wanted)
      throw new Error(`${this.shipper.title} sent ${records} of ${wanted} lines.\n${this.errors}`);
    return seconds;
  }

  /** Of the threads that are alive, to the nanosecond. The process's own count moves in steps of 10 ms. */
  get cpuSeconds(): number {
    const threads = readdirSync(`/proc/${this.child.pid}/task`);
    return sum(threads.map((id) => Number.parseInt(this.read(`task/${id}/schedstat`), 10))) / 1e9;
  }

  get peakMegabytes(): number {
    return (Number(/VmHWM:\s*(\d+)/.exec(this.read('status'))?.[1]) * 1024) / 1e6;
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.child.kill(signal);
    await this.closed;
    process.off('exit', this.kill);
  }

  private read(name: string): string {
    return readFileSync(`/proc/${this.child.pid}/${name}`, 'utf8');
  }
}
