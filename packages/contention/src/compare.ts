import { DesignProcess } from './design-process';
import { type Design, type Measured, PERCENTILES, type Run, type Scenario } from './scenario';
import { median } from './statistics';

export interface Plan {
  designs: Design[];
  scenarios: Scenario[];
  runs: number;
  ms: number;
}

/** Each is the median over the runs, unless it says otherwise. */
export interface Figures {
  recordsPerSecond: number;
  /** The slowest run's rate, and the fastest's. */
  recordsPerSecondRange: [number, number];
  /** `max` is the longest wait of any run. */
  waitUs: Record<keyof typeof PERCENTILES, number>;
  fairness: number;
}

/** What `--json` prints for each combination. Fields may be added, but never renamed or removed. */
export type Result = Scenario & { design: string; runs: number; ms: number } & (
    | (Figures & { error?: undefined })
    | { error: string }
  );

const WARM_UP_MS = 150;

/** New threads start with cold code, so each count of threads warms up, and so does each path through the append. */
function needsWarmUp(scenario: Scenario, index: number, scenarios: Scenario[]): boolean {
  const earlier = scenarios.slice(0, index).filter(({ threads }) => threads >= scenario.threads);
  return !earlier.some(({ keys, memory }) => keys === scenario.keys && memory === scenario.memory);
}

/** The time for which threads append, which is nearly all of the time that the plan takes. */
export function durationMsOf({ designs, scenarios, runs, ms }: Plan): number {
  return designs.length * scenarios.length * (runs * ms + WARM_UP_MS);
}

export const describeScenario = ({ threads, partitions, keys, memory }: Scenario): string =>
  `threads ${threads}, partitions ${partitions}, keys ${keys}, memory ${memory}`;

function figuresOf(runs: Measured[]): Figures {
  const rates = runs.map(({ recordsPerSecond }) => Math.round(recordsPerSecond));
  const waits = Object.keys(PERCENTILES).map((name, index) => {
    const ofRuns = runs.map(({ waitsUs }) => waitsUs[index]);
    return [name, Number((name === 'max' ? Math.max(...ofRuns) : median(ofRuns)).toFixed(3))];
  });
  return {
    recordsPerSecond: Math.round(median(rates)),
    recordsPerSecondRange: [Math.min(...rates), Math.max(...rates)],
    waitUs: Object.fromEntries(waits),
    fairness: Number(median(runs.map(({ fairness }) => fairness)).toFixed(4)),
  };
}

/** One design's runs. After its first failure it runs no more, and none of its figures count. */
class Entrant {
  readonly process = new DesignProcess();
  readonly measured = new Map<Scenario, Measured[]>();
  error: string | undefined;

  constructor(readonly design: Design) {}

  async run(scenario: Scenario, ms: number, counts: boolean): Promise<void> {
    if (this.error) return;
    const run: Run = { ...scenario, design: this.design, ms };
    const outcome = await this.process.run(run);
    if ('error' in outcome) {
      this.error = `${outcome.error} (${describeScenario(scenario)})`;
      await this.process.stop();
    } else if (counts) this.measured.set(scenario, [...(this.measured.get(scenario) ?? []), outcome]);
  }
}

/** Measures every design in every scenario. `onScenario` is told of each one before it begins. */
export async function compare(
  plan: Plan,
  onScenario: (scenario: Scenario, index: number) => void,
): Promise<Result[]> {
  const { scenarios, runs, ms } = plan;
  const entrants = plan.designs.map((design) => new Entrant(design));
  try {
    for (const [index, scenario] of scenarios.entries()) {
      onScenario(scenario, index);
      if (needsWarmUp(scenario, index, scenarios))
        for (const entrant of entrants) await entrant.run(scenario, WARM_UP_MS, false);
      // The designs take turns, and each round starts one later, so a slow spell of the machine falls on them all.
      for (let round = 0; round < runs; round++) {
        for (let turn = 0; turn < entrants.length; turn++)
          await entrants[(round + turn) % entrants.length].run(scenario, ms, true);
      }
    }
  } finally {
    await Promise.all(entrants.map(({ process }) => process.stop()));
  }
  return scenarios.flatMap((scenario) =>
    entrants.map(({ design, error, measured }) => ({
      design: design.name,
      ...scenario,
      runs,
      ms,
      ...(error ? { error } : figuresOf(measured.get(scenario) ?? [])),
    })),
  );
}
