import { hostName } from '../format/source-info';
import type { Plan } from '../plan';
import type { Run } from '../run';
import { findApiServer } from './api-server';
import { PodLabels } from './pod-labels';
import { watchPods } from './pod-watch';

/** Gives the inputs that ask for pod labels their `describe`, from one watch. Resolves to what ends it, if any does. */
export async function labelPods({ inputs }: Plan, run: Run): Promise<{ close(): void } | undefined> {
  const asking = inputs.filter(({ recipe }) => recipe.podLabels);
  if (asking.length === 0) return undefined;
  const server = await findApiServer();
  // The kubelet names its node after the host, in lower case.
  const node = hostName().toLowerCase();
  const labels = new PodLabels(node, run);
  const closing = new AbortController();
  for (const input of asking) input.describe = (sourceInfo) => labels.describe(sourceInfo);
  void watchPods(server, node, labels, closing.signal);
  return {
    close() {
      closing.abort();
      labels.close();
    },
  };
}
