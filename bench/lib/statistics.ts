export interface Summary {
  median: number;
  min: number;
  max: number;
}

/** The smallest of the ascending values that at least `share` of them do not exceed. */
export function percentile(ascending: ArrayLike<number>, share: number): number {
  return ascending[Math.max(0, Math.ceil(share * ascending.length) - 1)];
}

export function summarize(values: readonly number[]): Summary {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return {
    median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2,
    min: sorted[0],
    max: sorted[sorted.length - 1],
  };
}

/** Divides each round's figure by the reference's of the same round, which cancels the machine's slow drift. */
export function summarizeRatios(values: readonly number[], references: readonly number[]): Summary {
  return summarize(values.map((value, round) => value / references[round]));
}

/**
 * Measures every entrant once a round, so that a slow spell of the machine falls on all of them.
 * Each round starts one entrant later. Returns each entrant's samples.
 */
export async function interleave<Entrant, Sample>(
  entrants: readonly Entrant[],
  rounds: number,
  measure: (entrant: Entrant) => Promise<Sample>,
): Promise<Sample[][]> {
  const samples = entrants.map((): Sample[] => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < entrants.length; turn++) {
      const index = (round + turn) % entrants.length;
      samples[index].push(await measure(entrants[index]));
    }
  }
  return samples;
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
