// Each shipper follows files, remembers its offsets, and sends one JSON record for each line. It waits for all
// replicas, and does not compress.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { benchDirectory, root } from '../lib/paths';
import { execute, goProgram } from '../lib/peers';
import { LABELS, NODE } from './api-server';
import { syslogNgCommand } from './syslog-ng';

export interface Job {
  glob: string;
  brokers: string;
  topic: string;
  /** Which lines of a configuration apply, of those that begin with `#cri`, `#json` or `#access`. */
  kind?: 'cri' | 'json' | 'access';
  /** Where millrace finds the pods' labels. The peers are spared that, and have them as constants. */
  kubeconfig?: string;
  /** A folder for the configuration and the offsets. */
  state: string;
}

export interface Shipper {
  title: string;
  command(job: Job): string[];
}

/** Fills in a configuration file of bench/ for a job, and returns the path of the result. */
function configure(name: string, job: Job): string {
  const template = readFileSync(join(benchDirectory, name), 'utf8').replace(
    /^#([a-z,]+) /gm,
    (tag, kinds: string) => (kinds.split(',').includes(job.kind ?? 'cri') ? '' : tag),
  );
  const path = join(job.state, `${job.topic}-${basename(name)}`);
  // rsyslog finds the names in a path by counting its slashes.
  const podField = job.glob.split('/').indexOf('*') + 1;
  const base = job.glob.slice(0, job.glob.indexOf('/*'));
  const labels = JSON.stringify(LABELS);
  const quotedLabels = labels.replaceAll('"', '\\"');
  const fields = { ...job, labels, quotedLabels, base, podField, containerField: podField + 1 };
  writeFileSync(
    path,
    template.replace(/@(\w+)@/g, (_, field: keyof typeof fields) => `${fields[field]}`),
  );
  return path;
}

export const millraceOf = (checkout: string, title: string): Shipper => ({
  title,
  command: (job) => [
    ...['env', `KUBECONFIG=${job.kubeconfig ?? '/dev/null'}`, `NODE_NAME=${NODE}`],
    ...[process.execPath, join(checkout, 'dist/cli.js'), 'agent', configure('agent/millrace.yaml', job)],
  ],
});

export const millrace = millraceOf(root, 'millrace');

export const rsyslogWith = (configuration: string): Shipper => ({
  title: 'rsyslog',
  command: (job) => ['rsyslogd', '-n', '-i', 'NONE', '-f', configure(configuration, job)],
});

export const collectorWith = (configuration: string): Shipper => ({
  title: 'Collector',
  command: (job) => [
    'env',
    'GOGC=400',
    goProgram('agent/collector'),
    '--config',
    configure(configuration, job),
  ],
});

export const syslogNgWith = (configuration: string): Shipper => ({
  title: 'syslog-ng',
  command: (job) => [
    ...syslogNgCommand(),
    ...['--foreground', '--stderr', '--no-caps', '--cfgfile', configure(configuration, job)],
    ...['persist-file', 'pidfile', 'control'].map((name) => `--${name}=${join(job.state, name)}`),
  ],
});

export const syslogNg = syslogNgWith('agent/syslog-ng.conf');
export const rsyslog = rsyslogWith('agent/rsyslog.conf');
export const collector = collectorWith('agent/collector.yaml');

/** Fails early if a peer is missing, and builds the Collector before anything is timed. */
export function describePeers(peers: Shipper[]): string {
  const versions = peers.map((peer) => {
    if (peer.title === rsyslog.title) return `rsyslog ${/\d[\d.]+/.exec(execute('rsyslogd', ['-v']))}`;
    if (peer.title === syslogNg.title) {
      const [program, ...args] = syslogNgCommand();
      return `syslog-ng ${/\d+\.[\d.]+/.exec(execute(program, [...args, '--version']))}`;
    }
    goProgram('agent/collector');
    const modules = readFileSync(join(benchDirectory, 'agent/collector/go.mod'), 'utf8');
    return `${peer.title} ${/otelcol v(\S+)/.exec(modules)?.[1]}`;
  });
  return versions.length > 0 ? ` Peers: ${versions.join(', ')}.` : '';
}
