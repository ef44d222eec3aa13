import { rmSync } from 'node:fs';
import { againstTable } from '../lib/against';
import { describeRuns, PAGE, publish } from '../lib/publish';
import { publishHeadline } from './headline';
import { measureRow, type Plan, type Result } from './measure';
import { stopKafka } from './receivers';
import { comparisonOf, rowTable } from './report';
import { parseRequest, type Request } from './request';
import { type Entrant, rows } from './rows';
import { tables } from './tables';

/** Each entrant takes turns with its twin from the other checkout alone, so that their runs are close in time. */
async function compareRow(row: string, entrants: Entrant[], plan: Plan, checkout: string): Promise<Result[]> {
  const pairs: Result[][] = [];
  for (const entrant of entrants) {
    const workload = { ...entrant.workload, job: { ...entrant.workload.job, checkout } };
    const twin = { ...entrant, title: `${entrant.title} (the other checkout)`, workload };
    pairs.push(await measureRow(row, [entrant, twin], plan));
  }
  const whole = pairs.filter((pair) => pair.every(({ error }) => !error));
  console.log(`${againstTable(whole.map(([ours, theirs]) => comparisonOf(row, ours, theirs)))}\n`);
  return pairs.flat();
}

async function reportRow(row: string, plan: Plan, { entrantsOf, against }: Request): Promise<Result[]> {
  const entrants = entrantsOf(row);
  if (entrants.length === 0) return [];
  const results = await (against
    ? compareRow(row, entrants, plan, against)
    : measureRow(row, entrants, plan));
  if (!against) console.log(`${row}: ${rows[row].title}\n\n${rowTable(results)}\n`);
  for (const { entrant, error } of results.filter(({ error }) => error)) {
    console.error(`In row ${row}, "${entrant.title}" failed: ${error}\n`);
    process.exitCode = 1;
    // In case it was Kafka that failed.
    await stopKafka();
  }
  return results;
}

/** A table in which an entrant failed leaves the manual as it was. */
async function reportTable(name: string, request: Request): Promise<void> {
  const { rows: names, runs, ms, render } = tables[name];
  const plan = request.planWith(runs, ms);
  const results: Record<string, Result[]> = {};
  for (const row of names) results[row] = await reportRow(row, plan, request);
  const failed = Object.values(results).some((row) => row.some(({ error }) => error));
  if (failed || !request.isWhole) return;
  const markdown = `${render(results)}\n\n${describeRuns(plan.runs, plan.ms)}`;
  console.log(`${markdown}\n`);
  if (!request.publish) return;
  publish(PAGE, name, markdown);
  publishHeadline();
}

/** Each table replaces its own earlier result as soon as it ends, and no other. */
export async function run(args: string[]): Promise<void> {
  const request = parseRequest(args);
  const plan = request.planWith(5, 2000);
  if (plan.profiles) rmSync(plan.profiles, { recursive: true, force: true });
  for (const row of request.rows) await reportRow(row, plan, request);
  for (const name of request.tables) await reportTable(name, request);
  await stopKafka();
  if (plan.profiles) console.log(`Profiles, one for each thread, are under ${plan.profiles}`);
}
