import { startKafka } from '../../test/support/kafka/index.js';
import { type Receiver, startSink } from '../lib/sink';
import { sum } from '../lib/statistics';
import type { Workload } from './rows';

export async function startRealKafka(): Promise<Receiver> {
  const kafka = await startKafka({
    benchmark: true,
    // A run writes hundreds of megabytes. Dropping them soon after keeps the disk out of later runs.
    properties: {
      'log.retention.ms': 1000,
      'log.retention.check.interval.ms': 500,
      'log.initial.task.delay.ms': 0,
      'log.segment.delete.delay.ms': 0,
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

let kafka: Promise<Receiver> | undefined;

/** Each client gets a sink of its own, so that the connections are its own. All share one warm Kafka. */
export async function receiverFor({ receiver }: Workload): Promise<Receiver> {
  if (receiver !== 'kafka') return startSink({ tls: receiver === 'tls' });
  kafka ??= startRealKafka();
  return { ...(await kafka), stop: async () => {} };
}

export async function stopKafka(): Promise<void> {
  // A failure to start has been reported by each entrant that needed it.
  await (await kafka?.catch(() => undefined))?.stop();
  kafka = undefined;
}
