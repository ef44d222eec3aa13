import { basename } from 'node:path';
import { type KubernetesNames, kubernetesNamesOf, type SourceInfo } from '../format/source-info';
import type { Run } from '../run';
import type { PodListener, PodMetadata } from './pod-watch';

/** Lines of an unknown pod wait until the API server has been away for this long. Later ones do not wait. */
const AWAY_MS = 5000;

/** The kubelet may hear of a pod a moment before we do. */
const NEW_POD_MS = 1000;

/** The files of pods that were deleted before the start are unknown too, so a wait in vain is at most this frequent. */
const NEW_POD_EVERY_MS = 10_000;

/** A deleted pod's last file may not have been found yet. */
const SWEEP_MS = 60_000;

interface Pod {
  /** How the names of its links in /var/log/containers begin. */
  linkPrefix: string;
  labels: Record<string, string>;
  state: 'running' | 'deleted' | 'deleted before the last sweep';
}

const keyOf = ({ namespace, pod, uid }: Omit<KubernetesNames, 'container'>) => `${namespace}_${pod}_${uid}`;

/** A static pod's folder has the kubelet's own id for it, which its mirror in the API keeps in an annotation. */
const keyOfPod = ({ namespace, name, uid, annotations }: PodMetadata) =>
  keyOf({ namespace, pod: name, uid: annotations?.['kubernetes.io/config.mirror'] ?? uid });

/** The labels of this node's pods, each kept until the pod is deleted and its files are done. */
export class PodLabels implements PodListener {
  private readonly pods = new Map<string, Pod>();
  /** The pods that were waited for in vain, since the last sweep. */
  private readonly unknown = new Set<string>();
  /** A file keeps one labelled `SourceInfo`, so what is made from that is made once. */
  private readonly labelled = new WeakMap<SourceInfo, { pod: Pod; sourceInfo: SourceInfo }>();
  private readonly waiters = new Set<() => void>();
  private readonly sweeper = setInterval(() => this.sweep(), SWEEP_MS).unref();
  private isAway = true;
  /** When the server failed, unless it has accepted a watch since. */
  private lostAtMs?: number;
  private waitUntilMs = performance.now() + AWAY_MS;
  private nextWaitAtMs = 0;

  constructor(
    private readonly node: string,
    private readonly run: Pick<Run, 'warn' | 'problems' | 'followedPaths'>,
  ) {}

  /** Adds the pod's labels. The argument comes back as it is if the pod stays unknown, or if it has no pod. */
  describe(sourceInfo: SourceInfo): SourceInfo | Promise<SourceInfo> {
    const { kubernetes } = sourceInfo;
    if (!kubernetes) return sourceInfo;
    const earlier = this.labelled.get(sourceInfo);
    // The files of a deleted pod keep its labels, whatever a sweep has done.
    if (earlier && earlier.sourceInfo.kubernetes?.labels === earlier.pod.labels) return earlier.sourceInfo;
    const key = keyOf(kubernetes);
    const pod = this.pods.get(key);
    if (pod) {
      const described = { ...sourceInfo, kubernetes: { ...kubernetes, labels: pod.labels } };
      this.labelled.set(sourceInfo, { pod, sourceInfo: described });
      return described;
    }
    const nowMs = performance.now();
    if (!this.isAway && nowMs >= this.nextWaitAtMs && !this.unknown.has(key)) {
      this.waitUntilMs = nowMs + NEW_POD_MS;
      this.nextWaitAtMs = nowMs + NEW_POD_EVERY_MS;
    }
    if (nowMs < this.waitUntilMs && !this.unknown.has(key)) {
      return this.news(this.waitUntilMs - nowMs).then(() => {
        if (this.pods.has(key)) this.nextWaitAtMs = 0;
        return this.describe(sourceInfo);
      });
    }
    if (!this.isAway) this.unknown.add(key);
    return sourceInfo;
  }

  listed(pods: PodMetadata[]): void {
    if (pods.length === 0 && this.pods.size === 0)
      this.run.warn(
        `Kubernetes has no pod on a node called "${this.node}". If that is not its name, set NODE_NAME.`,
      );
    this.isAway = false;
    this.waitUntilMs = 0;
    for (const pod of this.pods.values()) if (pod.state === 'running') pod.state = 'deleted';
    for (const pod of pods) this.changed(pod);
    this.wake();
  }

  watching(): void {
    if (this.lostAtMs !== undefined) this.run.warn('The Kubernetes API answers again.');
    this.lostAtMs = undefined;
    this.run.problems.delete(this);
  }

  changed(metadata: PodMetadata): void {
    const { name, namespace, labels = {} } = metadata;
    const key = keyOfPod(metadata);
    const pod = this.pods.get(key) ?? { linkPrefix: `${name}_${namespace}_`, labels, state: 'running' };
    this.pods.set(key, Object.assign(pod, { labels, state: 'running' }));
    this.wake();
  }

  deleted(metadata: PodMetadata): void {
    const pod = this.pods.get(keyOfPod(metadata));
    if (pod) pod.state = 'deleted';
  }

  lost(reason: string): void {
    if (!this.isAway) this.waitUntilMs = performance.now() + AWAY_MS;
    this.isAway = true;
    const problem =
      `The Kubernetes API cannot be used: ${reason}. Known pods keep their labels. ` +
      `Lines of other pods wait for up to ${AWAY_MS / 1000} s, and then go without.`;
    if (this.lostAtMs === undefined) this.run.warn(problem);
    this.lostAtMs ??= performance.now();
    if (performance.now() - this.lostAtMs >= AWAY_MS) this.run.problems.set(this, problem);
  }

  close(): void {
    clearInterval(this.sweeper);
    this.waitUntilMs = 0;
    this.nextWaitAtMs = Infinity;
    this.wake();
  }

  /** Resolves when a pod has changed, or after `timeoutMs`. */
  private news(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, timeoutMs);
      this.waiters.add(wake);
    });
  }

  private wake(): void {
    for (const wake of this.waiters) wake();
  }

  private sweep(): void {
    this.unknown.clear();
    const deleted = [...this.pods].filter(([, { state }]) => state !== 'running');
    if (deleted.length === 0) return;
    const followed = new Set(
      this.run.followedPaths().map((path) => {
        const names = kubernetesNamesOf(path);
        return names ? keyOf(names) : basename(path).replace(/[^_]*$/, '');
      }),
    );
    for (const [key, pod] of deleted) {
      if (pod.state === 'deleted') pod.state = 'deleted before the last sweep';
      else if (!followed.has(key) && !followed.has(pod.linkPrefix)) this.pods.delete(key);
    }
  }
}
