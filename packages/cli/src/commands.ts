import type { Command } from './command';

interface Entry {
  summary: string;
  load(): Promise<{ command: Command }>;
}

export const commands: Record<string, Entry> = {
  produce: { summary: 'Send the lines of files to a topic', load: () => import('./produce') },
  agent: { summary: 'Follow several inputs into several topics', load: () => import('./agent') },
  perf: { summary: 'Load a cluster, and report rate and latency', load: () => import('./perf') },
  contention: { summary: 'Compare ways for threads to share a buffer', load: () => import('./contention') },
  doctor: { summary: 'Find which step of connecting fails, and why', load: () => import('./doctor') },
  spool: { summary: "Show or deliver what a producer's spool holds", load: () => import('./spool') },
  broker: { summary: 'Run the embedded broker, on loopback', load: () => import('./broker') },
};
