import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root, scratchDirectory } from '../lib/paths';
import { npmPeers } from '../lib/peers';
import { type Service, startService } from './service';

export const THREADS = 2;
export const PARTITIONS = 12;

export interface Entrant {
  name: string;
  start(brokers: string, topic: string): Promise<Service>;
}

function entrant(name: string, args: string[], env: Record<string, string> = {}): Entrant {
  return {
    name,
    start: (brokers, topic) =>
      startService(args, { ...env, BROKERS: brokers, TOPIC: topic, THREADS: String(THREADS) }),
  };
}

export function example(profile: boolean): Entrant {
  const profiles = join(scratchDirectory, 'profiles');
  if (profile) mkdirSync(profiles, { recursive: true });
  const flags = profile ? ['--cpu-prof', `--cpu-prof-dir=${profiles}`] : [];
  return entrant('millrace', [...flags, join(root, 'examples/ingest/server.ts')]);
}

/** The same example, as another checkout has it. */
export function exampleOf(checkout: string): Entrant {
  const servers = ['ts', 'js'].map((extension) => join(checkout, `examples/ingest/server.${extension}`));
  return entrant('the other checkout', servers.filter(existsSync));
}

export function peer(): Entrant {
  const env = { PEER_MODULE: npmPeers().resolve('@platformatic/kafka') };
  return entrant('Platformatic', [join(root, 'bench/ingest/peer-server.js')], env);
}
