import { type ClientName, nodePeers } from '../clients/clients';
import { figure, table } from '../lib/format';
import { publish } from '../lib/publish';
import type { Results } from './report';
import { rows } from './rows';

const ROWS = ['bytes', 'keyed', 'lz4', 'large', 'kafka-bytes', 'kafka-keyed'];
const COLUMNS: Record<string, ClientName[]> = {
  millrace: ['millrace'],
  Java: ['java'],
  'franz-go': ['franz-go'],
  librdkafka: ['librdkafka'],
  'Best other Node client': nodePeers,
};

/** Each workload's rates, with the highest in bold, whoever has it. */
export function headlineTable(results: Results): string {
  const lines = ROWS.filter((row) => results[row]).map((row) => {
    const rateOf = (client: string): number =>
      results[row].entrants[client]?.figures.recordsPerSecond?.median ?? 0;
    const rates = Object.values(COLUMNS).map((names) => Math.max(...names.map(rateOf)));
    const cell = (rate: number): string =>
      rate === Math.max(...rates) ? `**${figure(rate)}**` : figure(rate);
    return [rows[row].title, ...rates.map((rate) => (rate > 0 ? cell(rate) : ''))];
  });
  return table(['Acknowledged records/s', ...Object.keys(COLUMNS)], lines);
}

export function publishHeadline(results: Results): void {
  if (!results.bytes) return;
  const paragraphs = [
    headlineTable(results),
    `![${rows.bytes.title}](docs/performance/bytes.svg)`,
    `${results.bytes.conditions}\nAcks all and idempotent. The receiver only counts, unless the row says real Kafka.\n` +
      '[Performance](docs/performance.md) has the method, every other row, and each target with its verdict.',
  ];
  publish('README.md', 'headline', paragraphs.join('\n\n'));
}
