import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import type { Settings } from '../clients/protocol';
import { chosen, positiveInteger } from '../lib/arguments';
import { figure } from '../lib/format';
import { Contestant, type Sample } from './contestant';
import { stopKafka } from './receivers';
import { type Entrant, rows } from './rows';
import { searchSpace } from './search-space';
import { saveSettings } from './settings';

const SETTLE_MS = 150;
/** A change must win by more than this, or noise would choose. */
const MARGIN = 1.03;

const score = ({ latencyP50Ms, recordsPerSecond = 0 }: Sample): number =>
  latencyP50Ms ? 1 / latencyP50Ms : recordsPerSecond;

async function sweep(entrant: Entrant, ms: number): Promise<Settings> {
  const { start, changes } = searchSpace(entrant);
  const contestant = await Contestant.start(entrant);

  async function trial(settings: Settings, label: string): Promise<number> {
    await contestant.open(settings);
    try {
      await contestant.run({ ms: SETTLE_MS });
      // Noise only ever slows a run, so the better of two is the truer.
      const result = Math.max(score(await contestant.run({ ms })), score(await contestant.run({ ms })));
      console.log(`  ${figure(result).padStart(7)}  ${label}`);
      return result;
    } catch (error) {
      console.log(`  invalid  ${label}: ${(error as Error).message}`);
      return 0;
    }
  }

  await contestant.open(start);
  await contestant.warmUp();
  let best = { settings: start, score: await trial(start, JSON.stringify(start)) };
  for (const change of changes) {
    const settings = { ...best.settings, ...change };
    const result = await trial(settings, JSON.stringify(change));
    if (result > best.score * MARGIN) best = { settings, score: result };
  }
  await contestant.stop();
  return best.settings;
}

/** Finds each client's best settings for each row, one change at a time, and records them. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      clients: { type: 'string' },
      ms: { type: 'string', default: '300' },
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
