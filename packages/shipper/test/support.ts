import { appendFileSync, readFileSync } from 'node:fs';
import { startBroker } from 'millrace/testing';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { makeAgentPlan } from '../../cli/src/agent/plan';
import { readSettings } from '../../cli/src/agent/settings';
import { parseFlags } from '../../cli/src/flags';
import { produceFlags } from '../../cli/src/produce/flags';
import { makePlan } from '../../cli/src/produce/plan';
import { scratch } from '../../cli/test/support';
import { parseCheckpoint } from '../src/checkpoint/format';
import { Run } from '../src/run';
import { ship } from '../src/ship';

const workerUrl = new URL('../../../dist/ship-worker.cjs', import.meta.url).href;

/** Runs the shipper in this process, where `tuning` can set sizes that no flag does. */
export function startShipper(args, tuning = {}) {
  return start(async (warn) => {
    const { values: flags, operands } = parseFlags(produceFlags, args);
    return { ...(await makePlan(flags, operands, warn)), threads: flags.threads ?? 1, ...tuning };
  });
}

/** The same for an agent's file, whose paths must be absolute. */
export function startAgent(file, tuning = {}) {
  return start(async (warn) => ({ ...(await makeAgentPlan(readSettings(file), warn)), ...tuning }));
}

function start(planOf) {
  const interrupt = new AbortController();
  const warnings = [];
  const records = [];
  const output = {
    warn: (message) => void warnings.push(message),
    async print(lines) {
      for (const line of lines) records.push(JSON.parse(line));
    },
  };
  const values = () => records.map(({ value }) => value);
  const run = new Run(output, interrupt.signal);
  const done = (async () => {
    const summary = await ship(await planOf(output.warn), run, workerUrl);
    return { summary, warnings, records, values: values() };
  })();
  const stop = () => {
    interrupt.abort();
    return done;
  };
  onTestFinished(() => stop().catch(() => {}));
  return { done, stop, warnings, values, totals: run.totals, run };
}

export const shipNow = (args, tuning = {}) => startShipper(args, tuning).done;
export const dryRun = (args, tuning = {}) => shipNow(['--dry-run', ...args], tuning);

/** A dry run that follows. It never rescans, so notifications must find everything. */
export function follow(...args) {
  const shipper = startShipper(['--dry-run', '--follow', ...args], { rescanMs: 1e9 });
  return { ...shipper, sees: (...values) => eventually(() => expect(shipper.values()).toEqual(values)) };
}

/** An embedded broker with the topic "logs", and the flags that ship to it. */
export async function logsBroker(options = {}) {
  const broker = await startBroker(options);
  onTestFinished(() => broker.close());
  const values = () => broker.records('logs').map(({ value }) => String(value));
  return { broker, values, to: ['-b', broker.address, '-t', 'logs'] };
}

export const numbered = (from, to, prefix = 'line') =>
  Array.from({ length: to - from }, (_, index) => `${prefix} ${from + index}`);

export const asText = (lines) => lines.map((line) => `${line}\n`).join('');

/** A folder, a broker, and the flags that ship from one to the other with a checkpoint. */
export async function withCheckpoint() {
  const files = scratch();
  const logs = await logsBroker();
  const checkpoint = files.path('checkpoint');
  const flags = [...logs.to, '--checkpoint', checkpoint];
  const saved = () => parseCheckpoint(readFileSync(checkpoint, 'utf8')).files;
  return { ...files, ...logs, checkpoint, flags, saved, resume: (...args) => shipNow([...flags, ...args]) };
}

/** A folder, a broker, and an agent's file that has these inputs. Relative `paths` and `transform` lie in the folder. */
export async function withAgent(inputs, top = {}, brokerOptions = {}) {
  const files = scratch();
  const logs = await logsBroker({
    topics: ['logs'],
    partitions: 1,
    autoCreateTopics: false,
    ...brokerOptions,
  });
  const checkpoint = files.path('checkpoint');
  const inFolder = (input) =>
    Object.fromEntries(
      Object.entries(input).map(([key, value]) => [
        key,
        /paths|transform|rejects/.test(key) ? files.path(value) : value,
      ]),
    );
  const settings = {
    brokers: logs.broker.address,
    checkpoint,
    topic: 'logs',
    ...top,
    inputs: inputs.map(inFolder),
  };
  const file = files.write('agent.yaml', JSON.stringify(settings));
  return {
    ...{ ...files, ...logs, checkpoint, file },
    committed: (topic = 'logs') => logs.broker.committedRecords(topic).map(({ value }) => String(value)),
    append: (name, lines) => appendFileSync(files.path(name), asText(lines)),
    start: (tuning) => startAgent(file, tuning),
  };
}
