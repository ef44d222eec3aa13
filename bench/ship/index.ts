import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { againstTable, type Comparison, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { figure, table, withSpread } from '../lib/format';
import { programFile, root } from '../lib/paths';
import { execute } from '../lib/peers';
import { describeMachine, publish } from '../lib/publish';
import { type Receiver, startSink } from '../lib/sink';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import { startRealKafka } from '../producers/receivers';
import { writeLog } from './log';
import { type Entrant, measure, type Sample } from './measure';

const MIB = 2 ** 20;

/** Idempotent with acks=all, as millrace is. The rest are the fastest settings that we found. */
const KCAT_PROPERTIES = [
  'enable.idempotence=true',
  'batch.num.messages=100000',
  'queue.buffering.max.messages=500000',
];
const KCAT = ['kcat', '-P', '-l', ...KCAT_PROPERTIES.flatMap((property) => ['-X', property])];

const millraceOf = (checkout: string): string[] => [
  process.execPath,
  join(checkout, 'dist/cli.js'),
  'produce',
];
const MILLRACE = millraceOf(root);

/** The first of a row's entrants is the one that ratios are taken against. */
function plainEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 1024 * MIB)];
  return [
    { title: 'kcat, 1 GiB', command: KCAT, logs },
    { title: 'millrace, 1 GiB', command: MILLRACE, logs },
  ];
}

function transformEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 64 * MIB)];
  const transform = ['--transform', programFile(import.meta.url, 'transform')];
  return [1, 2].map((threads) => ({
    title: `millrace, 64 MiB, transform, \`--threads ${threads}\``,
    command: [...MILLRACE, ...transform, '--threads', `${threads}`],
    logs,
  }));
}

function exactlyOnceEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 1024 * MIB)];
  return [
    { title: 'At least once, 1 GiB', command: MILLRACE, logs, guarantee: 'at least once' },
    { title: 'Exactly once, 1 GiB', command: MILLRACE, logs, guarantee: 'exactly once' },
  ];
}

const ROWS = {
  plain: plainEntrants,
  transform: transformEntrants,
  kafka: plainEntrants,
  'exactly-once': exactlyOnceEntrants,
};
type RowName = keyof typeof ROWS;

const isMillrace = ({ command }: Entrant): boolean => command[0] === process.execPath;
const seriesOf = (samples: Sample[], name: keyof Sample): number[] => samples.map((sample) => sample[name]);
const ratesOf = (samples: Sample[]): number[] => seriesOf(samples, 'megabytesPerSecond');

function cells(title: string, samples: Sample[], ratio: string): string[] {
  const summary = (name: keyof Sample) => summarize(seriesOf(samples, name));
  const rest = [summary('linesPerSecond').median, summary('cpuSeconds').median, summary('peakMegabytes').max];
  return [title, withSpread(summary('megabytesPerSecond')), ratio, ...rest.map(figure)];
}

function describeKcat(): string {
  const [, kcat, librdkafka] = /Version (\S+).*librdkafka (\S+)/.exec(execute('kcat', ['-V'])) ?? [];
  return `kcat ${kcat} on librdkafka ${librdkafka}, with \`${KCAT.slice(1).join(' ')}\`.`;
}

async function reportRow(
  name: RowName,
  entrants: Entrant[],
  runs: number,
  receiver: Receiver,
): Promise<string> {
  const samples = await interleave(entrants, runs, (entrant) => measure(entrant, receiver));
  const lines = entrants.map(({ title }, index) => {
    const ratio = summarizeRatios(ratesOf(samples[index]), ratesOf(samples[0]));
    return cells(title, samples[index], index === 0 ? '1' : withSpread(ratio));
  });
  if (name === 'plain') {
    const logs = Array(10).fill(entrants[0].logs[0]);
    const tenfold = { title: 'millrace, 10 GiB (one run)', command: MILLRACE, logs };
    lines.push(cells(tenfold.title, [await measure(tenfold, receiver)], ''));
  }
  const date = new Date().toISOString().slice(0, 10);
  return [
    table(['Run', 'MB/s', 'Ratio', 'Lines/s', 'CPU, s', 'Peak memory, MB'], lines),
    `Medians of ${runs} runs, and the highest peak, measured on ${date} on ${describeMachine()}.`,
    ...(entrants.every(isMillrace) ? [] : [describeKcat()]),
  ].join('\n\n');
}

async function compareRow(
  entrants: Entrant[],
  against: string,
  runs: number,
  receiver: Receiver,
): Promise<string> {
  const comparisons: Comparison[] = [];
  for (const entrant of entrants.filter(isMillrace)) {
    const twin = { ...entrant, command: [...millraceOf(against), ...entrant.command.slice(MILLRACE.length)] };
    const [ours, theirs] = await interleave([entrant, twin], runs, (each) => measure(each, receiver));
    comparisons.push({ title: `${entrant.title}: MB/s`, ours: ratesOf(ours), theirs: ratesOf(theirs) });
  }
  return againstTable(comparisons);
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string', default: 'plain,transform' },
      runs: { type: 'string', default: '3' },
      against: { type: 'string' },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', values.runs);
  const against = otherCheckout(values);
  await eachRow(chosen('rows', values.rows, Object.keys(ROWS) as RowName[]), async (name) => {
    const entrants = ROWS[name]();
    const isReal = name === 'kafka' || name === 'exactly-once';
    const receiver = await (isReal ? startRealKafka() : startSink());
    try {
      // Kafka's compiler needs a first run.
      if (isReal) await measure(entrants[1], receiver);
      const text = await (against
        ? compareRow(entrants, against, runs, receiver)
        : reportRow(name, entrants, runs, receiver));
      console.log(`${text}\n`);
      if (values.publish)
        publish(`docs/${name === 'exactly-once' ? name : 'shipper'}.md`, `ship-${name}`, text);
    } finally {
      await receiver.stop();
    }
  });
}
