import { counted, grouped, type Summary, size } from '@millrace/shipper';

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
    [summary.droppedLines, 'line', 'dropped'],
    [summary.unparsedLines, 'line', 'sent unparsed'],
    [summary.missingKeys, 'record', 'without a key'],
  ];
  const notes = others
    .filter(([count]) => count > 0)
    .map(([count, noun, fate]) => `${counted(count, noun)} ${fate}`.trim());
  return notes.length > 0 ? `${first}\n${notes.join(', ')}.` : first;
}
