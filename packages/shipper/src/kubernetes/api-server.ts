import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { delimiter, dirname, join, resolve } from 'node:path';
import { UsageError } from '@millrace/contract';

export interface ApiServer {
  url: string;
  /** Reads the credentials anew, because the kubelet replaces a pod's token every hour. */
  options(): RequestOptions;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const bearer = (token: unknown) => (token ? { authorization: `Bearer ${String(token).trim()}` } : {});

/** The server that the environment names. No other is ever tried, not even that of ~/.kube/config. */
export async function findApiServer(env = process.env, serviceAccount = SERVICE_ACCOUNT): Promise<ApiServer> {
  try {
    const server = env.KUBECONFIG ? await fromKubeconfig(env.KUBECONFIG) : fromPod(env, serviceAccount);
    server.options();
    return server;
  } catch (error) {
    throw new UsageError(`--pod-labels cannot reach the Kubernetes API: ${(error as Error).message}`);
  }
}

function fromPod(env: NodeJS.ProcessEnv, serviceAccount: string): ApiServer {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443', NODE_NAME } = env;
  if (!host)
    throw new Error(
      'this is no pod, and KUBECONFIG is not set. Set it to a file that may list and watch pods.',
    );
  if (!NODE_NAME) throw new Error("NODE_NAME is not set. Set it from the pod's spec.nodeName.");
  const token = join(serviceAccount, 'token');
  if (!existsSync(token)) throw new Error(`there is no ${token}. Set automountServiceAccountToken to true.`);
  return {
    url: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    options: () => ({
      ca: readFileSync(join(serviceAccount, 'ca.crt')),
      headers: bearer(readFileSync(token)),
    }),
  };
}

type Section = Record<string, string | undefined>;
type Kubeconfig = { 'current-context'?: string } & Partial<Record<`${Kind}s`, Named[]>>;
type Kind = 'context' | 'cluster' | 'user';
type Named = { name: string } & Partial<Record<Kind, Section>>;

/** As in kubectl, the variable may list several files, and the first that has a name wins. */
async function fromKubeconfig(list: string): Promise<ApiServer> {
  const { parse } = await import('yaml');
  const paths = list.split(delimiter).filter(existsSync);
  if (paths.length === 0) throw new Error(`KUBECONFIG names ${list}, which does not exist.`);
  const files = paths.map((path) => {
    try {
      return { path, config: (parse(readFileSync(path, 'utf8'), { logLevel: 'error' }) ?? {}) as Kubeconfig };
    } catch (error) {
      // The library's message quotes the file, which holds credentials.
      const { name, message } = error as Error;
      throw new Error(name === 'YAMLParseError' ? `${path} is not valid YAML.` : message);
    }
  });

  function find(kind: Kind, name: string | undefined) {
    for (const { path, config } of files) {
      const section = config[`${kind}s`]?.find((entry) => entry.name === name)?.[kind];
      if (!section) continue;
      const file = (key: string) => section[key] && readFileSync(resolve(dirname(path), section[key]));
      const data = (key: string) =>
        Buffer.from(section[`${key}-data`] ?? '', 'base64').toString() || file(key);
      return { section, file, data };
    }
    throw new Error(name ? `${list} has no ${kind} "${name}".` : `${list} names no current ${kind}.`);
  }

  const current = files.map(({ config }) => config['current-context']).find(Boolean);
  const context = find('context', current).section;
  const cluster = find('cluster', context.cluster);
  const user = context.user ? find('user', context.user) : undefined;
  const {
    server = '',
    'tls-server-name': servername,
    'insecure-skip-tls-verify': skipsCheck,
  } = cluster.section;
  if (!/^https?:\/\//.test(server)) throw new Error(`the cluster's "server" in ${list} is no https address.`);
  if (user?.section.exec ?? user?.section['auth-provider'])
    throw new Error(
      `the user in ${list} logs in through a program. Give it a token or a client certificate.`,
    );
  return {
    url: server.replace(/\/+$/, ''),
    options: () => ({
      ca: cluster.data('certificate-authority'),
      cert: user?.data('client-certificate'),
      key: user?.data('client-key'),
      servername,
      rejectUnauthorized: String(skipsCheck) !== 'true',
      headers: bearer(user?.file('tokenFile') || user?.section.token),
    }),
  };
}
