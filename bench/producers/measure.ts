import type { Settings } from '../clients/protocol';
import { describeRuns } from '../lib/publish';
import { interleave, type Summary, summarize } from '../lib/statistics';
import { Contestant, type Sample } from './contestant';
import type { Entrant } from './rows';
import { settingsFor } from './settings';

export interface Plan {
  runs: number;
  ms: number;
  /** For millrace only, while tuning it. */
  settings: Settings;
  nodeFlags: string[];
}

export type Figures = { [Name in keyof Sample]: Summary };

export interface EntrantResult {
  version: string;
  settings: Settings;
  figures: Figures;
  /** Why there are no figures. */
  error?: string;
}

export interface RowResult {
  conditions: string;
  entrants: Record<string, EntrantResult>;
}

/** The limit on a run that is bounded by its count. */
const COUNTED_RUN_MS = 60_000;

function summarizeSamples(samples: Sample[]): Figures {
  const names = Object.keys(samples[0] ?? {}) as (keyof Sample)[];
  const series = names.map((name) => [name, samples.flatMap((sample) => sample[name] ?? [])] as const);
  return Object.fromEntries(
    series.filter(([, values]) => values.length > 0).map(([name, values]) => [name, summarize(values)]),
  );
}

/** One entrant's runs. If one fails, the others' figures still stand. */
class Series {
  readonly result: EntrantResult;
  #contestant?: Contestant;

  constructor(
    row: string,
    readonly entrant: Entrant,
    private readonly plan: Plan,
  ) {
    const settings = { ...settingsFor(row, entrant), ...(entrant.client === 'millrace' && plan.settings) };
    this.result = { version: '', settings, figures: {} };
  }

  async #attempt<T>(work: (contestant: Contestant) => Promise<T>): Promise<T | undefined> {
    if (this.result.error) return undefined;
    try {
      return await work(this.#contestant ?? (await this.#start()));
    } catch (error) {
      this.result.error = (error as Error).message;
      await this.stop();
      return undefined;
    }
  }

  async #start(): Promise<Contestant> {
    const nodeFlags = this.entrant.client === 'millrace' ? this.plan.nodeFlags : [];
    this.#contestant = await Contestant.start(this.entrant, nodeFlags);
    await this.#contestant.open(this.result.settings);
    await this.#contestant.warmUp();
    this.result.version = this.#contestant.version;
    return this.#contestant;
  }

  async prepare(): Promise<void> {
    await this.#attempt(async () => {});
  }

  async measure(): Promise<Sample> {
    const { records } = this.entrant.workload;
    const limit = records ? { ms: COUNTED_RUN_MS, records } : { ms: this.plan.ms };
    const sample = await this.#attempt((contestant) => contestant.run(limit));
    if (records) await this.stop();
    return sample ?? {};
  }

  async stop(): Promise<void> {
    await this.#contestant?.stop();
    this.#contestant = undefined;
  }
}

export async function measureRow(row: string, entrants: Entrant[], plan: Plan): Promise<RowResult> {
  const all = entrants.map((entrant) => new Series(row, entrant, plan));
  for (const series of all) await series.prepare();
  const samples = await interleave(all, plan.runs, (series) => series.measure());
  await Promise.all(all.map((series) => series.stop()));
  const results = all.map(({ entrant, result }, index) => [
    entrant.id,
    result.error ? result : { ...result, figures: summarizeSamples(samples[index]) },
  ]);
  return { conditions: describeRuns(plan.runs, plan.ms), entrants: Object.fromEntries(results) };
}
