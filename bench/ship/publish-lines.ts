import { table } from '../lib/format';
import { describeRuns, PAGE, publish, readSection } from '../lib/publish';

const cellsOf = (line: string) =>
  line
    .split('|')
    .slice(1, -1)
    .map((cell) => cell.trim());

/**
 * Publishes some lines of a table that takes several commands to fill. The other lines stay if they were measured
 * in the same way, on the same commit and machine.
 */
export function publishLines(
  name: string,
  header: string[],
  lines: string[][],
  runs: number,
  peers: string,
): void {
  const method = describeRuns(runs);
  const section = readSection(PAGE, name);
  const earlier = section.includes(method)
    ? section
        .split('\n')
        .filter((line) => line.startsWith('|'))
        .slice(2)
    : [];
  const byTitle = new Map([...earlier.map(cellsOf), ...lines].map((cells) => [cells[0], cells]));
  publish(PAGE, name, `${table(header, [...byTitle.values()])}\n\n${method}${peers}`);
}
