import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { figure, table, withSpread } from '../lib/format';
import { programFile, root } from '../lib/paths';
import { execute } from '../lib/peers';
import { describeMachine, publish } from '../lib/publish';
import { type Receiver, startSink } from '../lib/sink';
import { interleave, type Summary, summarize } from '../lib/statistics';
import { type Target, VERDICT_HEADER, verdictCells } from '../lib/verdict';
import { startRealKafka } from '../producers/receivers';
import { type Log, writeLog } from './log';
import { type Entrant, measure, type Sample } from './measure';

const GIB = 2 ** 30;

const MILLRACE = [process.execPath, join(root, 'dist/cli.js'), 'produce'];

/** Idempotent with acks=all, as millrace is. The rest are the fastest settings that we found. */
const KCAT_PROPERTIES = [
  'enable.idempotence=true',
  'batch.num.messages=100000',
  'queue.buffering.max.messages=500000',
];
const KCAT = ['kcat', '-P', '-l', ...KCAT_PROPERTIES.flatMap((property) => ['-X', property])];

type Result = { title: string } & Record<keyof Sample, Summary>;

async function compare(entrants: Entrant[], runs: number, receiver: Receiver): Promise<Result[]> {
  const samples = await interleave(entrants, runs, (entrant) => measure(entrant, receiver));
  return entrants.map(({ title }, index) => {
    const names = Object.keys(samples[index][0]) as (keyof Sample)[];
    const figures = names.map((name) => [name, summarize(samples[index].map((sample) => sample[name]))]);
    return { title, ...Object.fromEntries(figures) };
  });
}

const plainEntrants = (log: Log, label: string): Entrant[] => [
  { title: `millrace, ${label}`, command: MILLRACE, logs: [log] },
  { title: `kcat, ${label}`, command: KCAT, logs: [log] },
];

const speedUp = (result: Result, base: Result): number =>
  result.megabytesPerSecond.median / base.megabytesPerSecond.median;

interface Row {
  results: Result[];
  targets: Target[];
}

async function plain(runs: number, receiver: Receiver): Promise<Row> {
  const log = writeLog('ship.log', GIB);
  const [ours, kcat] = await compare(plainEntrants(log, '1 GiB'), runs, receiver);
  const tenTimes = { title: 'millrace, 10 GiB (one run)', command: MILLRACE, logs: Array(10).fill(log) };
  const [tenfold] = await compare([tenTimes], 1, receiver);
  const [peak, tenfoldPeak] = [ours, tenfold].map(({ peakMegabytes }) => peakMegabytes.max);
  return {
    results: [ours, kcat, tenfold],
    targets: [
      { name: 'Plain lines, against kcat', measured: speedUp(ours, kcat), atLeast: 2 },
      { name: 'Peak memory', measured: Math.max(peak, tenfoldPeak), atMost: 250, unit: ' MB' },
      { name: 'Peak memory, 10 GiB against 1 GiB', measured: tenfoldPeak / peak, atMost: 1.1 },
    ],
  };
}

async function transform(runs: number, receiver: Receiver): Promise<Row> {
  const logs = [writeLog('ship.log', GIB)];
  const entrants = [1, 2].map((threads) => ({
    title: `millrace, 1 GiB, transform, \`--threads ${threads}\``,
    command: [
      ...MILLRACE,
      '--transform',
      programFile(import.meta.url, 'transform'),
      '--threads',
      `${threads}`,
    ],
    logs,
  }));
  const [one, two] = await compare(entrants, runs, receiver);
  const target = {
    name: 'Transform in order, 2 threads against 1',
    measured: speedUp(two, one),
    atLeast: 1.6,
  };
  return {
    results: [one, two],
    targets: [target, { name: 'Peak memory', measured: two.peakMegabytes.max, atMost: 250, unit: ' MB' }],
  };
}

async function kafka(runs: number, receiver: Receiver): Promise<Row> {
  const entrants = plainEntrants(writeLog('ship.log', GIB), '1 GiB');
  // Kafka's compiler needs a first run.
  await measure(entrants[0], receiver);
  return { results: await compare(entrants, runs, receiver), targets: [] };
}

const ROWS = { plain, transform, kafka };

function describeKcat(): string {
  const [, kcat, librdkafka] = /Version (\S+).*librdkafka (\S+)/.exec(execute('kcat', ['-V'])) ?? [];
  return `kcat ${kcat} on librdkafka ${librdkafka}, with \`${KCAT.slice(1).join(' ')}\`.`;
}

function markdown({ results, targets }: Row, runs: number): string {
  const cells = results.map(({ title, megabytesPerSecond, linesPerSecond, cpuSeconds, peakMegabytes }) => [
    title,
    withSpread(megabytesPerSecond),
    ...[linesPerSecond.median, cpuSeconds.median, peakMegabytes.max].map(figure),
  ]);
  const date = new Date().toISOString().slice(0, 10);
  return [
    table(['Run', 'MB/s', 'Lines/s', 'CPU, s', 'Peak memory, MB'], cells),
    ...(targets.length > 0 ? [table(VERDICT_HEADER, targets.map(verdictCells))] : []),
    `Medians of ${runs} runs, and the highest peak, measured on ${date} on ${describeMachine()}.`,
    ...(results.some(({ title }) => title.startsWith('kcat')) ? [describeKcat()] : []),
  ].join('\n\n');
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string', default: 'plain,transform' },
      runs: { type: 'string', default: '3' },
      publish: { type: 'boolean', default: false },
    },
  });
  const names = chosen('rows', values.rows, Object.keys(ROWS) as (keyof typeof ROWS)[]);
  const runs = positiveInteger('runs', values.runs);
  for (const name of names) {
    const receiver = await (name === 'kafka' ? startRealKafka() : startSink());
    const text = markdown(await ROWS[name](runs, receiver).finally(() => receiver.stop()), runs);
    console.log(`${text}\n`);
    if (values.publish) publish('docs/shipper.md', `ship-${name}`, text);
  }
}
