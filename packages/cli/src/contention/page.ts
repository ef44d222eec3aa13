import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Figures, Result } from '@millrace/contention';
import { type Chart, DRAW_CHARTS } from './draw';
import { isRanked, rows } from './table';

const STYLE = `
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em; color: #222; background: #fff }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(340px, 1fr)); gap: 1.5em }
.u-title { font-size: 15px } .u-legend { font-size: 13px }
table.results { border-collapse: collapse; font-variant-numeric: tabular-nums }
.results th, .results td { padding: 0.15em 0.7em; text-align: left; white-space: nowrap }
.results tr:has(td:first-child:not(:empty)) { border-top: 1px solid #bbb }`;

const escaped = (text: string): string =>
  text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const library = (file: string): string =>
  readFileSync(createRequire(import.meta.url).resolve(`uplot/dist/${file}`), 'utf8');
const distinct = <T>(values: T[]): T[] => [...new Set(values)];
const loadOf = ({ keys, memory, partitions }: Result): string =>
  `Keys: ${keys}. Memory: ${memory}. Partitions: ${partitions}.`;

/** The charts of results that differ only in their design and their threads. Those come in ascending order. */
function chartsOf(results: (Result & Figures)[]): Chart[] {
  const threads = distinct(results.map((result) => result.threads));
  const linesOf = (values: (ofDesign: Figures[]) => number[]) =>
    distinct(results.map(({ design }) => design)).map((label) => ({
      label,
      values: values(results.filter(({ design }) => design === label)),
    }));
  const byThreads = { axis: 'Threads', steps: threads.map(String) };
  return [
    {
      title: 'Million records a second',
      ...byThreads,
      lines: linesOf((all) => all.map(({ recordsPerSecond }) => recordsPerSecond / 1e6)),
    },
    {
      title: `Wait in µs, with ${threads.at(-1)} appending`,
      axis: 'Percentile of appends',
      steps: ['50', '90', '99', '99.9', '99.99', 'longest'],
      isLogarithmic: true,
      lines: linesOf((all) => Object.values(all[all.length - 1].waitUs)),
    },
    {
      title: 'Fairness (1 is equal shares)',
      ...byThreads,
      lines: linesOf((all) => all.map(({ fairness }) => fairness)),
    },
  ];
}

/** One file that holds its data and its charting library. */
export function page(results: Result[], notes: string[]): string {
  const ranked = results.filter(isRanked);
  const loads = distinct(ranked.map(loadOf));
  const charts = loads.map((load) => chartsOf(ranked.filter((result) => loadOf(result) === load)));
  const tableRows = rows(results).map((cells, index) => {
    const tag = index === 0 ? 'th' : 'td';
    return `<tr>${cells.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>millrace contention</title>
<style>${library('uPlot.min.css')}${STYLE}</style>
<h1>Lock contention</h1>
${notes.map((note) => `<p>${escaped(note)}</p>`).join('\n')}
<p>A wait is the time that one append takes. Point at a chart to read its values, and click a design to hide it.</p>
${loads.map((load) => `<h2>${load}</h2>\n<section><div></div><div></div><div></div></section>`).join('\n')}
<h2>All results</h2>
<table class="results">
${tableRows.join('\n')}
</table>
<script>${library('uPlot.iife.min.js')}</script>
<script>
const charts = ${JSON.stringify(charts.flat()).replaceAll('<', '\\u003c')};
${DRAW_CHARTS}
</script>
</html>
`;
}
