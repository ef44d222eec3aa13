import { allPeers, type ClientName, clients, nodePeers } from '../clients/clients';
import type { Target } from '../lib/verdict';
import type { Sample } from './contestant';
import type { RowResult } from './measure';

type Metric = keyof Sample;
type Check = (row: RowResult) => Target;

/** Two runs of the same thing differ by this much on a quiet machine. */
const SAME = 0.05;

const median = (row: RowResult, entrant: string, metric: Metric): number =>
  row.entrants[entrant]?.figures[metric]?.median ?? Number.NaN;

const ratio = (row: RowResult, metric: Metric, entrant: string, other: string): number =>
  median(row, entrant, metric) / median(row, other, metric);

/** Not a number unless every one of the peers was measured: the missing one might have been the fastest. */
function faster(atLeast: number, peers: ClientName[], group?: string): Check {
  return (row) => {
    const rates = peers.map((peer) => median(row, peer, 'recordsPerSecond'));
    const best = Math.max(...rates);
    const fastest = peers[rates.indexOf(best)];
    const rival = group
      ? `${group}${fastest ? ` (${clients[fastest].title})` : ''}`
      : clients[peers[0]].title;
    return {
      name: `Rate against ${rival}`,
      measured: median(row, 'millrace', 'recordsPerSecond') / best,
      atLeast,
    };
  };
}

const fasterThanNode = (atLeast: number): Check => faster(atLeast, nodePeers, 'the best Node client');
const fastestOfAll = faster(1, allPeers, 'the fastest of all');

function compare(name: string, metric: Metric, [entrant, other]: string[], bound: Partial<Target>): Check {
  return (row) => ({ name, measured: ratio(row, metric, entrant, other), ...bound });
}

function own(name: string, metric: Metric, entrant: string, bound: Partial<Target>): Check {
  return (row) => ({ name, measured: median(row, entrant, metric), ...bound });
}

const likeCompression: Check = (row) => {
  const rate = (peer: string): number => median(row, peer, 'recordsPerSecond') || 0;
  const fastest = allPeers.reduce((best, peer) => (rate(peer) > rate(best) ? peer : best));
  const measured = ratio(row, 'compressionRatio', 'millrace', fastest);
  return { name: 'Compression ratio against that client', measured, atLeast: 1 - SAME };
};

const onRealKafka = [
  faster(1, ['java']),
  compare('CPU per record against Java', 'cpuNsPerRecord', ['millrace', 'java'], { atMost: 1 }),
];

const checks: Record<string, Check[]> = {
  bytes: [
    faster(2.5, ['librdkafka']),
    fasterThanNode(8),
    faster(1.25, ['java']),
    faster(1.25, ['franz-go']),
    compare(
      'Rate against @platformatic/kafka with arrays of 1,000',
      'recordsPerSecond',
      ['millrace', 'platformatic-1000'],
      { atLeast: 4 },
    ),
  ],
  keyed: [faster(3, ['librdkafka']), fasterThanNode(8), faster(1, ['java']), faster(1, ['franz-go'])],
  lz4: [fastestOfAll, likeCompression],
  large: [fastestOfAll],
  promises: [fasterThanNode(10)],
  latency: [
    compare("Median against Confluent's client", 'latencyP50Ms', ['millrace', 'confluent'], { atMost: 1 }),
    compare("99th percentile against Confluent's", 'latencyP99Ms', ['millrace', 'confluent'], { atMost: 1 }),
  ],
  tls: [faster(1, ['java'])],
  transactions: [faster(1, ['java'])],
  threads: [
    compare(
      'Memory against four @platformatic/kafka producers',
      'peakMegabytes',
      ['millrace', 'platformatic'],
      {
        atMost: 0.5,
      },
    ),
    own('Connections to the broker', 'connections', 'millrace', { atMost: 1, unit: '' }),
  ],
  partitions: [
    compare('Rate with 1,000 partitions against 12', 'recordsPerSecond', ['1000', '12'], { atLeast: 0.5 }),
    own('10,000 partitions flow in the default buffer', 'recordsPerSecond', '10000', {
      atLeast: 1,
      unit: ' records/s',
    }),
  ],
  long: [
    compare('Peak memory against the short run', 'peakMegabytes', ['long', 'short'], { atMost: 1 + SAME }),
    compare('Rate against the short run', 'recordsPerSecond', ['long', 'short'], { atLeast: 1 - SAME }),
  ],
  idle: [own('Share of a core', 'cpuPercent', 'millrace', { atMost: 0.5, unit: '%' })],
  'kafka-bytes': onRealKafka,
  'kafka-keyed': onRealKafka,
};

export function targetsOf(row: string, result: RowResult): Target[] {
  return (checks[row] ?? []).map((check) => check(result));
}
