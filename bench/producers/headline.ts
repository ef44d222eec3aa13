// The README's table is made from the manual's, so that the two never disagree.
import { table } from '../lib/format';
import { PAGE, publish, readSection } from '../lib/publish';
import { rows } from './rows';

/** The tables that compare clients, and what their titles need after them when they stand elsewhere. */
const SECTIONS = { everyday: '', 'flat-out': '', 'everyday-kafka': ' on Kafka', 'flat-out-kafka': '' };

const SHOWN = [
  ...['await-1', 'await-256', 'start', 'keyed', 'lz4', '16kib'].map((row) => rows[row].title),
  'Production cluster: records per CPU second',
];

const cellsOf = (line: string): string[] =>
  line
    .split('|')
    .slice(1, -1)
    .map((cell) => cell.trim());

function linesOf(markdown: string, suffix: string): string[][] {
  const [header, , ...lines] = markdown
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .map(cellsOf);
  return lines.map((cells) => {
    const best = cells.findIndex((cell) => /^\*[^*]/.test(cell));
    const theirs = `${cells[best].replaceAll('*', '')} (${header[best]})`;
    return [cells[0] + suffix, cells[1], theirs, cells[cells.length - 1]];
  });
}

/** The chosen lines, and then every other line on which millrace is behind. */
export function headlineOf(read: (section: string) => string): string {
  const lines = Object.entries(SECTIONS).flatMap(([name, suffix]) => linesOf(read(name), suffix));
  const shown = SHOWN.flatMap((title) => lines.filter(([other]) => other === title));
  const losses = lines
    .filter((line) => !shown.includes(line) && Number.parseFloat(line[3]) < 1)
    .map(([title, , , lead]) => `${title} (${Number.parseFloat(lead)})`);
  const leads = table(['Job', 'millrace', 'Best other client', 'Lead (range)'], shown);
  return losses.length > 0 ? `${leads}\n\nmillrace is also behind at: ${losses.join('; ')}.` : leads;
}

export function publishHeadline(): void {
  publish(
    'README.md',
    'headline',
    headlineOf((name) => readSection(PAGE, name)),
  );
}
