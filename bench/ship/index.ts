import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { againstTable, type Comparison, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { figure, table, withSpread } from '../lib/format';
import { programFile, root } from '../lib/paths';
import { execute } from '../lib/peers';
import { type Receiver, startSink } from '../lib/sink';
import { interleave, summarize } from '../lib/statistics';
import { startRealKafka } from '../producers/receivers';
import { writeLog } from './log';
import { type Entrant, measure, type Sample } from './measure';
import { publishLines } from './publish-lines';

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

function plainEntrants(to = ''): Entrant[] {
  const logs = [writeLog('ship.log', 1024 * MIB)];
  return [
    { title: `kcat${to}`, command: KCAT, logs },
    { title: `millrace${to}`, command: MILLRACE, logs },
  ];
}

function checkpointEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 1024 * MIB)];
  return [{ title: 'With a checkpoint', command: MILLRACE, logs, guarantee: 'at least once' }];
}

function transformEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 64 * MIB)];
  const transform = ['--transform', programFile(import.meta.url, 'transform')];
  return [1, 2].map((threads) => ({
    title: `Transform, threads: ${threads}`,
    command: [...MILLRACE, ...transform, '--threads', `${threads}`],
    logs,
  }));
}

function exactlyOnceEntrants(): Entrant[] {
  const logs = [writeLog('ship.log', 1024 * MIB)];
  return [
    { title: 'At-least-once, Kafka', command: MILLRACE, logs, guarantee: 'at least once' },
    { title: 'Exactly-once, Kafka', command: MILLRACE, logs, guarantee: 'exactly once' },
  ];
}

const ROWS = {
  plain: plainEntrants,
  checkpoint: checkpointEntrants,
  transform: transformEntrants,
  kafka: () => plainEntrants(', Kafka'),
  'exactly-once': exactlyOnceEntrants,
};
type RowName = keyof typeof ROWS;

const isMillrace = ({ command }: Entrant): boolean => command[0] === process.execPath;
const seriesOf = (samples: Sample[], name: keyof Sample): number[] => samples.map((sample) => sample[name]);
const ratesOf = (samples: Sample[]): number[] => seriesOf(samples, 'megabytesPerSecond');

const describeKcat = () => ` Peer: kcat ${/Version (\S+)/.exec(execute('kcat', ['-V']))?.[1]}.`;

const HEADER = ['Job', 'MB/s', 'CPU, s', 'Peak MB'];

async function reportRow(entrants: Entrant[], runs: number, receiver: Receiver): Promise<string[][]> {
  const samples = await interleave(entrants, runs, (entrant) => measure(entrant, receiver));
  return entrants.map(({ title }, index) => {
    const summary = (name: keyof Sample) => summarize(seriesOf(samples[index], name));
    const rest = [summary('cpuSeconds').median, summary('peakMegabytes').max];
    return [title, withSpread(summary('megabytesPerSecond')), ...rest.map(figure)];
  });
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
      if (against) return console.log(`${await compareRow(entrants, against, runs, receiver)}\n`);
      const lines = await reportRow(entrants, runs, receiver);
      console.log(`${table(HEADER, lines)}\n`);
      if (values.publish) publishLines('ship', HEADER, lines, runs, describeKcat());
    } finally {
      await receiver.stop();
    }
  });
}
