import { type ClientName, clients, nativePeers, nodePeers } from '../clients/clients';
import type { Job, Settings } from '../clients/protocol';
import type { Data } from './data';

export interface Workload {
  data: Data;
  job?: Omit<Job, 'brokers' | 'topic' | 'data' | 'caFile'>;
  /** The default is the sink, in plaintext. A cluster is three brokers of Kafka, with three replicas and TLS. */
  receiver?: 'tls' | 'kafka' | 'cluster';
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
const large: Workload = { data: 'bytes16384' };
const logs = (compression: Job['compression']): Workload => ({ data: 'logLines', job: { compression } });

const withJob = (workload: Workload, job: Workload['job']): Workload => ({
  ...workload,
  job: { ...workload.job, ...job },
});

const everyday: Workload = { data: 'fewOrders', job: { text: true } };
const count = (number: number): string => number.toLocaleString('en-US');

const everydayWorkloads: [id: string, title: string, Workload][] = [
  ['await-1', '1 caller awaits each send', withJob(everyday, { callers: 1 })],
  ...[16, 256, 4096].map((callers): [string, string, Workload] => [
    `await-${callers}`,
    `${count(callers)} callers`,
    withJob(everyday, { callers }),
  ]),
  ['batch-10', 'Awaited batches of 10', withJob(everyday, { callers: 1, awaited: 'batch' })],
  ['transaction', 'One-record transactions', withJob(everyday, { callers: 1, awaited: 'transaction' })],
  ['http', 'HTTP handler', withJob(everyday, { http: true })],
  ['paced-200', '200 sends/s', withJob(everyday, { rate: 200 })],
  ['paced-2000', '2,000 sends/s', withJob(everyday, { rate: 2000 })],
  ['start', 'Start to first acknowledgement', { ...everyday, coldStart: true }],
];

/** Each is measured on the sink, and as `kafka-ID` on real Kafka. */
const everydayRows = everydayWorkloads.flatMap(([id, title, workload]): [string, Row][] => [
  [id, { title, entrants: beside(nodePeers, workload) }],
  [`kafka-${id}`, { title, entrants: beside(nodePeers, { ...workload, receiver: 'kafka' }), tunedAs: id }],
]);

function lingerRow(roundTripMs: number): Row {
  const workload = { ...withJob(everyday, { rate: 20_000, compression: 'zstd' }), roundTripMs };
  const fixed = [0, 5].map((ms) => variant(`${ms}`, `${ms}`, workload, { 'option.lingerMs': ms }));
  return {
    title: `A round trip of ${roundTripMs} ms`,
    entrants: [variant('default', 'default', workload), ...fixed],
  };
}

export const rows: Record<string, Row> = {
  ...Object.fromEntries(everydayRows),
  'linger-2': lingerRow(2),
  'linger-30': lingerRow(30),
  idle: { title: 'Connected and idle', entrants: beside([], withJob(bytes, { rate: 0 })) },
  keyed: { title: 'Keyed JSON, flat out', entrants: beside(nativePeers, keyed) },
  bytes: { title: '100 bytes, keyless', entrants: beside(nativePeers, bytes) },
  lz4: { title: 'Log lines, lz4', entrants: beside(nativePeers, logs('lz4')) },
  zstd: { title: 'Log lines, zstd', entrants: beside(nativePeers, logs('zstd')) },
  '1kib': { title: '1 KiB', entrants: beside(nativePeers, { data: 'bytes1024' }) },
  '16kib': { title: '16 KiB, copied', entrants: beside(nativePeers, withJob(large, { copy: true })) },
  '16kib-lent': { title: '16 KiB, lent to the peer', entrants: beside(['franz-go', 'librdkafka'], large) },
  latency: {
    title: '10,000 records/s: latency',
    entrants: beside(nativePeers, withJob(bytes, { rate: 10_000 })),
  },
  'kafka-keyed': {
    title: 'Keyed JSON, one broker',
    entrants: beside(nativePeers, { ...keyed, receiver: 'kafka' }),
    tunedAs: 'keyed',
  },
  production: {
    title: 'Three brokers, three replicas, TLS, zstd, and keyed JSON of 1 KiB',
    entrants: beside(nativePeers, {
      data: 'largeOrders',
      job: { text: true, compression: 'zstd' },
      receiver: 'cluster',
    }),
    tunedAs: 'zstd',
  },
  calls: {
    title: 'What each way of sending costs',
    entrants: [
      variant('base', '`tryAppend`', base),
      variant('many', '`tryAppendMany`', withJob(base, { call: 'tryAppendMany' })),
      variant('header-text', 'A header that varies', keyed),
      variant('serializer', 'A serializer', withJob(base, { hook: 'serializer' })),
      variant('interceptor', 'An interceptor', withJob(base, { hook: 'interceptor' })),
      variant('partitioner', 'A partitioner', withJob(base, { hook: 'partitioner' })),
      variant('unicode', 'Text beyond ASCII', { ...base, data: 'foreignOrders' }),
      variant('topics', '20 topics in turn', { ...base, topics: 20 }),
      variant('callback', 'A callback', withJob(base, { call: 'callback' })),
      variant('send-batch', '`sendBatch`', withJob(base, { call: 'sendBatch' }), {
        arrayLength: 1000,
        lanes: 32,
      }),
      variant('send', '`producer.send`, header varies', withJob(keyed, { callers: 5000 })),
      variant('kafkajs', '`millrace/kafkajs`, header varies', withJob(keyed, { call: 'kafkajs' }), {
        arrayLength: 1000,
        lanes: 12,
      }),
    ],
  },
  partitions: {
    title: 'Many partitions, keyed',
    entrants: [12, 1000, 10_000].map((partitions) =>
      variant(`${partitions}`, `${count(partitions)} partitions`, {
        ...base,
        data: 'manyOrders',
        partitions,
      }),
    ),
  },
  codecs: {
    title: 'Each codec, on the log lines',
    entrants: (['none', 'lz4', 'snappy', 'zstd', 'gzip'] as const).map((codec) =>
      variant(codec, codec, logs(codec)),
    ),
  },
  sender: {
    title: "The sender's own cost, with default and with small batches",
    entrants: Object.entries({
      plain: logs(undefined),
      TLS: { ...logs(undefined), receiver: 'tls' as const },
      zstd: logs('zstd'),
    }).flatMap(([id, workload]) => [
      variant(id, id, workload),
      variant(`${id}-small`, `${id}, 16 KiB batches`, workload, { 'option.batchBytes': 16_384 }),
    ]),
  },
  'node-keyed': { title: 'Keyed JSON in arrays, beside Node clients', entrants: beside(nodePeers, keyed) },
  tls: {
    title: 'TLS, 100 bytes',
    entrants: beside(nativePeers, { ...bytes, receiver: 'tls' }),
    tunedAs: 'bytes',
  },
  transactions: {
    title: 'A transaction every 100 ms, 100 bytes',
    entrants: beside(['java'], withJob(bytes, { transactionMs: 100 })),
    tunedAs: 'bytes',
  },
  threads: {
    title: '4 threads, 100 bytes',
    entrants: beside(['platformatic'], withJob(bytes, { threads: 4 })),
  },
};
