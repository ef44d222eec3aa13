import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createRegistry } from 'millrace/schema-registry';
import { startApicurio } from '../../test/support/apicurio.js';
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
import { ORDER_SCHEMA } from './orders';

const PARTITIONS = 12;
const WARM_UP_MS = 1000;

const LINES = {
  millrace: { label: 'millrace', client: 'millrace', together: false },
  confluent: { label: 'Confluent, awaiting each record', client: 'confluent', together: false },
  'confluent-all': { label: 'Confluent, by Promise.all', client: 'confluent', together: true },
  kafkajs: { label: 'KafkaJS, awaiting each record', client: 'kafkajs', together: false },
  'kafkajs-all': { label: 'KafkaJS, by Promise.all', client: 'kafkajs', together: true },
} as const;

const FLAGS = {
  only: { type: 'string' },
  runs: { type: 'string', default: '5' },
  ms: { type: 'string', default: '2000' },
  registry: { type: 'string' },
  'cpu-prof': { type: 'boolean', default: false },
  publish: { type: 'boolean', default: false },
} as const;

/** One process, which sends to a new topic. The sink must have received exactly what it counted. */
async function measure(
  sink: Receiver,
  settings: Omit<Job, 'topic' | 'brokers'>,
  nodeFlags: string[],
): Promise<Result> {
  const topic = await sink.createTopic(PARTITIONS);
  await createRegistry({ url: settings.registryUrl }).avro({ topic, schema: ORDER_SCHEMA, register: true });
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

function report(names: (keyof typeof LINES)[], samples: Result[][]): string {
  const rates = samples.map((results) => results.map(({ recordsPerSecond }) => recordsPerSecond));
  const ours = rates[names.indexOf('millrace')];
  const rows = names.map((name, index) => [
    LINES[name].label,
    withSpread(summarize(rates[index])),
    figure(summarize(samples[index].map((result) => result.cpuMicrosecondsPerRecord)).median),
    ours && name !== 'millrace' ? withSpread(summarizeRatios(ours, rates[index])) : '',
  ]);
  return table(['Client', 'Records/s', 'CPU µs a record', 'millrace ÷ this'], rows);
}

/** Objects to acknowledged Avro records, each client with its own serializer for Schema Registry. */
export async function run(args: string[]): Promise<void> {
  const { values: flags } = parseArgs({ args, options: FLAGS });
  const names = chosen('only', flags.only, Object.keys(LINES) as (keyof typeof LINES)[]);
  const [runs, ms] = [positiveInteger('runs', flags.runs), positiveInteger('ms', flags.ms)];
  const profiles = join(scratchDirectory, 'profiles/avro');
  // KafkaJS sets a negative timer in each process.
  const nodeFlags = ['--disable-warning=TimeoutNegativeWarning'];
  if (flags['cpu-prof']) nodeFlags.push('--cpu-prof', `--cpu-prof-dir=${profiles}`);
  if (names.some((name) => name !== 'millrace'))
    for (const install of [registryPeers, npmPeers, confluentAddon]) install();

  const registry = flags.registry ? { url: flags.registry, stop() {} } : await startApicurio();
  const sink = await startSink();
  try {
    const samples = await interleave(names, runs, (name) => {
      const { client, together } = LINES[name];
      return measure(
        sink,
        { client, together, registryUrl: registry.url, warmUpMs: WARM_UP_MS, ms },
        nodeFlags,
      );
    });
    const markdown = `${report(names, samples)}\n\n${describeRuns(runs, ms)}`;
    console.log(markdown);
    if (flags.publish) publish('docs/schema-registry.md', 'avro', markdown);
  } finally {
    await Promise.all([sink.stop(), registry.stop()]);
  }
}
