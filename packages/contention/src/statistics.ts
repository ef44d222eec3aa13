export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The smallest of the ascending values that at least `rank` percent of them do not exceed. */
export const percentile = (ascending: ArrayLike<number>, rank: number): number =>
  ascending[Math.ceil((rank * ascending.length) / 100) - 1];

export function median(values: number[]): number {
  const ascending = values.toSorted((a, b) => a - b);
  return (ascending[(values.length - 1) >> 1] + ascending[values.length >> 1]) / 2;
}

/** Jain's index. */
export const fairness = (counts: number[]): number =>
  sum(counts) ** 2 / (counts.length * sum(counts.map((count) => count ** 2)));
