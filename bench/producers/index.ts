import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import { parseField } from '../clients/protocol';
import { chosen, positiveInteger } from '../lib/arguments';
import { readJson, writeJson } from '../lib/json-file';
import { scratchDirectory } from '../lib/paths';
import { Report } from '../lib/report';
import { publishHeadline } from './headline';
import { measureRow, type Plan, type RowResult } from './measure';
import { stopKafka } from './receivers';
import { type Results, rowTable, targetTable, writeReport } from './report';
import { rows } from './rows';

const PROFILES = join(scratchDirectory, 'profiles');

function parse(args: string[]): { rowIds: string[]; names: ClientName[]; plan: Plan; publish: boolean } {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      clients: { type: 'string' },
      runs: { type: 'string', default: '5' },
      ms: { type: 'string', default: '1000' },
      set: { type: 'string', multiple: true, default: [] },
      'cpu-prof': { type: 'boolean', default: false },
      publish: { type: 'boolean', default: false },
    },
  });
  if (values.publish && (values.clients || values.set.length > 0 || values['cpu-prof'])) {
    throw new Error(
      'A published row has all its clients and default options: drop --clients, --set and --cpu-prof.',
    );
  }
  const options = values.set.map(parseField).map(([name, value]) => [`option.${name}`, value]);
  return {
    rowIds: chosen('rows', values.rows, Object.keys(rows)),
    names: chosen('clients', values.clients, Object.keys(clients) as ClientName[]),
    plan: {
      runs: positiveInteger('runs', values.runs),
      ms: positiveInteger('ms', values.ms),
      settings: Object.fromEntries(options),
      nodeFlags: values['cpu-prof'] ? ['--cpu-prof', `--cpu-prof-dir=${PROFILES}`] : [],
    },
    publish: values.publish,
  };
}

const hasFailed = ({ entrants }: RowResult): boolean => Object.values(entrants).some(({ error }) => error);

/** Measures the chosen rows. Each replaces its own earlier result as soon as it ends, and no other. */
export async function run(args: string[]): Promise<void> {
  const { rowIds, names, plan, publish } = parse(args);
  const report = new Report(publish);
  const file = join(report.directory, 'producers.json');
  const fresh: Results = {};
  for (const row of rowIds) {
    const entrants = rows[row].entrants.filter(({ client }) => names.includes(client));
    if (entrants.length === 0) continue;
    fresh[row] = await measureRow(row, entrants, plan);
    console.log(`${rows[row].title}\n\n${rowTable(row, fresh[row])}\n`);
    // In case it was Kafka that failed.
    if (hasFailed(fresh[row])) await stopKafka();
    const results = { ...readJson<Results>(file, {}), ...fresh };
    writeJson(file, results);
    writeReport(report, results);
    if (publish) publishHeadline(results);
  }
  await stopKafka();
  console.log(`${targetTable(fresh)}\n\nTables, JSON and charts are in ${report.directory}`);
  if (plan.nodeFlags.length > 0) console.log(`Profiles, one for each thread, are in ${PROFILES}`);
  if (Object.values(fresh).some(hasFailed)) process.exitCode = 1;
}
