import { once } from 'node:events';
import { createServer } from 'node:http';
import { kafkaClient } from './client.js';
import { startKafka } from './cluster.js';
import { LATEST_VERSION } from './install.js';

/** Lets the test processes of one run share a plain broker of each version, started when first asked for. */
export async function serveSharedKafka() {
  const clusters = new Map();
  const server = createServer(async (request, response) => {
    const version = request.url.slice(1);
    if (!clusters.has(version)) clusters.set(version, startKafka({ version, heapMb: 512 }));
    try {
      response.end(JSON.stringify((await clusters.get(version)).description));
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  process.env.MILLRACE_SHARED_KAFKA = `http://127.0.0.1:${server.address().port}`;

  return async function stop() {
    server.close();
    server.closeAllConnections();
    await Promise.allSettled([...clusters.values()].map(async (cluster) => (await cluster).stop()));
  };
}

export async function sharedKafka(version = LATEST_VERSION) {
  const response = await fetch(`${process.env.MILLRACE_SHARED_KAFKA}/${version}`);
  if (!response.ok) throw new Error(await response.text());
  return kafkaClient(await response.json());
}
