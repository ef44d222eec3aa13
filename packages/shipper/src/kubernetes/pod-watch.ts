import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiServer } from './api-server';

/** As much of a pod as is asked for. */
export interface PodMetadata {
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface PodListener {
  /** All of the node's pods. What was known before may be out of date. */
  listed(pods: PodMetadata[]): void;
  /** The server has accepted a watch. */
  watching(): void;
  changed(pod: PodMetadata): void;
  deleted(pod: PodMetadata): void;
  /** Until the next `listed`, changes are missed. */
  lost(reason: string): void;
}

/** The server ends a watch after this long, so a connection that is silent for longer is dead. */
const WATCH_SECONDS = 300;
const SILENCE_MS = { list: 30_000, watch: 1000 * WATCH_SECONDS + 30_000 };
const RETRY_MS = { first: 250, most: 10_000 };

/** The server no longer has the changes since the version that was asked for. */
const GONE = 410;

/** Keeps a listener told of one node's pods, through any outage, until the signal aborts. */
export async function watchPods(server: ApiServer, node: string, listener: PodListener, signal: AbortSignal) {
  const { get } = await (server.url.startsWith('https:') ? import('node:https') : import('node:http'));

  async function request(kind: 'list' | 'watch', query: Record<string, string>): Promise<IncomingMessage> {
    const options = server.options();
    // A pod's metadata is a small part of it, and leaves out its environment, which may hold secrets.
    const accept = `application/json;as=PartialObjectMetadata${kind === 'list' ? 'List' : ''};g=meta.k8s.io;v=v1`;
    const search = new URLSearchParams({ fieldSelector: `spec.nodeName=${node}`, ...query });
    const outgoing = get(`${server.url}/api/v1/pods?${search}`, {
      ...options,
      ...{ headers: { ...options.headers, accept }, agent: false, timeout: SILENCE_MS[kind], signal },
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('it does not answer')));
    // Once there is a response, that fails too.
    outgoing.on('error', () => {});
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    response.socket.setKeepAlive(true, SILENCE_MS.list);
    if (response.statusCode === 200) return response.setEncoding('utf8');
    response.destroy();
    const remedy = response.statusCode === 403 ? '. Grant list and watch on pods, in a ClusterRole' : '';
    throw new Error(`it answers ${response.statusCode} ${response.statusMessage}${remedy}`);
  }

  /** Resolves to the version to go on from, or to nothing if the pods must be listed again. */
  async function watchFrom(resourceVersion: string): Promise<string | undefined> {
    const query = {
      watch: '1',
      allowWatchBookmarks: 'true',
      timeoutSeconds: `${WATCH_SECONDS}`,
      resourceVersion,
    };
    let [version, rest] = [resourceVersion, ''];
    const response = await request('watch', query);
    listener.watching();
    for await (const piece of response) {
      const lines = (rest + piece).split('\n');
      rest = lines.pop() as string;
      for (const { type, object } of lines.map((line) => JSON.parse(line))) {
        if (type === 'ERROR' && object.code === GONE) return undefined;
        if (type === 'ERROR') throw new Error(object.message);
        if (type === 'DELETED') listener.deleted(object.metadata);
        else if (type !== 'BOOKMARK') listener.changed(object.metadata);
        version = object.metadata.resourceVersion;
      }
    }
    return version;
  }

  let version: string | undefined;
  for (let retryMs = RETRY_MS.first; !signal.aborted; retryMs = Math.min(2 * retryMs, RETRY_MS.most)) {
    const startedMs = performance.now();
    try {
      if (version === undefined) {
        // Version 0 is served from the server's cache, which spares etcd when every node starts at once.
        const { items, metadata } = JSON.parse(await text(await request('list', { resourceVersion: '0' })));
        listener.listed((items ?? []).map((item: { metadata: PodMetadata }) => item.metadata));
        version = metadata.resourceVersion as string;
      }
      version = await watchFrom(version);
    } catch (error) {
      version = undefined;
      if (!signal.aborted)
        listener.lost((error as Error).message || String((error as NodeJS.ErrnoException).code));
    }
    if (performance.now() - startedMs > RETRY_MS.most) retryMs = RETRY_MS.first;
    await sleep(retryMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
  }
}
