import { once } from 'node:events';
import { createServer } from 'node:http';
import { UsageError } from '@millrace/contract';
import type { Plan } from '../plan';
import type { Run } from '../run';
import { type Activity, Health } from './health';
import { metricsText } from './metrics';

const SAMPLE_MS = 1000;

/** The descriptors that scrapers can take from the files. */
const MAX_CONNECTIONS = 16;

/** Serves /metrics and /healthz. Resolves to a function that stops it. */
export async function serveMetrics(
  { host, port }: NonNullable<Plan['metrics']>,
  run: Run,
  activity: () => Activity,
): Promise<() => void> {
  const health = new Health();
  function page(path: string): [status: number, text: string] {
    const { problem } = health;
    if (path === '/metrics') return [200, metricsText(run, activity().stats, !problem)];
    if (path === '/healthz') return problem ? [503, `${problem}\n`] : [200, 'ok\n'];
    return [404, 'There are /metrics and /healthz.\n'];
  }
  const server = createServer(({ url = '' }, response) => {
    const [status, text] = page(url.split('?')[0]);
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = 10_000;
  await once(server.listen(port, host), 'listening').catch((error) => {
    throw new UsageError(
      `--metrics cannot listen on ${host}:${port} (${error.code}). Choose another address.`,
    );
  });
  server.on('error', (error) => run.warn(`The metrics server failed to take a connection: ${error.message}`));
  if (port === 0) run.warn(`Metrics are served on port ${(server.address() as { port: number }).port}.`);
  const sampler = setInterval(() => health.sample(activity(), performance.now()), SAMPLE_MS).unref();
  return () => {
    clearInterval(sampler);
    server.close().closeAllConnections();
  };
}
