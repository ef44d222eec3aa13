import type { Comparison } from '../lib/against';
import { figure, table, withSpread } from '../lib/format';
import { summarize, summarizeRatios } from '../lib/statistics';
import type { Result } from './measure';
import { metricsOf, referenceOf, seriesOf, summaryOf, titles } from './metrics';

/** All that one row showed, for the terminal. */
export function rowTable(results: Result[]): string {
  const [main, ...rest] = metricsOf(results[0].entrant);
  const others = rest.filter((metric) => results.some((result) => summaryOf(result, metric)));
  const reference = referenceOf(results, main);
  const hasRatios = results.length > 1 && !reference.error;
  const header = [
    '',
    titles[main],
    ...(hasRatios ? ['Ratio'] : []),
    ...others.map((metric) => titles[metric]),
  ];

  function cells(result: Result): string[] {
    if (result.error) return header.slice(1).map((_, column) => (column === 0 ? 'failed' : ''));
    const values = seriesOf(result, main);
    const ratio = result === reference ? '1' : withSpread(summarizeRatios(values, seriesOf(reference, main)));
    const medians = others.map((metric) => summaryOf(result, metric)?.median);
    return [
      withSpread(summarize(values)),
      ...(hasRatios ? [ratio] : []),
      ...medians.map((median) => (median === undefined ? '' : figure(median))),
    ];
  }
  const label = ({ entrant, version }: Result): string =>
    entrant.client === 'millrace' ? entrant.title : `${entrant.title} ${version}`;
  return table(
    header,
    results.map((result) => [label(result), ...cells(result)]),
  );
}

/** The main figure of one entrant, in this checkout and in the other. */
export function comparisonOf(row: string, ours: Result, theirs: Result): Comparison {
  const [metric] = metricsOf(ours.entrant);
  const title = `${row}, ${ours.entrant.id}: ${titles[metric]}`;
  return { title, ours: seriesOf(ours, metric), theirs: seriesOf(theirs, metric) };
}
