import { interleave } from '../lib/statistics';
import { Crew, type Trial } from './crew';
import {
  type KeyPattern,
  keyPatterns,
  MAX_WRITERS,
  type Memory,
  memories,
  type Scenario,
  type Variant,
  variants,
} from './scenario';

export const STEPS = { threads: [1, 2, 4, 8, 16], partitions: [1, 12, 100, 1000] };
/** Each of the two stays here while the other varies. */
export const USUAL = { threads: 4, partitions: 12 };

const WARM_UP_MS = 400;

export type Load = Pick<Scenario, 'keys' | 'memory'>;

export const loads: Load[] = (Object.keys(memories) as Memory[]).flatMap((memory) =>
  (Object.keys(keyPatterns) as KeyPattern[]).map((keys) => ({ keys, memory })),
);

/** Measures every design in the scenarios that are asked for. Its threads start once, and each scenario runs once. */
export class Matrix {
  readonly #crews = (Object.keys(variants) as Variant[]).map((variant) => new Crew(variant));
  readonly #measured = new Map<string, Trial[][]>();

  constructor(
    private readonly runs: number,
    private readonly ms: number,
  ) {}

  /** The trials of each design, in the order of `variants`. */
  async trials(scenario: Scenario): Promise<Trial[][]> {
    if (this.#measured.size === 0) await this.#warmUp();
    const name = `${scenario.keys}, ${scenario.memory}, ${scenario.threads} threads, ${scenario.partitions} partitions`;
    let trials = this.#measured.get(name);
    if (trials) return trials;
    console.error(name);
    trials = await interleave(this.#crews, this.runs, (crew) => crew.trial(scenario, this.ms));
    this.#measured.set(name, trials);
    return trials;
  }

  async #warmUp(): Promise<void> {
    for (const crew of this.#crews) {
      for (const load of loads) await crew.trial({ ...load, ...USUAL, threads: MAX_WRITERS }, WARM_UP_MS);
    }
  }

  async stop(): Promise<void> {
    await Promise.all(this.#crews.map((crew) => crew.stop()));
  }
}
