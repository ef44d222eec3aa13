import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { UsageError } from '@millrace/contract';
import { every } from '../clock';
import type { Plan } from '../plan';
import type { Run } from '../run';
import { type Activity, Health } from './health';
import { metricsText } from './metrics';

const SAMPLE_MS = 1000;

/** The descriptors that scrapers can take from the files. */
const MAX_CONNECTIONS = 16;

type Address = NonNullable<Plan['metrics']>;

async function listen(server: Server, { host, port }: Address): Promise<void> {
  await once(server.listen(port, host), 'listening').catch((error) => {
    const message = `--metrics cannot listen on ${host}:${port} (${error.code}). Choose another address.`;
    throw Object.assign(new UsageError(message), { cause: error.code });
  });
}

/** Throws if the address cannot be used. A port that is taken passes, since the running agent may have it. */
export async function checkAddress(address: Address): Promise<void> {
  const server = createServer();
  await listen(server, address).catch((error) => error.cause === 'EADDRINUSE' || Promise.reject(error));
  server.close();
}

/** Serves /metrics and /healthz. Resolves to a function that stops it. */
export async function serveMetrics(
  address: Address,
  run: Run,
  activity: () => Activity,
): Promise<() => void> {
  const health = new Health();
  function page(path: string): [status: number, text: string] {
    const { problem } = health;
    if (path === '/metrics') return [200, metricsText(run, activity(), !problem)];
    if (path === '/healthz') return problem ? [503, `${problem}\n`] : [200, 'ok\n'];
    return [404, 'There are /metrics and /healthz.\n'];
  }
  const server = createServer(({ url = '' }, response) => {
    const [status, text] = page(url.split('?')[0]);
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = 10_000;
  await listen(server, address);
  server.on('error', (error) => run.warn(`The metrics server failed to take a connection: ${error.message}`));
  if (address.port === 0)
    run.warn(`Metrics are served on port ${(server.address() as { port: number }).port}.`);
  const stopSampling = every(run.clock, SAMPLE_MS, () =>
    health.sample(activity(), run.clock.now(), run.clock.wallMs()),
  );
  return () => {
    stopSampling();
    server.close().closeAllConnections();
  };
}
