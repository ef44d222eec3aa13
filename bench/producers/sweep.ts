import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import type { Settings } from '../clients/protocol';
import { chosen, positiveInteger } from '../lib/arguments';
import { figure } from '../lib/format';
import { interleave } from '../lib/statistics';
import { Contestant, type Sample } from './contestant';
import { stopKafka } from './receivers';
import { type Entrant, rows } from './rows';
import { searchSpace } from './search-space';
import { saveSettings } from './settings';

const SETTLE_MS = 80;
const ROUNDS = 3;

const score = ({ latencyP50Ms, recordsPerSecond = 0 }: Sample): number =>
  latencyP50Ms ? 1 / latencyP50Ms : recordsPerSecond;

/** Returns the changes to `start`, worst first. */
async function rank(
  contestant: Contestant,
  start: Settings,
  changes: Settings[],
  ms: number,
): Promise<Settings[]> {
  const scores = await interleave(changes, ROUNDS, async (change) => {
    await contestant.open({ ...start, ...change });
    try {
      await contestant.run({ ms: SETTLE_MS });
      return score(await contestant.run({ ms }));
    } catch (error) {
      console.log(`  ${JSON.stringify(change)} is invalid: ${(error as Error).message}`);
      return Number.NaN;
    }
  });
  // Noise only ever slows a run, so the best is the truest.
  const ranked = changes
    .map((change, index) => ({ change, best: Math.max(...scores[index]) || 0 }))
    .sort((a, b) => a.best - b.best);
  for (const { change, best } of ranked)
    console.log(`  ${figure(best).padStart(7)}  ${JSON.stringify(change)}`);
  return ranked.map(({ change }) => change);
}

/** Tries each change alone, and then the best one against all that helped taken together. */
async function sweep(entrant: Entrant, ms: number): Promise<Settings> {
  const { start, changes } = searchSpace(entrant);
  const contestant = await Contestant.start(entrant);
  await contestant.open(start);
  await contestant.warmUp();
  const unchanged = {};
  const ranked = await rank(contestant, start, [unchanged, ...changes], ms);
  const helped = ranked.slice(ranked.indexOf(unchanged) + 1);
  const finalists = [helped[helped.length - 1], Object.assign({}, ...helped)];
  const best = helped.length > 1 ? (await rank(contestant, start, finalists, ms))[1] : helped[0];
  await contestant.stop();
  return { ...start, ...best };
}

/** Finds each client's best settings for each row, and records them. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      clients: { type: 'string' },
      ms: { type: 'string', default: '200' },
    },
  });
  const names = chosen('clients', values.clients, Object.keys(clients) as ClientName[]);
  const ms = positiveInteger('ms', values.ms);
  for (const row of chosen('rows', values.rows, Object.keys(rows))) {
    if (rows[row].tunedAs) continue;
    for (const entrant of rows[row].entrants) {
      if (entrant.settings || !names.includes(entrant.client)) continue;
      if (searchSpace(entrant).changes.length === 0) continue;
      console.log(`${row}: ${entrant.title}`);
      saveSettings(row, entrant, await sweep(entrant, ms));
    }
  }
  await stopKafka();
}
