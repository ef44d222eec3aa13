import { existsSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority } from '../../test/support/certificates';
import { startKafka } from '../../test/support/kafka/index.js';
import { root } from '../lib/paths';
import { execute } from '../lib/peers';
import { type Receiver, startSink } from '../lib/sink';
import { sum } from '../lib/statistics';
import type { Workload } from './rows';

export const MEMORY_DIRECTORY = '/dev/shm';
/** A few seconds of records. */
const LOG_BYTES = 6 * 2 ** 30;

/** On a disk, one client's writes would be flushed during the next one's run. */
function logsDirectory(): string | undefined {
  const room = existsSync(MEMORY_DIRECTORY) && statfsSync(MEMORY_DIRECTORY);
  if (room && room.bavail * room.bsize >= LOG_BYTES) return MEMORY_DIRECTORY;
  console.error(`${MEMORY_DIRECTORY} has too little room, so Kafka's logs go to disk, which adds noise.`);
  return undefined;
}

/** A run writes hundreds of megabytes, so they are dropped soon after. */
const SHORT_RETENTION = {
  'log.retention.ms': 1000,
  'log.retention.check.interval.ms': 500,
  'log.initial.task.delay.ms': 0,
  // Leaves time for the flush that follows a segment's roll.
  'log.segment.delete.delay.ms': 500,
};

/** One broker in plaintext, or a cluster as in production: three brokers, three replicas and TLS. */
export async function startRealKafka({ cluster = false } = {}): Promise<Receiver> {
  const authority = cluster ? createAuthority() : undefined;
  const keyStore = authority && {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': authority.issue('broker').pemFile,
  };
  const kafka = await startKafka({
    benchmark: true,
    parentDirectory: logsDirectory(),
    ...(cluster && { nodes: 3, listeners: { SSL: 'SSL' } }),
    properties: { ...SHORT_RETENTION, ...keyStore },
  });
  return {
    address: cluster ? kafka.description.listeners.SSL : kafka.brokers,
    caFile: authority?.caFile,
    createTopic: (partitions) => kafka.createTopic({ partitions }),
    async received(topic) {
      const offsets: number[] = await kafka.endOffsets(topic);
      return { records: sum(offsets) };
    },
    async stop() {
      await kafka.stop();
      authority?.remove();
    },
  };
}

/** Many small requests, so that the first client does not meet a broker that is still compiling. */
const WARM_UP_LOAD = '--seconds 10 --record-size 20 -X batch.size=8192 -X max.request.size=32768'.split(' ');

async function startWarmKafka(cluster: boolean): Promise<Receiver> {
  const receiver = await startRealKafka({ cluster });
  const { address, caFile } = receiver;
  const security = caFile ? ['-X', 'security.protocol=SSL', '-X', `ssl.ca.location=${caFile}`] : [];
  try {
    const to = ['-b', address, '-t', await receiver.createTopic(12), ...security];
    execute(process.execPath, [join(root, 'dist/cli.js'), 'perf', ...to, ...WARM_UP_LOAD]);
  } catch (error) {
    await receiver.stop();
    throw error;
  }
  return receiver;
}

let running: { kind: Workload['receiver']; kafka: Promise<Receiver> } | undefined;

/**
 * Each client gets a sink of its own, so that the connections are its own. All share one warm Kafka,
 * which is stopped before any other receiver starts, since even an idle broker takes processor time.
 */
export async function receiverFor({ receiver: kind, roundTripMs }: Workload): Promise<Receiver> {
  if (running?.kind !== kind) await stopKafka();
  if (kind !== 'kafka' && kind !== 'cluster') return startSink({ tls: kind === 'tls', roundTripMs });
  running ??= { kind, kafka: startWarmKafka(kind === 'cluster') };
  return { ...(await running.kafka), stop: async () => {} };
}

export async function stopKafka(): Promise<void> {
  // A failure to start has been reported by each entrant that needed it.
  await (await running?.kafka.catch(() => undefined))?.stop();
  running = undefined;
}
