import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Recipe } from '../recipe';

export interface KubernetesNames {
  namespace: string;
  pod: string;
  uid: string;
  container: string;
  labels?: Record<string, string>;
}

/** Where a file's lines come from, as far as the recipe asks. */
export interface SourceInfo {
  file: string;
  host?: string;
  kubernetes?: KubernetesNames;
}

/** Kubernetes' names have no underscores. The kubelet rotates N.log to N.log.TIME, and then to N.log.TIME.gz. */
const POD_LOG = /(?:^|[/\\])([^_/\\]+)_([^_/\\]+)_([^_/\\]+)[/\\]([^/\\]+)[/\\]\d+\.log[^/\\]*$/;

function namesIn(path: string): KubernetesNames | undefined {
  const [, namespace, pod, uid, container] = POD_LOG.exec(path) ?? [];
  return container === undefined ? undefined : { namespace, pod, uid, container };
}

/** The files in /var/log/containers are links into the pods' folders. With Docker those are links in turn. */
function namesBehindLink(path: string): KubernetesNames | undefined {
  try {
    return namesIn(resolve(dirname(path), readlinkSync(path)));
  } catch {
    return undefined;
  }
}

/** In a pod, the host name is the pod's own. */
export const hostName = () => process.env.NODE_NAME || hostname();

export const kubernetesNamesOf = (file: string) => namesIn(resolve(file)) ?? namesBehindLink(file);

export function sourceInfoOf(file: string, { container, source, key, topic, podLabels }: Recipe): SourceInfo {
  const needsAll = source || topic || podLabels || key?.kind === 'template';
  const info: SourceInfo = needsAll ? { file, host: hostName() } : { file };
  const kubernetes = container || needsAll ? kubernetesNamesOf(file) : undefined;
  if (kubernetes) info.kubernetes = kubernetes;
  return info;
}
