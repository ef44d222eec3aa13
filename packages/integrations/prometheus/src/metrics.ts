import type { BrokerStatus, Stats, TopicStats } from 'millrace';

export type Sample = [labels: Record<string, string>, value: number];

export interface MetricDefinition {
  /** Prometheus names counters, and only counters, `*_total`. */
  name: string;
  help: string;
  labelNames?: string[];
  /** How prom-client combines the workers of `node:cluster`. The default is their sum. */
  aggregator?: 'min' | 'max';
  /** Published only for producers that were registered with `topics: true`. */
  byTopic?: true;
  read(stats: Stats): number | Sample[];
}

const seconds = (ms: number) => ms / 1000;
const brokerLabels = ({ id, host, port }: BrokerStatus) => ({ broker: `${id}`, address: `${host}:${port}` });

/** A metric with samples for each topic in use. */
function forEachTopic(
  { labelNames = [], ...definition }: Omit<MetricDefinition, 'read'>,
  read: (topic: TopicStats) => Sample[],
): MetricDefinition {
  const samplesOf = (topic: TopicStats) =>
    read(topic).map(([labels, value]): Sample => [{ topic: topic.name, ...labels }, value]);
  return {
    ...definition,
    labelNames: ['topic', ...labelNames],
    byTopic: true,
    read: ({ topics = [] }) => topics.flatMap(samplesOf),
  };
}

/** A figure that only a producer with a spool has. */
const ofSpool = (name: string, field: keyof NonNullable<Stats['spool']>, help: string): MetricDefinition => ({
  name: `millrace_spool_${name}`,
  help,
  read: ({ spool }) => (spool ? spool[field] : []),
});

export const definitions: MetricDefinition[] = [
  {
    name: 'millrace_running',
    aggregator: 'min',
    help: '1 while the producer accepts records.',
    read: ({ state }) => Number(state === 'running'),
  },
  { name: 'millrace_threads', help: 'Threads attached to the producer.', read: ({ threads }) => threads },
  {
    name: 'millrace_buffer_capacity_bytes',
    help: 'Size of the shared buffer.',
    read: ({ buffer }) => buffer.capacityBytes,
  },
  {
    name: 'millrace_buffer_used_bytes',
    help: 'Part of the shared buffer that is in use.',
    read: ({ buffer }) => buffer.usedBytes,
  },
  { name: 'millrace_buffer_waiters', help: 'Waiters for room.', read: ({ buffer }) => buffer.waiters },
  {
    name: 'millrace_oldest_record_age_seconds',
    aggregator: 'max',
    help: 'Age of the oldest record that has no outcome yet.',
    read: ({ buffer }) => seconds(buffer.oldestRecordAgeMs),
  },
  {
    name: 'millrace_records_pending',
    help: 'Records that have no outcome yet.',
    read: ({ records }) => records.pending,
  },
  {
    name: 'millrace_records_total',
    help: 'Records by outcome: delivered, failed (not written), unknown (maybe written) or refused (at the call).',
    labelNames: ['outcome'],
    read: ({ records }) =>
      (['delivered', 'failed', 'unknown', 'refused'] as const).map((outcome) => [
        { outcome },
        records[outcome],
      ]),
  },
  {
    name: 'millrace_possible_duplicates_total',
    help: 'Records that were sent again to a broker which had forgotten the producer.',
    read: ({ records }) => records.possibleDuplicates,
  },
  ofSpool('records', 'records', 'Records in the spool that have no outcome yet.'),
  ofSpool('bytes', 'bytes', "Size of the spool's segments."),
  ofSpool('max_bytes', 'maxBytes', "The most that the spool's segments may take."),
  ofSpool('damaged_frames_total', 'damagedFrames', 'Pieces of damage found in the spool.'),
  ofSpool('possible_duplicates_total', 'possibleDuplicates', 'Spooled records that may be stored twice.'),
  { name: 'millrace_batches_total', help: 'Batches delivered.', read: ({ batches }) => batches.delivered },
  {
    name: 'millrace_batch_bytes_total',
    help: 'Bytes in the batches delivered.',
    read: ({ batches }) => batches.bytes,
  },
  { name: 'millrace_retries_total', help: 'Batches sent again.', read: ({ batches }) => batches.retries },
  {
    name: 'millrace_batch_latency_seconds',
    aggregator: 'max',
    help: "Time from a batch's first record to its acknowledgement, over the latest 1,024 batches.",
    labelNames: ['statistic'],
    read: ({ latencyMs }) =>
      (['p50', 'p99', 'max'] as const).map((statistic) => [{ statistic }, seconds(latencyMs[statistic])]),
  },
  {
    name: 'millrace_lock_acquisitions_total',
    help: 'Partition locks taken.',
    read: ({ locks }) => locks.acquisitions,
  },
  {
    name: 'millrace_lock_contended_total',
    help: 'Partition locks that were held by another thread when wanted.',
    read: ({ locks }) => locks.contended,
  },
  {
    name: 'millrace_lock_wait_seconds_total',
    help: 'Time spent waiting for partition locks.',
    read: ({ locks }) => seconds(locks.waitMs),
  },
  {
    name: 'millrace_lock_recovered_total',
    help: 'Partition locks taken back from dead threads.',
    read: ({ locks }) => locks.recovered,
  },
  {
    name: 'millrace_broker_state',
    aggregator: 'max',
    help: "1 for each broker's present state.",
    labelNames: ['broker', 'address', 'state'],
    read: ({ brokers }) => brokers.map((broker) => [{ ...brokerLabels(broker), state: broker.state }, 1]),
  },
  {
    name: 'millrace_broker_requests_in_flight',
    help: 'Requests that a broker has not answered yet.',
    labelNames: ['broker', 'address'],
    read: ({ brokers }) => brokers.map((broker) => [brokerLabels(broker), broker.requestsInFlight]),
  },
  {
    name: 'millrace_last_error_timestamp_seconds',
    aggregator: 'max',
    help: 'When the latest error happened. Absent until there is one.',
    labelNames: ['code'],
    read: ({ lastError }) => (lastError ? [[{ code: lastError.code }, seconds(lastError.atMs)]] : []),
  },
  forEachTopic(
    {
      name: 'millrace_topic_records_total',
      help: "A topic's accepted records by outcome.",
      labelNames: ['outcome'],
    },
    ({ records }) =>
      (['delivered', 'failed', 'unknown'] as const).map((outcome) => [{ outcome }, records[outcome]]),
  ),
  forEachTopic(
    { name: 'millrace_topic_records_pending', help: "A topic's records that have no outcome yet." },
    ({ records }) => [[{}, records.pending]],
  ),
  forEachTopic(
    { name: 'millrace_topic_pending_bytes', help: "Size of a topic's pending records before compression." },
    ({ pendingBytes }) => [[{}, pendingBytes]],
  ),
  forEachTopic(
    {
      name: 'millrace_topic_oldest_record_age_seconds',
      aggregator: 'max',
      help: "Age of a topic's oldest record that has no outcome yet.",
    },
    ({ oldestRecordAgeMs }) => [[{}, seconds(oldestRecordAgeMs)]],
  ),
  forEachTopic(
    {
      name: 'millrace_topic_last_error_timestamp_seconds',
      aggregator: 'max',
      help: "When a topic's latest error happened. Absent until there is one.",
      labelNames: ['code'],
    },
    ({ lastError }) => (lastError ? [[{ code: lastError.code }, seconds(lastError.atMs)]] : []),
  ),
];
