import type { RecordCounts } from 'millrace';
import { counted } from './figures';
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
  /** Sent as text. */
  unparsedLines: number;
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
  const { delivered = 0, unknown = 0 } = counts ?? {};
  const failed = Math.max(0, (counts?.failed ?? 0) - run.refusedRecords);
  const { failedFiles } = run.totals;
  const error =
    run.failure ??
    [...run.inputFailures.values()].at(0) ??
    (failed + unknown > 0 ? `${counted(failed + unknown, 'record')} could not be delivered.` : null) ??
    (failedFiles > 0 ? `${counted(failedFiles, 'file')} could not be read.` : null);
  const outcome = error ? 'failed' : isComplete ? 'finished' : 'interrupted';
  return { outcome, error, delivered, failed, unknown, ...run.totals, seconds: Math.round(ms) / 1000 };
}
