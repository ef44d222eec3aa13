import { availableParallelism, cpus, totalmem } from 'node:os';
import { describeScenario, type Figures, type Plan, type Result } from '@millrace/contention';
import { printable } from '../terminal';

const HEADINGS = [
  ...['Keys', 'Memory', 'Partitions', 'Threads', 'Design', 'Records/s', 'Range'],
  ...['Wait p50, µs', 'p99', 'p99.9', 'Longest', 'Fairness'],
];

const rate = new Intl.NumberFormat('en-US', {
  notation: 'compact',
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const wait = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 2 });

export const isRanked = (result: Result): result is Result & Figures => result.error === undefined;

/** The headings, and then each scenario's designs from the fastest to the slowest. */
export function rows(results: Result[]): string[][] {
  const scenarios = results.map(describeScenario);
  const placeOf = (result: Result) => scenarios.indexOf(describeScenario(result));
  const ranked = results
    .filter(isRanked)
    .sort((a, b) => placeOf(a) - placeOf(b) || b.recordsPerSecond - a.recordsPerSecond);
  return [
    HEADINGS,
    ...ranked.map((result, index) => {
      const { keys, memory, partitions, threads, waitUs } = result;
      const isFirst = index === 0 || placeOf(ranked[index - 1]) !== placeOf(result);
      return [
        ...[keys, memory, partitions, threads].map((setting) => (isFirst ? String(setting) : '')),
        printable(result.design),
        rate.format(result.recordsPerSecond),
        result.recordsPerSecondRange.map(rate.format).join(' to '),
        ...[waitUs.p50, waitUs.p99, waitUs.p999, waitUs.max].map(wait.format),
        result.fairness.toFixed(2),
      ];
    }),
  ];
}

/** It lines up in a terminal, and is also Markdown. */
export function table(results: Result[]): string {
  const [headings, ...body] = rows(results).map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  const widths = headings.map((heading, at) =>
    Math.max(heading.length, ...body.map((cells) => cells[at].length)),
  );
  return [headings, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`)
    .join('\n');
}

export function conditions({ runs, ms }: Plan): string {
  const processor = cpus()[0]?.model.trim() ?? 'an unknown processor';
  return (
    `${runs === 1 ? 'One run' : `Medians of ${runs} runs`} of ${ms} ms, on ${availableParallelism()} cores of ${processor}, ` +
    `${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform} ${process.arch}, Node ${process.versions.node}.`
  );
}

export function crowdingNote({ scenarios }: Plan, cores: number): string | undefined {
  const threads = Math.max(...scenarios.map(({ threads }) => threads));
  if (threads < cores) return;
  return (
    `There are more threads than cores: up to ${threads} append and one drains, on ${cores}. ` +
    'Such runs show how a design copes when its threads are descheduled, and not how it scales.'
  );
}

/** One line for each design that is not ranked. */
export const failures = (results: Result[]): string[] => [
  ...new Set(
    results.flatMap(({ design, error }) => (error ? `${design} failed, and is not ranked. ${error}` : [])),
  ),
];
