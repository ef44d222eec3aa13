import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { againstTable, type Comparison, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { figure, table, withSpread } from '../lib/format';
import { LineProcess } from '../lib/line-process';
import { programFile, scratchDirectory } from '../lib/paths';
import { confluentAddon, npmPeers } from '../lib/peers';
import { describeRuns, publish } from '../lib/publish';
import { type Receiver, startSink } from '../lib/sink';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import type { Result } from './client.program';
import { type Job, registryPeers } from './clients';
import { type Format, SCHEMAS, SIZES, type Size } from './orders';

const PARTITIONS = 12;
const WARM_UP_MS = 500;
const FORMAT_NAMES: Record<Format, string> = {
  avro: 'Avro',
  protobuf: 'Protobuf',
  jsonSchema: 'JSON Schema',
};

/** Each peer in its faster way of awaiting its serializer. `--other-way` checks that. KafkaJS runs for Avro alone. */
const TOGETHER = { millrace: false, confluent: false, kafkajs: true };

const FLAGS = {
  only: { type: 'string' },
  formats: { type: 'string' },
  sizes: { type: 'string' },
  runs: { type: 'string', default: '3' },
  ms: { type: 'string', default: '800' },
  against: { type: 'string' },
  'other-way': { type: 'boolean', default: false },
  'cpu-prof': { type: 'boolean', default: false },
  publish: { type: 'boolean', default: false },
} as const;

/** Every client asks once, before it is timed, so this answers all questions with the schema that the path names. */
async function startRegistry() {
  const server = createServer((request, reply) => {
    const format = request.url?.split('/')[1] as Format;
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ id: 1, version: 1, ...SCHEMAS[format] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop: () => server.close() };
}

/** One process, which sends to a new topic. The sink must have received exactly what it counted. */
async function measure(
  sink: Receiver,
  settings: Omit<Job, 'topic' | 'brokers'>,
  nodeFlags: string[],
): Promise<Result> {
  const topic = await sink.createTopic(PARTITIONS);
  const job: Job = { ...settings, topic, brokers: sink.address };
  const child = new LineProcess(job.client, [
    process.execPath,
    ...nodeFlags,
    programFile(import.meta.url, 'client'),
  ]);
  try {
    const result = await child.ask<Result>(JSON.stringify(job), job.warmUpMs + job.ms);
    const { records } = await sink.received(topic);
    if (records !== result.allRecords) {
      throw new Error(`${job.client} counted ${result.allRecords} records, but ${records} arrived.`);
    }
    return result;
  } finally {
    await child.stop();
  }
}

/** millrace's rate and CPU time, and how many times each peer's rate that is. */
function cellsOf(names: Job['client'][], samples: Result[][]): string[] {
  const resultsOf = (name: Job['client']) => samples[names.indexOf(name)];
  const ratesOf = (name: Job['client']) => resultsOf(name).map(({ recordsPerSecond }) => recordsPerSecond);
  const lead = (peer: Job['client']) =>
    resultsOf(peer) ? withSpread(summarizeRatios(ratesOf('millrace'), ratesOf(peer))) : '';
  const cpu = resultsOf('millrace').map((result) => result.cpuMicrosecondsPerRecord);
  return [
    figure(summarize(ratesOf('millrace')).median),
    figure(summarize(cpu).median),
    lead('confluent'),
    lead('kafkajs'),
  ];
}

/** Objects to acknowledged records, each client with its own serializers for Schema Registry. */
export async function run(args: string[]): Promise<void> {
  const { values: flags } = parseArgs({ args, options: FLAGS });
  const only = chosen('only', flags.only, Object.keys(TOGETHER) as Job['client'][]);
  const against = otherCheckout(flags);
  const peers = against ? [] : only.filter((name) => name !== 'millrace');
  const formats = chosen('formats', flags.formats, Object.keys(SCHEMAS) as Format[]);
  const sizes = chosen('sizes', flags.sizes, Object.keys(SIZES) as Size[]);
  const [runs, ms] = [positiveInteger('runs', flags.runs), positiveInteger('ms', flags.ms)];
  const profiles = join(scratchDirectory, 'profiles/avro');
  // KafkaJS sets a negative timer in each process.
  const nodeFlags = ['--disable-warning=TimeoutNegativeWarning'];
  if (flags['cpu-prof']) nodeFlags.push('--cpu-prof', `--cpu-prof-dir=${profiles}`);
  if (peers.length > 0) for (const install of [registryPeers, npmPeers, confluentAddon]) install();

  const [registry, sink] = [await startRegistry(), await startSink()];
  const rows: string[][] = [];
  const comparisons: Comparison[] = [];
  try {
    for (const [format, size] of formats.flatMap((format) => sizes.map((size) => [format, size] as const))) {
      const names = ['millrace' as const, ...peers.filter((name) => name !== 'kafkajs' || format === 'avro')];
      const shared = { format, size, registryUrl: `${registry.url}/${format}`, warmUpMs: WARM_UP_MS, ms };
      const title = `${FORMAT_NAMES[format]}, ${size}`;
      if (against) {
        const [ours, theirs] = await interleave([undefined, against], runs, async (checkout) => {
          const settings = { ...shared, client: 'millrace', together: false, checkout } as const;
          return (await measure(sink, settings, nodeFlags)).recordsPerSecond;
        });
        comparisons.push({ title: `${title}, records/s`, ours, theirs });
        continue;
      }
      const samples = await interleave(names, runs, (client) =>
        measure(sink, { ...shared, client, together: TOGETHER[client] !== flags['other-way'] }, nodeFlags),
      );
      rows.push([title, ...cellsOf(names, samples)]);
    }
  } finally {
    await Promise.all([sink.stop(), registry.stop()]);
  }
  if (against) return console.log(againstTable(comparisons));
  const header = ['Orders', 'Records/s', 'CPU µs', '× Confluent', '× KafkaJS'];
  const markdown = `${table(header, rows)}\n\n${describeRuns(runs, ms)}`;
  console.log(markdown);
  if (flags.publish) publish('docs/performance.md', 'avro', markdown);
}
