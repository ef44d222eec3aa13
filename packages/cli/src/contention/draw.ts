export interface Chart {
  title: string;
  /** The name of the horizontal axis, and its evenly spaced labels. */
  axis: string;
  steps: string[];
  isLogarithmic?: boolean;
  lines: { label: string; values: number[] }[];
}

/** Runs in the browser, where `charts` holds a `Chart` for each box. The colours suit colour-blind readers. */
export const DRAW_CHARTS = `
const colours = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#000000', '#56b4e9', '#888888'];
const number = (value) => (value == null ? '' : value.toLocaleString('en-US', { maximumSignificantDigits: 3 }));
const boxes = [...document.querySelectorAll('section > div')];
const sizeOf = (box) => ({ width: box.clientWidth, height: 280 });
for (const [index, { title, axis, steps, isLogarithmic, lines }] of charts.entries()) {
  const places = steps.map((_, place) => place);
  const plot = new uPlot(
    {
      title,
      ...sizeOf(boxes[index]),
      scales: {
        x: { time: false, range: [-0.25, steps.length - 0.75] },
        y: isLogarithmic ? { distr: 3 } : { range: (_, min, max) => [0, 1.1 * max] },
      },
      axes: [
        { label: axis, splits: places, values: steps },
        { size: 65, values: (_, marks) => marks.map(number) },
      ],
      series: [
        { label: axis, value: (_, place) => steps[place] ?? '' },
        ...lines.map(({ label }, at) => ({
          label,
          stroke: colours[at % colours.length],
          width: 2,
          points: { show: true },
          value: (_, value) => number(value),
        })),
      ],
    },
    [places, ...lines.map(({ values }) => values)],
    boxes[index],
  );
  addEventListener('resize', () => plot.setSize(sizeOf(boxes[index])));
}`;
