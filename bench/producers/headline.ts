import { type ClientName, nodePeers } from '../clients/clients';
import { figure, table } from '../lib/format';
import { publish, readSection } from '../lib/publish';
import type { Result } from './measure';
import { summaryOf } from './report';
import { rows } from './rows';

const ROWS = ['await-1', 'keyed', 'kafka-keyed', 'lz4', '1kib'];
const COLUMNS: Record<string, ClientName[]> = {
  millrace: ['millrace'],
  Java: ['java'],
  'franz-go': ['franz-go'],
  librdkafka: ['librdkafka'],
  'Best other Node client': nodePeers,
};

/** One workload's rates, with the highest in bold, whoever has it. millrace's is that of its first entrant. */
function rateCells(results: Result[]): string[] {
  function rateOf(client: ClientName): number {
    const result = results.find(({ entrant }) => entrant.client === client);
    return (result && summaryOf(result, 'recordsPerSecond')?.median) ?? 0;
  }
  const rates = Object.values(COLUMNS).map((names) => Math.max(...names.map(rateOf)));
  const cell = (rate: number): string => (rate === Math.max(...rates) ? `**${figure(rate)}**` : figure(rate));
  return rates.map((rate) => (rate > 0 ? cell(rate) : ''));
}

/** The headline table with one row's line put in its place, and the other lines as they were. */
export function updateHeadline(markdown: string, row: string, results: Result[]): string {
  const cellsOf = (line: string): string[] =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim());
  const known = [[rows[row].title, ...rateCells(results)], ...markdown.split('\n').map(cellsOf)];
  const lines = ROWS.map((id) => known.find(([title]) => title === rows[id].title));
  return table(
    ['Acknowledged records/s', ...Object.keys(COLUMNS)],
    lines.filter((line) => line !== undefined),
  );
}

export function publishHeadline(row: string, results: Result[]): void {
  publish('README.md', 'headline', updateHeadline(readSection('README.md', 'headline'), row, results));
}
