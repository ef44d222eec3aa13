// The process for every Node client, which its first argument names. See ../protocol.ts.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { programFile } from '../../lib/paths';
import { sum } from '../../lib/statistics';
import { type Limit, parseField, type Run } from '../protocol';
import { type Driver, type OpenDriver, type Options, Records } from './driver';
import { type Sent, type Session, sendUntil } from './sending';

const drivers: Record<string, () => Promise<{ open: OpenDriver }>> = {
  millrace: () => import('./millrace'),
  confluent: () => import('./confluent'),
  platformatic: () => import('./platformatic'),
  kafkajs: () => import('./kafkajs'),
};

async function openDriver(client: string, options: Options, handle?: unknown): Promise<Driver> {
  const { open } = await (options.call === 'kafkajs' ? import('./millrace-kafkajs') : drivers[client]());
  return open(options, new Records(options), handle);
}

async function onThisThread(client: string, options: Options, handle?: unknown): Promise<Session> {
  const driver = await openDriver(client, options, handle);
  if (options.http) return (await import('./http-handler')).behindHttp(driver);
  return { ...driver, send: (limit) => sendUntil(driver, options, limit) };
}

/** The threads share one producer if the client allows it. Otherwise each makes its own. */
async function onWorkers(client: string, options: Options, threads: number): Promise<Session> {
  const shared = client === 'millrace' ? await openDriver(client, options) : undefined;
  const workers = Array.from(
    { length: threads },
    () =>
      new Worker(programFile(import.meta.url, 'client'), {
        workerData: { client, options, handle: shared?.handle },
      }),
  );
  const replies = <T>(): Promise<T[]> =>
    Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0]));
  const [version] = await replies<string>();
  return {
    version,
    async send(limit) {
      for (const worker of workers) worker.postMessage(limit);
      const parts = await replies<Sent>();
      return {
        acknowledged: sum(parts.map((part) => part.acknowledged)),
        loopDelayMs: Math.max(...parts.map((part) => part.loopDelayMs ?? 0)),
      };
    },
    async close() {
      await shared?.close();
      await Promise.all(workers.map((worker) => worker.terminate()));
    },
  };
}

const secondsOf = ({ user, system }: NodeJS.CpuUsage): number => (user + system) / 1e6;

/** The method is new in Node.js 24. */
type TimedWorker = Worker & { cpuUsage(): Promise<NodeJS.CpuUsage> };

async function timed(session: Session, limit: Limit, sender?: TimedWorker): Promise<Run> {
  const senderBefore = sender ? secondsOf(await sender.cpuUsage()) : 0;
  const cpuBefore = process.cpuUsage();
  const startMs = performance.now();
  const sent = await session.send(limit);
  return {
    ...sent,
    cpuSeconds: secondsOf(process.cpuUsage(cpuBefore)),
    seconds: (performance.now() - startMs) / 1000,
    senderCpuSeconds: sender && secondsOf(await sender.cpuUsage()) - senderBefore,
  };
}

async function serveCommands(client: string): Promise<void> {
  let session: Session | undefined;
  let sender: Promise<TimedWorker> | undefined;
  for await (const line of createInterface(process.stdin)) {
    const [word, ...rest] = line.split('\t');
    const fields: unknown = Object.fromEntries(rest.map(parseField));
    if (word === 'open') {
      await session?.close();
      const options = fields as Options;
      // The first thread that a new producer starts is its sender.
      if (client === 'millrace') sender = once(process, 'worker').then(([worker]) => worker);
      session = await (options.threads
        ? onWorkers(client, options, options.threads)
        : onThisThread(client, options));
      console.log(JSON.stringify({ version: session.version, port: session.port }));
    } else if (session) {
      console.log(JSON.stringify(await timed(session, fields as Limit, await sender)));
    }
  }
  await session?.close();
}

if (parentPort) {
  const port = parentPort;
  const session = await onThisThread(workerData.client, workerData.options, workerData.handle);
  port.on('message', async (limit: Limit) => port.postMessage(await session.send(limit)));
  port.postMessage(session.version);
} else {
  await serveCommands(process.argv[2]);
}
