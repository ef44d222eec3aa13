import { join } from 'node:path';
import type { Settings } from '../clients/protocol';
import { interleave } from '../lib/statistics';
import { Contestant, type Sample } from './contestant';
import { dataFile } from './data';
import { metricsOf } from './metrics';
import type { Entrant } from './rows';
import { settingsFor } from './settings';

export interface Plan {
  runs: number;
  ms: number;
  /** For millrace only, while tuning it. */
  settings: Settings;
  /** The folder under which each of millrace's entrants leaves its profiles. */
  profiles?: string;
}

export interface Result {
  entrant: Entrant;
  version: string;
  /** The mean of a record's key, trace id and value. */
  recordBytes: number;
  /** One for each round that the entrant ran, or none if it failed. */
  samples: Sample[];
  error?: string;
}

/** One entrant's process and runs. If it fails, the others' figures still stand. */
class Series {
  version = '';
  error?: string;
  #contestant?: Contestant;

  constructor(readonly entrant: Entrant) {}

  async prepare(row: string, { settings, profiles }: Plan): Promise<void> {
    const { entrant } = this;
    const ours = entrant.client === 'millrace';
    const folder = entrant.workload.job?.checkout ? `${entrant.id}-other` : entrant.id;
    const flags = ours && profiles ? ['--cpu-prof', `--cpu-prof-dir=${join(profiles, row, folder)}`] : [];
    await this.#attempt(async () => {
      this.#contestant = await Contestant.start(entrant, flags);
      await this.#contestant.open({ ...settingsFor(row, entrant), ...(ours && settings) });
      await this.#contestant.warmUp();
      this.version = this.#contestant.version;
    });
  }

  async measure(ms: number): Promise<Sample> {
    return (await this.#attempt(async () => this.#contestant?.run({ ms }))) ?? {};
  }

  async #attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.error = (error as Error).message;
      await this.stop();
      return undefined;
    }
  }

  async stop(): Promise<void> {
    await this.#contestant?.stop();
    this.#contestant = undefined;
  }
}

/** A peer with less than this share of the best peer's rate runs only the first round. */
const CONTENDER_SHARE = 0.6;

function contendersOf(all: Series[], first: Sample[]): Series[] {
  if (metricsOf(all[0].entrant)[0] !== 'recordsPerSecond') return all;
  const isPeer = (index: number): boolean => all[index].entrant.client !== 'millrace';
  const rates = first.map(({ recordsPerSecond = 0 }, index) => (isPeer(index) ? recordsPerSecond : 0));
  return all.filter((_, index) => !isPeer(index) || rates[index] >= CONTENDER_SHARE * Math.max(...rates));
}

export async function measureRow(row: string, entrants: Entrant[], plan: Plan): Promise<Result[]> {
  const all = entrants.map((entrant) => new Series(entrant));
  for (const series of all) await series.prepare(row, plan);
  const measure = (series: Series): Promise<Sample> => series.measure(plan.ms);
  const first = (await interleave(all, 1, measure)).flat();
  const contenders = contendersOf(all, first);
  const rest = await interleave(contenders, plan.runs - 1, measure);
  await Promise.all(all.map((series) => series.stop()));
  return all.map(({ entrant, version, error }, index) => ({
    entrant,
    version,
    recordBytes: dataFile(entrant.workload.data).meanBytes,
    samples: error ? [] : [first[index], ...(rest[contenders.indexOf(all[index])] ?? [])],
    error,
  }));
}
