import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

const REPLY_TIMEOUT_MS = 30_000;
const EXIT_TIMEOUT_MS = 10_000;

/** A child that answers each line of its input with one line of JSON, and exits when its input ends. */
export class LineProcess {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;
  readonly #closed: Promise<unknown>;
  readonly #kill = (): void => void this.#child.kill('SIGKILL');

  constructor(
    readonly name: string,
    [program, ...args]: string[],
  ) {
    this.#child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    this.#child.on('error', (error) => console.error(`${name}: ${error.message}`));
    // A child that has died is reported by the reply that it does not give.
    this.#child.stdin.on('error', () => {});
    this.#closed = new Promise((resolve) => this.#child.once('close', resolve));
    this.#lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
    process.setMaxListeners(process.getMaxListeners() + 1);
    process.once('exit', this.#kill);
  }

  /** `workMs` is how long the command is meant to take. */
  async ask<Reply>(line: string, workMs = 0): Promise<Reply> {
    const timer = setTimeout(this.#kill, workMs + REPLY_TIMEOUT_MS);
    this.#child.stdin.write(`${line}\n`);
    const { done, value } = await this.#lines.next();
    clearTimeout(timer);
    if (done) throw new Error(`${this.name} ended or hung at the command "${line.split(/\s/)[0]}".`);
    return JSON.parse(value);
  }

  signal(name: NodeJS.Signals): void {
    this.#child.kill(name);
  }

  /** The most memory that the process has had resident. */
  peakBytes(): number {
    const status = readFileSync(`/proc/${this.#child.pid}/status`, 'utf8');
    return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024;
  }

  async stop(): Promise<void> {
    const timer = setTimeout(this.#kill, EXIT_TIMEOUT_MS);
    this.#child.stdin.end();
    await this.#closed;
    clearTimeout(timer);
    process.off('exit', this.#kill);
  }
}
