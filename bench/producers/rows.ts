import { allPeers, type ClientName, clients, nodePeers } from '../clients/clients';
import type { Job, Settings } from '../clients/protocol';
import type { DataName } from './data';

export interface Workload {
  data: DataName;
  job?: Omit<Job, 'brokers' | 'topic' | 'data' | 'caFile'>;
  /** The default is the sink, in plaintext. */
  receiver?: 'tls' | 'kafka';
  /** The default is 12. */
  partitions?: number;
  /** The default is 1. */
  topics?: number;
  /** The sink stands behind a proxy that adds this. */
  roundTripMs?: number;
  /** Each run is a new process that sends one record. */
  coldStart?: boolean;
}

export interface Entrant {
  id: string;
  title: string;
  client: ClientName;
  workload: Workload;
  /** These override what the sweep chose. */
  settings?: Settings;
}

export interface Row {
  title: string;
  entrants: Entrant[];
  /** The row whose swept settings this one borrows. */
  tunedAs?: string;
}

function beside(peers: ClientName[], workload: Workload): Entrant[] {
  const names: ClientName[] = ['millrace', ...peers];
  return names.map((client) => ({ id: client, title: clients[client].title, client, workload }));
}

function variant(id: string, title: string, workload: Workload, settings?: Settings): Entrant {
  return { id, title, client: 'millrace', workload, settings };
}

const bytes: Workload = { data: 'bytes100' };
const keyed: Workload = { data: 'orders', job: { text: true } };
const base: Workload = { data: 'orders', job: { text: true, header: 'constant' } };
const nativePeers: ClientName[] = ['java', 'franz-go', 'librdkafka'];

const withJob = (workload: Workload, job: Workload['job']): Workload => ({
  ...workload,
  job: { ...workload.job, ...job },
});

/** As `beside`, with a second line for millrace. */
function singlyAndTogether(peers: ClientName[], workload: Workload): Entrant[] {
  const together = variant(
    'many',
    'millrace, by `tryAppendMany`',
    withJob(workload, { call: 'tryAppendMany' }),
  );
  return beside(peers, workload).toSpliced(1, 0, together);
}

const everyday: Workload = { data: 'fewOrders', job: { text: true } };
const count = (number: number): string => number.toLocaleString('en-US');

const everydayWorkloads: [id: string, title: string, Workload][] = [
  ['await-1', '1 caller awaits each send', withJob(everyday, { callers: 1 })],
  ...[16, 256, 4096].map((callers): [string, string, Workload] => [
    `await-${callers}`,
    `${count(callers)} callers`,
    withJob(everyday, { callers }),
  ]),
  ['batch-10', '1 caller awaits batches of 10', withJob(everyday, { callers: 1, awaited: 'batch' })],
  ['transaction', 'A transaction for each record', withJob(everyday, { callers: 1, awaited: 'transaction' })],
  ['http', 'An HTTP handler, 32 connections', withJob(everyday, { http: true })],
  ['paced-200', '200 sends/s', withJob(everyday, { rate: 200 })],
  ['paced-2000', '2,000 sends/s', withJob(everyday, { rate: 2000 })],
  ['start', 'Process start to first acknowledgement', { ...everyday, coldStart: true }],
];

/** Each is measured on the sink, and as `kafka-ID` on real Kafka. */
const everydayRows = everydayWorkloads.flatMap(([id, title, workload]): [string, Row][] => [
  [id, { title, entrants: beside(nodePeers, workload) }],
  [`kafka-${id}`, { title, entrants: beside(nodePeers, { ...workload, receiver: 'kafka' }), tunedAs: id }],
]);

function lingerRow(roundTripMs: number): Row {
  const workload = { ...withJob(everyday, { rate: 20_000, compression: 'zstd' }), roundTripMs };
  const fixed = [0, 5].map((ms) =>
    variant(`${ms}`, `\`lingerMs: ${ms}\``, workload, { 'option.lingerMs': ms }),
  );
  return {
    title: `A round trip of ${roundTripMs} ms`,
    entrants: [variant('default', 'The default', workload), ...fixed],
  };
}

