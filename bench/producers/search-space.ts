import type { Settings } from '../clients/protocol';
import type { Entrant } from './rows';

const MIB = 2 ** 20;
/** The largest batch that a broker takes by default, less a margin. */
const LARGEST_BATCH = 1_000_000;

const each = (name: string, ...values: Settings[string][]): Settings[] =>
  values.map((value) => ({ [name]: value }));

/** Some queues are counted in records, so with large records a short one is shorter still. */
const shortQueue = ({ workload }: Entrant): number => (workload.data === 'bytes16384' ? 500 : 10_000);

function forThroughput(entrant: Entrant): Settings[] {
  const queue = shortQueue(entrant);
  switch (entrant.client) {
    case 'millrace':
      return [{}];
    case 'java':
      return [
        {},
        { 'batch.size': 262_144, 'buffer.memory': 16 * MIB },
        { 'batch.size': 262_144, 'linger.ms': 1, 'buffer.memory': 64 * MIB, 'max.request.size': 8 * MIB },
        { 'batch.size': LARGEST_BATCH, 'buffer.memory': 64 * MIB },
      ];
    case 'franz-go':
      return [
        {},
        { gcPercent: 800, lingerMs: 5 },
        { gcPercent: 800, lingerMs: 5, stickyBytes: LARGEST_BATCH },
        { gcPercent: 1600, lingerMs: 1, bufferedRecords: queue, stickyBytes: LARGEST_BATCH },
        // A pool hands records from one core to the other, which costs small records a quarter of their rate.
        { gcPercent: 800, lingerMs: 1, bufferedRecords: queue, stickyBytes: LARGEST_BATCH, pool: true },
      ];
    case 'librdkafka':
      return [
        {},
        { 'linger.ms': 1, 'queue.buffering.max.messages': queue },
        { 'linger.ms': 1, 'batch.size': 131_072, 'queue.buffering.max.messages': 8 * queue },
        { 'delivery.report.only.error': true, 'queue.buffering.max.messages': 500_000 },
        ...(entrant.workload.job?.text ? [] : [{ style: 'arrays' }]),
      ];
    case 'confluent':
      return [
        { style: 'failures' },
        { style: 'failures', 'linger.ms': 1, 'queue.buffering.max.messages': queue },
        { style: 'promises', arrayLength: 1000, lanes: 8 },
      ];
    default:
      return [1000, 4000].flatMap((arrayLength) => [1, 2].map((lanes) => ({ arrayLength, lanes })));
  }
}

/** KafkaJS and @platformatic/kafka make a request of each call, and have no setting that changes it. */
function forAwaitedCalls({ client, workload: { job } }: Entrant): Settings[] {
  if (client !== 'confluent') return [{}];
  // Only the API that follows KafkaJS has a promise for an array or a transaction.
  const styles = job?.awaited ? ['promises'] : ['reports', 'promises'];
  return styles.flatMap((style) => each('linger.ms', 0, 1, 5).map((linger) => ({ style, ...linger })));
}

const NO_LINGER: Partial<Record<Entrant['client'], Settings>> = {
  java: { 'linger.ms': 0 },
  'franz-go': { lingerMs: 0, gcPercent: 800 },
  librdkafka: { 'linger.ms': 0 },
  confluent: { 'linger.ms': 0, style: 'reports' },
};

/** The settings that a sweep tries. The first is the client's default, or has no linger where a caller waits. */
export function candidatesFor(entrant: Entrant): Settings[] {
  const { job, coldStart } = entrant.workload;
  if (coldStart || job?.rate !== undefined) return [NO_LINGER[entrant.client] ?? {}];
  return job?.callers || job?.http ? forAwaitedCalls(entrant) : forThroughput(entrant);
}
