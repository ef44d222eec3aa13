import type { Job, Settings } from '../clients/protocol';
import type { Entrant } from './rows';

export interface SearchSpace {
  start: Settings;
  changes: Settings[];
}

const MIB = 2 ** 20;
/** The largest batch that a broker takes by default, less a margin. */
const LARGEST_BATCH = 1_000_000;

const each = (name: string, ...values: Settings[string][]): Settings[] =>
  values.map((value) => ({ [name]: value }));

const arrays: SearchSpace = {
  start: { arrayLength: 1000, lanes: 1 },
  changes: [...each('arrayLength', 300, 4000), ...each('lanes', 2)],
};
const TAKE_ARRAYS: Job['call'][] = ['sendBatch', 'kafkajs'];
const awaitedArrays: SearchSpace = {
  start: { arrayLength: 1000, lanes: 32 },
  changes: each('lanes', 4, 12, 64),
};
const librdkafkaStart = {
  'batch.size': LARGEST_BATCH,
  'linger.ms': 5,
  'queue.buffering.max.messages': 100_000,
};
const librdkafkaChanges = [
  ...each('batch.size', 131_072),
  ...each('linger.ms', 1, 25),
  ...each('queue.buffering.max.messages', 20_000, 500_000),
];

function forThroughput({ client, workload }: Entrant): SearchSpace {
  switch (client) {
    case 'millrace':
      return TAKE_ARRAYS.includes(workload.job?.call) ? awaitedArrays : { start: {}, changes: [] };
    case 'java':
      return {
        start: { 'batch.size': 262_144, 'linger.ms': 5, 'buffer.memory': 64 * MIB, 'max.request.size': MIB },
        changes: [
          ...each('batch.size', 65_536, LARGEST_BATCH),
          ...each('max.request.size', 8 * MIB),
          ...each('linger.ms', 1, 25),
          ...each('buffer.memory', 16 * MIB),
        ],
      };
    case 'franz-go':
      return {
        start: { batchBytes: LARGEST_BATCH, lingerMs: 5, bufferedRecords: 50_000, gcPercent: 400 },
        changes: [
          ...each('batchBytes', 262_144, 65_536),
          ...each('lingerMs', 0, 25),
          ...each('bufferedRecords', 10_000, 250_000),
          ...each('gcPercent', 1600),
        ],
      };
    case 'librdkafka':
      return {
        start: { ...librdkafkaStart, style: 'single', 'delivery.report.only.error': false },
        changes: [
          ...(workload.job?.text ? [] : each('style', 'arrays')),
          ...each('delivery.report.only.error', true),
          ...librdkafkaChanges,
        ],
      };
    case 'confluent':
      return {
        start: { ...librdkafkaStart, style: 'failures' },
        changes: [
          { style: 'promises', arrayLength: 1000, lanes: 8 },
          { style: 'reports' },
          ...librdkafkaChanges,
        ],
      };
    default:
      return arrays;
  }
}

/** KafkaJS and @platformatic/kafka make a request of each call, and have no setting that changes it. */
function forAwaitedCalls({ client, workload: { job } }: Entrant): SearchSpace {
  if (client !== 'confluent') return { start: {}, changes: [] };
  const lingers = each('linger.ms', 1, 5);
  // Only the API that follows KafkaJS has a promise for an array or a transaction.
  if (job?.awaited) return { start: { 'linger.ms': 0, style: 'promises' }, changes: lingers };
  return { start: { 'linger.ms': 0, style: 'reports' }, changes: [{ style: 'promises' }, ...lingers] };
}

function forLatency(entrant: Entrant): SearchSpace {
  switch (entrant.client) {
    case 'java':
      return { start: { 'linger.ms': 0, 'batch.size': 16_384 }, changes: [] };
    case 'franz-go':
      return { start: { ...forThroughput(entrant).start, lingerMs: 0 }, changes: [] };
    case 'librdkafka':
      return { start: { 'linger.ms': 0 }, changes: [] };
    case 'confluent':
      return forAwaitedCalls(entrant);
    default:
      return { start: {}, changes: [] };
  }
}

/** Queues are counted in records, so with large records they must be shorter to hold as many bytes. */
function forLargeRecords(entrant: Entrant): SearchSpace {
  const { start, changes } = forThroughput(entrant);
  const queue = ['bufferedRecords', 'queue.buffering.max.messages'].find((name) => name in start);
  if (!queue) return { start, changes };
  return {
    start: { ...start, [queue]: 4000 },
    changes: [...changes.filter((change) => !(queue in change)), ...each(queue, 1000, 16_000)],
  };
}

export function searchSpace(entrant: Entrant): SearchSpace {
  const { data, job } = entrant.workload;
  if (entrant.workload.coldStart) return { start: {}, changes: [] };
  if (data === 'bytes16384') return forLargeRecords(entrant);
  if (job?.rate !== undefined) return forLatency(entrant);
  return job?.callers || job?.http ? forAwaitedCalls(entrant) : forThroughput(entrant);
}
