import { existsSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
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

export async function startRealKafka(): Promise<Receiver> {
  const kafka = await startKafka({
    benchmark: true,
    parentDirectory: logsDirectory(),
    // A run writes hundreds of megabytes, so they are dropped soon after.
    properties: {
      'log.retention.ms': 1000,
      'log.retention.check.interval.ms': 500,
      'log.initial.task.delay.ms': 0,
      // Leaves time for the flush that follows a segment's roll.
      'log.segment.delete.delay.ms': 500,
    },
  });
  return {
    address: kafka.brokers,
    createTopic: (partitions) => kafka.createTopic({ partitions }),
    async received(topic) {
      const offsets: number[] = await kafka.endOffsets(topic);
      return { records: sum(offsets) };
    },
    stop: () => kafka.stop(),
  };
}

/** Many small requests, so that the first client does not meet a broker that is still compiling. */
const WARM_UP_LOAD = '--seconds 15 --record-size 20 -X batch.size=8192 -X max.request.size=32768'.split(' ');

async function startWarmKafka(): Promise<Receiver> {
  const receiver = await startRealKafka();
  const to = ['-b', receiver.address, '-t', await receiver.createTopic(12)];
  try {
    execute(process.execPath, [join(root, 'dist/cli.js'), 'perf', ...to, ...WARM_UP_LOAD]);
  } catch (error) {
    await receiver.stop();
    throw error;
  }
  return receiver;
}

let kafka: Promise<Receiver> | undefined;

/** Each client gets a sink of its own, so that the connections are its own. All share one warm Kafka. */
export async function receiverFor({ receiver, roundTripMs }: Workload): Promise<Receiver> {
  if (receiver !== 'kafka') return startSink({ tls: receiver === 'tls', roundTripMs });
  kafka ??= startWarmKafka();
  return { ...(await kafka), stop: async () => {} };
}

export async function stopKafka(): Promise<void> {
  // A failure to start has been reported by each entrant that needed it.
  await (await kafka?.catch(() => undefined))?.stop();
  kafka = undefined;
}
