import { join } from 'node:path';
import type { Settings } from '../clients/protocol';
import { interleave } from '../lib/statistics';
import { Contestant, type Sample } from './contestant';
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
  /** One for each round, or none if the entrant failed. */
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

export async function measureRow(row: string, entrants: Entrant[], plan: Plan): Promise<Result[]> {
  const all = entrants.map((entrant) => new Series(entrant));
  for (const series of all) await series.prepare(row, plan);
  const samples = await interleave(all, plan.runs, (series) => series.measure(plan.ms));
  await Promise.all(all.map((series) => series.stop()));
  return all.map(({ entrant, version, error }, index) => ({
    entrant,
    version,
    samples: error ? [] : samples[index],
    error,
  }));
}
