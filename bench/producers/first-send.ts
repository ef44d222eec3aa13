import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { ClientName } from '../clients/clients';
import type { Job, Run } from '../clients/protocol';
import { benchDirectory, root } from '../lib/paths';
import { confluentAddon, npmPeers } from '../lib/peers';

const VALUE = JSON.stringify({ note: 'x'.repeat(179) });
const TIMEOUT_MS = 30_000;

function entryOf(client: ClientName, checkout: string): string {
  if (client === 'millrace') return join(checkout, 'dist/index.js');
  if (client === 'confluent') return confluentAddon().resolve('@confluentinc/kafka-javascript');
  return npmPeers().resolve(client === 'platformatic' ? '@platformatic/kafka' : client);
}

/** Times a new process from its start to its first acknowledgement. */
export async function firstSend(client: ClientName, { brokers, topic, checkout = root }: Job): Promise<Run> {
  const program = join(benchDirectory, 'clients/node/first-send.js');
  const args = ['--no-warnings', program, client, entryOf(client, checkout), brokers, topic, VALUE];
  const startMs = performance.now();
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'], timeout: TIMEOUT_MS });
  const closed = once(child, 'close');
  const [line] = await Promise.race([once(child.stdout, 'data'), closed]);
  const ms = performance.now() - startMs;
  child.kill('SIGKILL');
  await closed;
  if (String(line) !== 'acknowledged\n') throw new Error('The process ended with no acknowledgement.');
  return { acknowledged: 1, seconds: ms / 1000, cpuSeconds: 0, latenciesMs: [ms] };
}
