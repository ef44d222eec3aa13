import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { readJson, writeJson } from '../lib/json-file';
import { describeRuns } from '../lib/publish';
import { Report } from '../lib/report';
import { interleave, summarize } from '../lib/statistics';
import { Crew, type Trial } from './crew';
import { loads, nameOf, type Results, scenarios, USUAL } from './matrix';
import { matrixTable, scalingTables, writeReport } from './report';
import { MAX_WRITERS, type Variant, variants } from './scenario';

const SCALING_THREADS = [1, 2, 8];
/** The few trials behind a verdict can afford to be this many times as long. */
const SCALING_STRETCH = 8;
const WARM_UP_MS = 400;

async function measureScaling(runs: number, ms: number): Promise<NonNullable<Results['scaling']>> {
  const crew = new Crew('segmented');
  const rate = async (threads: number): Promise<number> =>
    (await crew.trial({ ...USUAL, threads, keys: 'keyless', memory: 'ample' }, ms)).recordsPerSecond;
  await interleave(SCALING_THREADS, 1, rate);
  const samples = await interleave(SCALING_THREADS, runs, rate);
  await crew.stop();
  const rates = Object.fromEntries(SCALING_THREADS.map((threads, i) => [threads, summarize(samples[i])]));
  return { conditions: describeRuns(runs, ms), rates };
}

function medians(trials: Trial[]): Trial {
  const result = { ...trials[0] };
  for (const name of Object.keys(result) as (keyof Trial)[]) {
    result[name] = summarize(trials.map((trial) => trial[name])).median;
  }
  return result;
}

async function measureMatrix(runs: number, ms: number): Promise<NonNullable<Results['matrix']>> {
  const crews = (Object.keys(variants) as Variant[]).map((variant) => new Crew(variant));
  for (const crew of crews) {
    for (const load of loads) await crew.trial({ ...load, ...USUAL, threads: MAX_WRITERS }, WARM_UP_MS);
  }
  const trials: Record<string, Record<Variant, Trial>> = {};
  for (const scenario of scenarios) {
    console.error(nameOf(scenario));
    const samples = await interleave(crews, runs, (crew) => crew.trial(scenario, ms));
    const byVariant = crews.map(({ variant }, index) => [variant, medians(samples[index])]);
    trials[nameOf(scenario)] = Object.fromEntries(byVariant);
  }
  await Promise.all(crews.map((crew) => crew.stop()));
  return { conditions: describeRuns(runs, ms), trials };
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      runs: { type: 'string', default: '5' },
      ms: { type: 'string', default: '100' },
      publish: { type: 'boolean', default: false },
    },
  });
  const rows = chosen('rows', values.rows, ['scaling', 'matrix']);
  const runs = positiveInteger('runs', values.runs);
  const ms = positiveInteger('ms', values.ms);
  const report = new Report(values.publish);
  const file = join(report.directory, 'contention.json');
  const results = readJson<Results>(file, {});
  for (const row of rows) {
    if (row === 'scaling') {
      results.scaling = await measureScaling(runs, ms * SCALING_STRETCH);
      console.log(`${scalingTables(results.scaling).join('\n\n')}\n`);
    } else {
      results.matrix = await measureMatrix(runs, ms);
      console.log(`${matrixTable(results.matrix)}\n`);
    }
    writeJson(file, results);
    writeReport(report, results);
  }
  console.log(`Tables, JSON and charts are in ${report.directory}`);
}