export const rows: Record<string, Row> = {
  ...Object.fromEntries(everydayRows),
  'linger-2': lingerRow(2),
  'linger-30': lingerRow(30),
  keyed: { title: 'Keyed JSON with a trace id', entrants: singlyAndTogether(allPeers, keyed) },
  bytes: { title: '100-byte Buffers, keyless', entrants: singlyAndTogether(allPeers, bytes) },
  lz4: {
    title: 'Log lines of about 140 bytes, lz4',
    entrants: beside(allPeers, { data: 'logLines', job: { compression: 'lz4' } }),
  },
  '1kib': { title: '1 KiB Buffers', entrants: beside(allPeers, { data: 'bytes1024' }) },
  '16kib': { title: '16 KiB Buffers', entrants: beside(nativePeers, { data: 'bytes16384' }) },
  calls: {
    title: 'What each way of sending costs',
    entrants: [
      variant('base', 'The base record, by `tryAppend`', base),
      variant('header-text', 'With a header that varies, as text', keyed),
      variant('header-bytes', 'With a header that varies, as bytes', withJob(keyed, { header: 'bytes' })),
      variant('serializer', 'Through a serializer', withJob(base, { hook: 'serializer' })),
      variant('interceptor', 'Through an `onSend` interceptor', withJob(base, { hook: 'interceptor' })),
      variant('partitioner', 'With a partitioner function', withJob(base, { hook: 'partitioner' })),
      variant('unicode', 'With a few characters beyond ASCII', { ...base, data: 'foreignOrders' }),
      variant('topics', 'To 20 topics in turn', { ...base, topics: 20 }),
      variant('callback', 'With a callback', withJob(base, { call: 'callback' })),
      variant('send-batch', 'By `sendBatch`', withJob(base, { call: 'sendBatch' })),
      variant('send', 'By `producer.send`, with a header that varies', withJob(keyed, { callers: 5000 })),
      variant(
        'kafkajs',
        'By `millrace/kafkajs`, with a header that varies',
        withJob(keyed, { call: 'kafkajs' }),
      ),
    ],
  },
  partitions: {
    title: 'Many partitions, keyed',
    entrants: [12, 1000, 10_000].map((partitions) =>
      variant(`${partitions}`, `${partitions.toLocaleString('en-US')} partitions`, {
        ...base,
        data: 'manyOrders',
        partitions,
      }),
    ),
  },
  latency: {
    title: 'Latency at 10,000 records/s',
    entrants: beside([...nativePeers, 'confluent'], withJob(bytes, { rate: 10_000 })),
  },
  codecs: {
    title: 'Each codec, on the log lines',
    entrants: (['none', 'lz4', 'snappy', 'zstd', 'gzip'] as const).map((compression) =>
      variant(compression, compression, { data: 'logLines', job: { compression } }),
    ),
  },
  tls: { title: 'TLS, 100-byte Buffers', entrants: beside(['java'], { ...bytes, receiver: 'tls' }) },
  transactions: {
    title: 'A transaction every 100 ms, 100-byte Buffers',
    entrants: beside(['java'], withJob(bytes, { transactionMs: 100 })),
  },
  threads: {
    title: '4 threads, 100-byte Buffers',
    entrants: beside(['platformatic'], withJob(bytes, { threads: 4 })),
    tunedAs: 'bytes',
  },
  idle: { title: 'Connected and idle', entrants: beside([], withJob(bytes, { rate: 0 })) },
  'kafka-keyed': {
    title: 'Real Kafka, keyed JSON with a trace id',
    entrants: beside(nativePeers, { ...keyed, receiver: 'kafka' }),
  },
  'kafka-bytes': {
    title: 'Real Kafka, 100-byte Buffers, keyless',
    entrants: beside(nativePeers, { ...bytes, receiver: 'kafka' }),
  },
  'kafka-batches': {
    title: 'Real Kafka, keyed JSON with a trace id, by batchBytes',
    entrants: [512, 16, 128, 1000].map((kib) =>
      variant(`${kib}`, `${kib} KiB`, { ...keyed, receiver: 'kafka' }, { 'option.batchBytes': kib * 1024 }),
    ),
  },
};
