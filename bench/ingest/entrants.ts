import { mkdirSync } from 'node:fs';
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
  return entrant('millrace', [...flags, join(root, 'examples/ingest/server.js')]);
}

/** The same example, as another checkout has it. */
export function exampleOf(checkout: string): Entrant {
  return entrant('the other checkout', [join(checkout, 'examples/ingest/server.js')]);
}

/** The example's heap limits cost speed and save memory, so the peer has them only where they help it. */
export function peer({ idempotent = true, heapLimits = false } = {}): Entrant {
  const name = `@platformatic/kafka${idempotent ? '' : ', not idempotent'}`;
  return entrant(name, [join(root, 'bench/ingest/peer-server.js')], {
    PEER_MODULE: npmPeers().resolve('@platformatic/kafka'),
    PEER_IDEMPOTENT: String(idempotent),
    PEER_HEAP_LIMITS: heapLimits ? 'true' : '',
  });
}
