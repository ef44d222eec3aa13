import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

export interface Service {
  url: string;
  residentBytes(): number;
  stop(): Promise<void>;
}

/** Starts a server that prints its address, as the example does, on a free loopback port. */
export async function startService(args: string[], env: Record<string, string>): Promise<Service> {
  const child = spawn(process.execPath, args, {
    env: { ...process.env, ...env, ADDRESS: '127.0.0.1', PORT: '0' },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  const closed = once(child, 'close');
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors = (errors + chunk).slice(-4000);
  });
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const url = /http:\S+/.exec(line)?.[0];
  if (!url) throw new Error(`${args.at(-1)} did not start.\n${errors}`);
  const proc = (file: string): string => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');

  return {
    url,
    residentBytes: () => Number(/VmRSS:\s*(\d+)/.exec(proc('status'))?.[1]) * 1024,
    async stop() {
      const timer = setTimeout(kill, 2000);
      child.kill('SIGTERM');
      await closed;
      clearTimeout(timer);
      process.off('exit', kill);
    },
  };
}
