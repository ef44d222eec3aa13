import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { scratch } from '../../cli/test/support';
import { kubernetesNamesOf } from '../src/format/source-info';
import { findApiServer } from '../src/kubernetes/api-server';
import { PodLabels } from '../src/kubernetes/pod-labels';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pod = (name) => ({ namespace: 'shop', name, uid: '0a', labels: { app: name } });
const fileOf = (name) => `/logs/shop_${name}_0a/app/0.log`;

function start(followed = []) {
  const problems = new Map();
  const labels = new PodLabels('node', { warn() {}, problems, followedPaths: () => followed });
  /** A pod's label, and how long a line waited for it. */
  async function ask(name) {
    const startedMs = performance.now();
    let sourceInfo = labels.describe({ file: fileOf(name), kubernetes: kubernetesNamesOf(fileOf(name)) });
    if (sourceInfo instanceof Promise)
      [sourceInfo] = await Promise.all([sourceInfo, vi.advanceTimersToNextTimerAsync()]);
    return [sourceInfo.kubernetes.labels?.app, performance.now() - startedMs];
  }
  return { labels, ask, problems };
}

it('delays lines once for an API server that is away, however many pods are unknown', async () => {
  const { labels, ask, problems } = start();
  expect([await ask('a'), await ask('b')]).toEqual([
    [undefined, 5000],
    [undefined, 0],
  ]);
  labels.listed([pod('a')]);
  labels.watching();
  labels.lost('away');
  expect(problems.size).toBe(0);
  expect([await ask('a'), await ask('b')]).toEqual([
    ['a', 0],
    [undefined, 5000],
  ]);
  labels.lost('still away');
  expect(await ask('c')).toEqual([undefined, 0]);
  expect([...problems.values()]).toEqual([expect.stringContaining('still away')]);
  labels.listed([]);
  expect(problems.size).toBe(1);
  labels.watching();
  expect(problems.size).toBe(0);
});

it('waits for a new pod until it is heard of, but not for each of many that are gone', async () => {
  const { labels, ask } = start();
  labels.listed([]);
  for (const name of ['new', 'newer', 'newest']) {
    setTimeout(() => labels.changed(pod(name)), 700);
    expect(await ask(name)).toEqual([name, 700]);
  }
  expect([await ask('a'), await ask('b')]).toEqual([
    [undefined, 1000],
    [undefined, 0],
  ]);
});

it("keeps a deleted pod's labels until its files are done, and no longer", async () => {
  const followed = [fileOf('a'), '/containers/b_shop_app-12.log'];
  const { labels, ask } = start(followed);
  labels.listed(['a', 'b', 'c', 'd'].map(pod));
  labels.deleted(pod('a'));
  labels.listed([pod('d')]);
  const known = async () => {
    vi.advanceTimersByTime(180_000);
    const names = [];
    for (const name of ['a', 'b', 'c', 'd']) names.push((await ask(name))[0] ?? '-');
    return names.join('');
  };
  expect(await known()).toBe('ab-d');
  followed.length = 0;
  expect(await known()).toBe('---d');
});

it('names what is missing to reach the API, and quotes no credentials', async () => {
  const { write, folder } = scratch();
  const reason = (env) => findApiServer(env, folder).catch((error) => error.message);
  const withUser = (user) => `
    current-context: a
    contexts: [{ name: a, context: { cluster: a, user: a } }]
    clusters: [{ name: a, cluster: { server: 'https://127.0.0.1:1' } }]
    users: [{ name: a, user: ${user} }]`;
  expect(await reason({})).toContain('this is no pod, and KUBECONFIG is not set');
  expect(await reason({ KUBERNETES_SERVICE_HOST: '127.0.0.1' })).toContain('NODE_NAME is not set');
  expect(await reason({ KUBERNETES_SERVICE_HOST: '127.0.0.1', NODE_NAME: 'a' })).toContain(
    'automountServiceAccountToken',
  );
  expect(await reason({ KUBECONFIG: write('a', withUser('{ exec: {} }')) })).toContain(
    'logs in through a program',
  );
  expect(await reason({ KUBECONFIG: write('a', withUser('{ tokenFile: gone }')) })).toContain('ENOENT');
  expect(await reason({ KUBECONFIG: write('a', 'token: [secret') })).toMatch(/a is not valid YAML\.$/);
});
