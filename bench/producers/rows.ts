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
  /** Each run is a new process that sends this many records, however long that takes. */
  records?: number;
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

function batchSizes(workload: Workload): Entrant[] {
  return [16, 128, 512, 1000].map((kib) =>
    variant(
      `${kib}`,
      `millrace, ${kib} KiB`,
      { ...workload, receiver: 'kafka' },
      { 'option.batchBytes': kib * 1024 },
    ),
  );
}

const bytes: Workload = { data: 'bytes100' };
const keyed: Workload = { data: 'orders', job: { text: true } };
const nativePeers: ClientName[] = ['java', 'franz-go', 'librdkafka'];

export const rows: Record<string, Row> = {
  bytes: {
    title: '100-byte Buffers, keyless',
    entrants: [
      ...beside(allPeers, bytes),
      {
        id: 'platformatic-1000',
        title: `${clients.platformatic.title}, arrays of 1,000`,
        client: 'platformatic',
        workload: bytes,
        settings: { arrayLength: 1000 },
      },
    ],
  },
  keyed: { title: '16-character key, 200-byte JSON string, one header', entrants: beside(allPeers, keyed) },
  lz4: {
    title: 'Log lines of about 140 bytes, lz4',
    entrants: beside(allPeers, { data: 'logLines', job: { compression: 'lz4' } }),
  },
  large: { title: '1 KiB Buffers', entrants: beside(allPeers, { data: 'bytes1024' }) },
  promises: {
    title: 'One promise per record, 100 bytes',
    entrants: beside(nodePeers, { ...bytes, job: { promises: true } }),
  },
  latency: {
    title: 'Latency at 10,000 records/s, linger 0',
    entrants: beside([...nativePeers, 'confluent'], { ...bytes, job: { rate: 10_000 } }),
  },
  tls: {
    title: 'TLS, 100-byte Buffers',
    entrants: beside(['java'], { ...bytes, receiver: 'tls' }),
  },
  transactions: {
    title: 'A transaction every 100 ms, 100-byte Buffers',
    entrants: beside(['java'], { ...bytes, job: { transactionMs: 100 } }),
  },
  threads: {
    title: '4 threads, 100-byte Buffers',
    entrants: beside(['platformatic'], { ...bytes, job: { threads: 4 } }),
    tunedAs: 'bytes',
  },
  codecs: {
    title: 'Each codec, on the log lines',
    entrants: (['none', 'lz4', 'snappy', 'zstd', 'gzip'] as const).map((compression) =>
      variant(compression, `millrace, ${compression}`, { data: 'logLines', job: { compression } }),
    ),
  },
  partitions: {
    title: 'Many partitions, keyed',
    entrants: [12, 1000, 10_000].map((partitions) =>
      variant(`${partitions}`, `millrace, ${partitions.toLocaleString('en-US')} partitions`, {
        ...keyed,
        data: 'manyOrders',
        partitions,
      }),
    ),
  },
  long: {
    title: 'Ten times the records',
    entrants: [
      variant('short', 'millrace, 3 million records', { ...bytes, records: 3e6 }),
      variant('long', 'millrace, 30 million records', { ...bytes, records: 30e6 }),
    ],
  },
  idle: { title: 'Connected and idle', entrants: beside([], { ...bytes, job: { rate: 0 } }) },
  'kafka-bytes': {
    title: 'Real Kafka, 100-byte Buffers, keyless',
    entrants: beside(nativePeers, { ...bytes, receiver: 'kafka' }),
  },
  'kafka-keyed': {
    title: 'Real Kafka, key, JSON string and header',
    entrants: beside(nativePeers, { ...keyed, receiver: 'kafka' }),
  },
  'batches-bytes': { title: 'Real Kafka, keyless, by batchBytes', entrants: batchSizes(bytes) },
  'batches-keyed': { title: 'Real Kafka, keyed, by batchBytes', entrants: batchSizes(keyed) },
};
