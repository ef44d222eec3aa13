import type { Summary } from './statistics';

/** Three significant digits: 0.312, 45.1, 575k, 5.70M. */
export function figure(value: number): string {
  const rounded = Number(value.toPrecision(3));
  if (rounded >= 1e6) return `${figure(rounded / 1e6)}M`;
  if (rounded >= 1e4) return `${figure(rounded / 1e3)}k`;
  return rounded >= 100 || rounded === 0 ? rounded.toLocaleString('en-US') : rounded.toPrecision(3);
}

export function withSpread({ median, min, max }: Summary): string {
  return min === max ? figure(median) : `${figure(median)} (${figure(min)}–${figure(max)})`;
}

/** A Markdown table, padded so that it also reads in a terminal. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => cell.replaceAll('|', '\\|')));
  const widths = header.map((_, column) => Math.max(3, ...cells.map((row) => row[column].length)));
  cells.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  return cells.map((row) => `| ${row.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |`).join('\n');
}
