import { figure } from './format';
import type { Summary } from './statistics';

const INK = '#1f2933';
const FAINT = '#66717e';
const GRID = '#e1e5ea';
const PEER = '#a9b4c0';
/** Okabe and Ito's palette, which colour-blind readers can tell apart. The first is millrace's. */
const PALETTE = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00'];
const MARGIN = 16;
const PANEL_WIDTH = 230;

const escapeXml = (content: string): string =>
  content.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);

function element(name: string, attributes: Record<string, string | number>, content = ''): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => `${key}="${typeof value === 'number' ? Number(value.toFixed(1)) : escapeXml(value)}"`,
  );
  return `<${[name, ...pairs].join(' ')}>${content}</${name}>`;
}

const text = (x: number, y: number, content: string, style = {}): string =>
  element('text', { x, y, fill: INK, ...style }, escapeXml(content));

const line = (x1: number, y1: number, x2: number, y2: number, stroke: string): string =>
  element('line', { x1, y1, x2, y2, stroke });

function picture(title: string, width: number, height: number, parts: string[]): string {
  const content = [
    element('title', {}, escapeXml(title)),
    element('rect', { width, height, fill: '#fff' }),
    text(MARGIN, 26, title, { 'font-size': 15, 'font-weight': 'bold' }),
    ...parts,
  ];
  const frame = { xmlns: 'http://www.w3.org/2000/svg', width, height, viewBox: `0 0 ${width} ${height}` };
  const font = { 'font-family': 'Helvetica, Arial, sans-serif', 'font-size': 12 };
  return `${element('svg', { ...frame, ...font }, `\n${content.join('\n')}\n`)}\n`;
}

export interface BarPanel {
  title: string;
  /** One for each bar. */
  values: (Summary | undefined)[];
}

/** Panels side by side, which share their labels. A bar is the median, and the line on it the range. */
export function barChart(
  title: string,
  bars: { label: string; ours: boolean }[],
  panels: BarPanel[],
): string {
  const labelWidth = 240;
  const rowY = (index: number): number => 74 + index * 24;
  const parts = bars.map(({ label, ours }, index) =>
    text(labelWidth - 10, rowY(index) + 4, label, {
      'text-anchor': 'end',
      ...(ours && { 'font-weight': 'bold' }),
    }),
  );
  panels.forEach((panel, column) => {
    const left = labelWidth + column * PANEL_WIDTH;
    const scale = (PANEL_WIDTH - 70) / (Math.max(...panel.values.map((value) => value?.max ?? 0)) || 1);
    parts.push(text(left, 54, panel.title, { fill: FAINT }));
    panel.values.forEach((value, index) => {
      if (!value) return;
      const y = rowY(index);
      const fill = bars[index].ours ? PALETTE[0] : PEER;
      parts.push(
        element('rect', { x: left, y: y - 8, width: value.median * scale, height: 16, fill }),
        line(left + value.min * scale, y, left + value.max * scale, y, INK),
        text(left + value.max * scale + 6, y + 4, figure(value.median)),
      );
    });
  });
  return picture(title, labelWidth + panels.length * PANEL_WIDTH, rowY(bars.length), parts);
}

export interface LinePanel {
  title: string;
  /** The labels of the evenly spaced points. */
  steps: string[];
  /** One line for each name in the legend. */
  lines: number[][];
}

function linePanel({ title, steps, lines }: LinePanel, left: number, top: number): string[] {
  const [width, height] = [PANEL_WIDTH - 10, 130];
  const highest = Math.max(...lines.flat().filter(Number.isFinite)) || 1;
  const x = (index: number): number => left + 8 + (index * (width - 16)) / Math.max(1, steps.length - 1);
  const y = (value: number): number => top + height * (1 - value / highest);
  const grid = [0, highest / 2, highest].flatMap((value) => [
    line(left, y(value), left + width, y(value), GRID),
    text(left - 4, y(value) + 4, figure(value), { 'text-anchor': 'end', fill: FAINT }),
  ]);
  const labels = steps.map((step, i) =>
    text(x(i), top + height + 16, step, { 'text-anchor': 'middle', fill: FAINT }),
  );
  const paths = lines.map((values, series) => {
    const points = values.flatMap((value, i) =>
      Number.isFinite(value) ? `${x(i).toFixed(1)},${y(value).toFixed(1)}` : [],
    );
    const stroke = { stroke: PALETTE[series], 'stroke-width': series === 0 ? 3 : 1.5 };
    return element('polyline', { points: points.join(' '), fill: 'none', ...stroke });
  });
  return [text(left, top - 12, title), ...grid, ...labels, ...paths.reverse()];
}

/** Small multiples, three to a row, each on its own scale from zero. */
export function lineChart(title: string, legend: string[], panels: LinePanel[]): string {
  const [cellWidth, cellHeight] = [PANEL_WIDTH + 70, 195];
  const legendX = (series: number): number =>
    MARGIN + series * 30 + legend.slice(0, series).join('').length * 6.4;
  const parts = legend.flatMap((name, series) => [
    element('rect', { x: legendX(series), y: 44, width: 14, height: 4, fill: PALETTE[series] }),
    text(legendX(series) + 18, 50, name),
  ]);
  panels.forEach((panel, index) => {
    parts.push(...linePanel(panel, 66 + (index % 3) * cellWidth, 96 + Math.floor(index / 3) * cellHeight));
  });
  return picture(title, 3 * cellWidth + MARGIN, 66 + Math.ceil(panels.length / 3) * cellHeight, parts);
}
