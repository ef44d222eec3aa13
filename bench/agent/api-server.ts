import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { scratchDirectory } from '../lib/paths';

export const NODE = 'node-1';
export const LABELS = { app: 'web', 'pod-template-hash': '7d9c5b8f6d', team: 'checkout', version: '1.42.0' };

export function namesIn(file: string) {
  const [folder, container] = file.split('/').slice(-3);
  const [namespace, pod, uid] = folder.split('_');
  return { namespace, pod, uid, container };
}

/** Stands in for the Kubernetes API while `work` runs. It lists these files' pods, and its watch is silent. */
export async function withApiServer<T>(
  files: string[],
  work: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const items = files
    .map(namesIn)
    .map(({ namespace, pod, uid }) => ({ metadata: { namespace, name: pod, uid, labels: LABELS } }));
  const server = createServer(({ url }, response) => {
    if (url?.includes('watch=')) response.flushHeaders();
    else response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const kubeconfig = join(scratchDirectory, 'kubeconfig');
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const contexts = [{ name: 'bench', context: { cluster: 'bench' } }];
  writeFileSync(
    kubeconfig,
    JSON.stringify({ 'current-context': 'bench', contexts, clusters: [{ name: 'bench', cluster }] }),
  );
  try {
    return await work(kubeconfig);
  } finally {
    server.close().closeAllConnections();
  }
}
