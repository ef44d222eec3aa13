import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../../scripts/files.js';
import { cached } from '../../../test/support/cached.js';
import { createAuthority } from '../../../test/support/certificates';
import { eventually } from '../../../test/support/eventually';
import { freePort } from '../../../test/support/kafka/ports.js';

const execute = promisify(execFile);
const RELEASE = '1.34';

/** The three programs that are needed, of the many that conda-forge's packages bring. */
function install() {
  return cached(join(root, `.cache/kubernetes-${RELEASE}`), async (folder) => {
    const prefix = join(folder, 'packages');
    const packages = [`kubernetes-server=${RELEASE}`, `kubernetes-client=${RELEASE}`, 'etcd'];
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await execute('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
    for (const name of ['etcd', 'kube-apiserver', 'kubectl'])
      copyFileSync(join(prefix, 'bin', name), join(folder, name));
    rmSync(prefix, { recursive: true });
  });
}

/** Starts a real API server and its etcd on loopback. It has no nodes and no controllers, so no pod ever runs. */
export async function startKubernetes() {
  const programs = await install();
  const authority = createAuthority();
  const { directory, caFile } = authority;
  const own = authority.issue('api');
  const [port, clientPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const [clientUrl, peerUrl] = [clientPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
  const children = [];
  let log = '';

  // With an empty environment, none of these programs can learn of another cluster.
  function start(name, flags) {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(join(programs, name), args, { env: {}, stdio: ['ignore', 'ignore', 'pipe'] });
    child.stderr.on('data', (text) => {
      log = (log + text).slice(-3000);
    });
    children.push({ child, closed: once(child, 'close') });
  }

  function kubeconfig(name, user, serverPort = port) {
    const cluster = { server: `https://127.0.0.1:${serverPort}`, 'certificate-authority': 'ca.pem' };
    const config = {
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user }],
    };
    writeFileSync(join(directory, name), JSON.stringify(config));
    return join(directory, name);
  }

  writeFileSync(join(directory, 'tokens.csv'), 'admin-token,admin,1,system:masters\n');
  const flags = [`--kubeconfig=${kubeconfig('admin', { token: 'admin-token' })}`, `--cache-dir=${directory}`];
  async function kubectl(words, input = '') {
    const running = execute(join(programs, 'kubectl'), [...flags, ...words.split(' ')], { env: {} });
    running.child.stdin.on('error', () => {}).end(input);
    return (await running).stdout;
  }

  async function stop() {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ closed }) => closed));
    authority.remove();
  }

  start('etcd', {
    'data-dir': join(directory, 'etcd'),
    ...{ 'listen-client-urls': clientUrl, 'advertise-client-urls': clientUrl },
    ...{
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    },
  });
  start('kube-apiserver', {
    ...{ 'etcd-servers': clientUrl, 'bind-address': '127.0.0.1', 'secure-port': port },
    ...{ 'advertise-address': '127.0.0.1', 'endpoint-reconciler-type': 'none' },
    ...{ 'tls-cert-file': own.certFile, 'tls-private-key-file': own.keyFile, 'client-ca-file': caFile },
    ...{ 'authorization-mode': 'RBAC', 'token-auth-file': join(directory, 'tokens.csv') },
    ...{ 'service-account-key-file': own.certFile, 'service-account-signing-key-file': own.keyFile },
    ...{ 'service-account-issuer': 'millrace-test', 'service-cluster-ip-range': '10.0.0.0/24' },
  });
  try {
    await eventually(() => kubectl('get --raw /readyz'), { timeout: 120_000, interval: 500 });
  } catch (error) {
    await stop();
    throw new Error(`${error.message}\n${log}`);
  }
  return { port, authority, kubectl, kubeconfig, stop };
}
