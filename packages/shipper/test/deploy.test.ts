import { execFileSync } from 'node:child_process';
import { appendFileSync, chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { root } from '../../../scripts/files.js';
import { describeWith } from '../../../test/support/describe-with.js';
import { eventually } from '../../../test/support/eventually';
import { freePort } from '../../../test/support/kafka/ports.js';
import { startProxy } from '../../../test/support/kafka/proxy.js';
import { scratch, startCli } from '../../cli/test/support';
import { findApiServer } from '../src/kubernetes/api-server';
import { watchPods } from '../src/kubernetes/pod-watch';
import { startKubernetes } from './kubernetes';
import { logsBroker } from './support';

describeWith(['micromamba', 'openssl'], 'on a real API server', () => {
  let cluster: Awaited<ReturnType<typeof startKubernetes>>;
  let token = '';
  const create = async (object) =>
    JSON.parse(await cluster.kubectl('create -o json -f -', JSON.stringify(object)));
  const get = async (kind) => JSON.parse(await cluster.kubectl(`get -n millrace -o json ${kind} millrace`));

  async function createPod(name, nodeName, more = {}) {
    const metadata = { name, namespace: 'default', labels: { app: name }, ...more };
    const spec = { nodeName, containers: [{ name: 'app', image: 'app' }] };
    return (await create({ apiVersion: 'v1', kind: 'Pod', metadata, spec })).metadata.uid;
  }

  beforeAll(async () => {
    cluster = await startKubernetes();
    const manifests = readFileSync(join(root, 'deploy/kubernetes.yaml'), 'utf8');
    await cluster.kubectl('apply --validate=strict --warnings-as-errors -f -', manifests);
    await cluster.kubectl('create serviceaccount default');
    token = (await cluster.kubectl('create token -n millrace millrace')).trim();
  }, 600_000);
  afterAll(() => cluster?.stop());

  it("the DaemonSet's pod is admitted, and does not take /healthz for readiness", async () => {
    const { spec } = (await get('daemonset')).spec.template;
    await create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'agent', namespace: 'millrace' }, spec });
    expect(JSON.stringify(spec)).not.toContain('healthz');
  });

  it("the manifest's agent adds labels with its own rights, also after a change, a deletion and an outage", async () => {
    const { broker } = await logsBroker({ partitions: 1 });
    const port = await freePort();
    let proxy = await startProxy(port, cluster.port);
    onTestFinished(() => proxy.close());
    const { path, write } = scratch();
    mkdirSync(path('lib/millrace'), { recursive: true });
    mkdirSync(path('log/pods'), { recursive: true });
    const text = (await get('configmap')).data['agent.yaml']
      .replaceAll('/var/', path('/'))
      .replace(':9464', ':0');
    const values = { KAFKA_BROKERS: broker.address, NODE_NAME: 'node-1', POD_IP: '127.0.0.1' };
    const { env } = (await get('daemonset')).spec.template.spec.containers[0];
    const variables = env.map(({ name }) => `${name}=${values[name]}`);
    const launcher = [
      'env',
      '-i',
      `KUBECONFIG=${cluster.kubeconfig('agent', { token }, port)}`,
      ...variables,
    ];

    let count = 0;
    /** Logs a line, and resolves to the labels in its record. */
    async function labelsOf(name, uid) {
      const message = `line ${count++}`;
      const folder = path(`log/pods/default_${name}_${uid}/app`);
      mkdirSync(folder, { recursive: true });
      appendFileSync(`${folder}/0.log`, `${new Date().toISOString()} stdout F ${message}\n`);
      const find = () => broker.records('pods').find(({ value }) => JSON.parse(value).message === message);
      await eventually(() => find() !== undefined);
      return JSON.parse(find().value).kubernetes.labels;
    }

    const web = await createPod('web', 'node-1');
    const { output } = startCli(['agent', write('agent.yaml', text)], { launcher });
    expect(await labelsOf('web', web)).toEqual({ app: 'web' });
    expect(await labelsOf('new', await createPod('new', 'node-1'))).toEqual({ app: 'new' });
    await createPod('static', 'node-1', { annotations: { 'kubernetes.io/config.mirror': 'abc' } });
    expect(await labelsOf('static', 'abc')).toEqual({ app: 'static' });
    expect(await labelsOf('far', await createPod('far', 'node-2'))).toBeUndefined();

    await cluster.kubectl('label pod web tier=front');
    await eventually(async () => expect(await labelsOf('web', web)).toEqual({ app: 'web', tier: 'front' }));
    await cluster.kubectl('delete pod web --force');
    expect(await labelsOf('web', web)).toEqual({ app: 'web', tier: 'front' });

    proxy.close();
    await eventually(() => expect(output.stderr).toContain('The Kubernetes API cannot be used'));
    const late = await createPod('late', 'node-1');
    expect(await labelsOf('late', late)).toBeUndefined();
    proxy = await startProxy(port, cluster.port);
    await eventually(() => expect(output.stderr).toContain('The Kubernetes API answers again'));
    expect(await labelsOf('late', late)).toEqual({ app: 'late' });
    expect(await labelsOf('web', web)).toEqual({ app: 'web', tier: 'front' });
    expect(broker.records('pods')).toHaveLength(count);
  });

  /** Resolves to the names of the node's pods, or to why they cannot be had. */
  function firstNews(server) {
    const stopping = new AbortController();
    onTestFinished(() => stopping.abort());
    return new Promise((resolve) => {
      const listed = (pods) => resolve(pods.map(({ name }) => name));
      void watchPods(server, 'node-3', { listed, watching() {}, lost: resolve }, stopping.signal);
    });
  }

  it("a pod's service account is enough, and its token is read anew", async () => {
    await createPod('third', 'node-3');
    const { folder, write } = scratch();
    write('ca.crt', cluster.authority.ca);
    write('token', 'expired');
    const env = {
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: cluster.port,
      NODE_NAME: 'node-3',
    };
    const server = await findApiServer(env, folder);
    expect(await firstNews(server)).toContain('401');
    write('token', `${token}\n`);
    expect(await firstNews(server)).toEqual(['third']);
  });

  it('a client certificate logs in, and missing rights are named', async () => {
    const { certFile, key } = cluster.authority.issue('stranger');
    const user = { 'client-certificate': certFile, 'client-key-data': btoa(key) };
    const server = await findApiServer({ KUBECONFIG: cluster.kubeconfig('stranger', user) });
    expect(await firstNews(server)).toMatch(/403.*Grant list and watch on pods/);
  });
});

describeWith(['systemd-analyze'], 'the systemd unit', () => {
  it('is verified by systemd', () => {
    const { write } = scratch();
    const program = write('millrace', '#!/bin/sh\n');
    chmodSync(program, 0o755);
    const unit = readFileSync(join(root, 'deploy/millrace.service'), 'utf8').replace(
      'Start=millrace',
      `Start=${program}`,
    );
    const script = 'systemd-analyze verify --recursive-errors=no "$0" 2>&1';
    expect(execFileSync('sh', ['-c', script, write('millrace.service', unit)], { encoding: 'utf8' })).toBe(
      '',
    );
  });
});
