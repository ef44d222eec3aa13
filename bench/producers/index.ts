import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import { parseField } from '../clients/protocol';
import { againstTable, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { scratchDirectory } from '../lib/paths';
import { describeRuns } from '../lib/publish';
import { Report } from '../lib/report';
import { publishHeadline } from './headline';
import { measureRow, type Plan, type Result } from './measure';
import { stopKafka } from './receivers';
import { comparisonOf, rowChart, rowTable } from './report';
import { type Entrant, rows } from './rows';

const PROFILES = join(scratchDirectory, 'profiles/producers');
const CHARTED_ROW = 'keyed';

interface Request {
  /** The entrants to measure, by row. */
  chosenRows: [string, Entrant[]][];
  plan: Plan;
  publish: boolean;
  against?: string;
}

function parse(args: string[]): Request {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      clients: { type: 'string' },
      only: { type: 'string' },
      runs: { type: 'string', default: '7' },
      ms: { type: 'string', default: '500' },
      set: { type: 'string', multiple: true, default: [] },
      'cpu-prof': { type: 'boolean', default: false },
      against: { type: 'string' },
      publish: { type: 'boolean', default: false },
    },
  });
  if (values.publish && (values.clients || values.only || values.set.length > 0 || values['cpu-prof'])) {
    throw new Error(
      'A published row is whole and has default options: drop --clients, --only, --set and --cpu-prof.',
    );
  }
  const against = otherCheckout(values);
  const rowIds = chosen('rows', values.rows, Object.keys(rows));
  const names = chosen(
    'clients',
    values.clients,
    against ? ['millrace'] : (Object.keys(clients) as ClientName[]),
  );
  const known = new Set(rowIds.flatMap((row) => rows[row].entrants.map(({ id }) => id)));
  const ids = chosen('only', values.only, [...known]);
  const isChosen = ({ id, client }: Entrant): boolean => ids.includes(id) && names.includes(client);
  const options = values.set.map(parseField).map(([name, value]) => [`option.${name}`, value]);
  return {
    chosenRows: rowIds.map((row) => [row, rows[row].entrants.filter(isChosen)]),
    plan: {
      runs: positiveInteger('runs', values.runs),
      ms: positiveInteger('ms', values.ms),
      settings: Object.fromEntries(options),
      profiles: values['cpu-prof'] ? PROFILES : undefined,
    },
    publish: values.publish,
    against,
  };
}

/** A row in which an entrant failed is shown, but leaves the manual as it was. */
async function reportRow(row: string, entrants: Entrant[], { plan, publish }: Request): Promise<Result[]> {
  const { title } = rows[row];
  const results = await measureRow(row, entrants, plan);
  console.log(`${title}\n\n${rowTable(results, { diagnostics: true })}\n`);
  if (results.some(({ error }) => error)) return results;
  const report = new Report('docs/performance.md', publish);
  const chart = row === CHARTED_ROW ? [report.chart(row, title, rowChart(title, results))] : [];
  report.section(row, [
    ...chart,
    rowTable(results),
    `\`--rows ${row}\`. ${describeRuns(plan.runs, plan.ms)}`,
  ]);
  if (publish) publishHeadline(row, results);
  return results;
}

/** Each entrant takes turns with its twin from the other checkout alone, so that their runs are close in time. */
async function compareRow(row: string, entrants: Entrant[], { plan, against }: Request): Promise<Result[]> {
  const pairs: Result[][] = [];
  for (const entrant of entrants) {
    const workload = { ...entrant.workload, job: { ...entrant.workload.job, checkout: against } };
    const twin = { ...entrant, title: `${entrant.title} (the other checkout)`, workload };
    pairs.push(await measureRow(row, [entrant, twin], plan));
  }
  const whole = pairs.filter((pair) => pair.every(({ error }) => !error));
  console.log(`${againstTable(whole.map(([ours, theirs]) => comparisonOf(row, ours, theirs)))}\n`);
  return pairs.flat();
}

/** Measures the chosen rows. Each replaces its own earlier result as soon as it ends, and no other. */
export async function run(args: string[]): Promise<void> {
  const request = parse(args);
  if (request.plan.profiles) rmSync(PROFILES, { recursive: true, force: true });
  for (const [row, entrants] of request.chosenRows) {
    if (entrants.length === 0) continue;
    const results = await (request.against ? compareRow : reportRow)(row, entrants, request);
    for (const { entrant, error } of results.filter(({ error }) => error)) {
      console.error(`In row ${row}, "${entrant.title}" failed: ${error}\n`);
      process.exitCode = 1;
      // In case it was Kafka that failed.
      await stopKafka();
    }
  }
  await stopKafka();
  if (request.plan.profiles) console.log(`Profiles, one for each thread, are under ${PROFILES}`);
}
