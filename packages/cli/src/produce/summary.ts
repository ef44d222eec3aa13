import type { RecordCounts } from 'millrace';
import type { Run } from './run';

/** What `--json` prints. Fields may be added, but never renamed or removed. */
export interface Summary extends RecordCounts {
  outcome: 'finished' | 'interrupted' | 'failed';
  error: string | null;
  /** Made from the lines, and handed to the producer or printed. */
  records: number;
  lines: number;
  blankLines: number;
  droppedLines: number;
  badLines: number;
  missingKeys: number;
  files: number;
  failedFiles: number;
  bytes: number;
  seconds: number;
}

export function summarize(
  run: Run,
  counts: RecordCounts | undefined,
  isComplete: boolean,
  ms: number,
): Summary {
  const { delivered = 0, failed = 0, unknown = 0 } = counts ?? {};
  const { failedFiles } = run.totals;
  const error =
    run.failure ??
    (failed + unknown > 0 ? `${counted(failed + unknown, 'record')} could not be delivered.` : null) ??
    (failedFiles > 0 ? `${counted(failedFiles, 'file')} could not be read.` : null);
  const outcome = error ? 'failed' : isComplete ? 'finished' : 'interrupted';
  return { outcome, error, delivered, failed, unknown, ...run.totals, seconds: Math.round(ms) / 1000 };
}

/** Not `toLocaleString`, whose first call takes longer than shipping a small file. */
export const grouped = (count: number) => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
const counted = (count: number, noun: string) => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function describe(summary: Summary, isDryRun: boolean): string {
  const { delivered, records, bytes, files, seconds } = summary;
  const source = `${size(bytes)} in ${counted(files, 'input')}`;
  const first = isDryRun
    ? `Dry run: ${counted(records, 'record')} from ${source}. Nothing was sent.`
    : `Delivered ${counted(delivered, 'record')} from ${source}, in ${seconds.toFixed(2)} s ` +
      `(${grouped(delivered / seconds)} records/s, ${size(bytes / seconds)}/s).`;
  const others: [number, string, string][] = [
    [summary.failed, 'record', 'not written'],
    [summary.unknown, 'record', 'perhaps written'],
    [summary.badLines, 'bad line', ''],
    [summary.blankLines, 'blank line', 'skipped'],
    [summary.droppedLines, 'line', 'dropped by the transform'],
    [summary.missingKeys, 'record', 'without a key'],
  ];
  const notes = others
    .filter(([count]) => count > 0)
    .map(([count, noun, fate]) => `${counted(count, noun)} ${fate}`.trim());
  return notes.length > 0 ? `${first}\n${notes.join(', ')}.` : first;
}
