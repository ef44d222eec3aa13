import { type Design, type Measured, PERCENTILES, type Scenario } from './scenario';
import { median } from './statistics';
import { TrialProcess } from './trial-process';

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
const START_MS = 100;

/** About how long the plan takes. */
export function durationMsOf({ designs, scenarios, runs, ms }: Plan): number {
  return designs.length * scenarios.length * (START_MS + WARM_UP_MS + runs * ms);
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

/** Returns each design's runs in one scenario, and notes in `errors` the designs that fail. */
async function measure(
  plan: Plan,
  scenario: Scenario,
  errors: Map<Design, string>,
): Promise<Map<Design, Measured[]>> {
  const trials = plan.designs
    .filter((design) => !errors.has(design))
    .map((design) => ({
      design,
      process: new TrialProcess({ ...scenario, design }),
      runs: [] as Measured[],
    }));
  try {
    // The designs take turns, and each round starts one later, so a slow spell of the machine falls on them all.
    for (let round = 0; round <= plan.runs; round++) {
      for (let turn = 0; turn < trials.length; turn++) {
        const { design, process, runs } = trials[(round + turn) % trials.length];
        if (errors.has(design)) continue;
        const isWarmUp = round === 0;
        const outcome = await process.run(isWarmUp ? WARM_UP_MS : plan.ms);
        if ('error' in outcome) {
          errors.set(design, `${outcome.error} (${describeScenario(scenario)})`);
          await process.stop();
        } else if (!isWarmUp) runs.push(outcome);
      }
    }
  } finally {
    await Promise.all(trials.map(({ process }) => process.stop()));
  }
  return new Map(trials.map(({ design, runs }) => [design, runs]));
}

/** Measures every design in every scenario. A design that fails once runs no more, and none of its figures count. */
export async function compare(
  plan: Plan,
  onScenario: (scenario: Scenario, index: number) => void,
): Promise<Result[]> {
  const { designs, scenarios, runs, ms } = plan;
  const errors = new Map<Design, string>();
  const measured: Map<Design, Measured[]>[] = [];
  for (const [index, scenario] of scenarios.entries()) {
    onScenario(scenario, index);
    measured.push(await measure(plan, scenario, errors));
  }
  return scenarios.flatMap((scenario, index) =>
    designs.map((design) => {
      const error = errors.get(design);
      const outcome = error === undefined ? figuresOf(measured[index].get(design) ?? []) : { error };
      return { design: design.name, ...scenario, runs, ms, ...outcome };
    }),
  );
}
