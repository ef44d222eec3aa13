import type { Summary } from '../lib/statistics';
import type { Trial } from './crew';
import { type KeyPattern, keyPatterns, type Memory, memories, type Scenario, type Variant } from './scenario';

export const THREAD_STEPS = [1, 2, 4, 8, 16];
export const PARTITION_STEPS = [1, 12, 100, 1000];
/** Each of the two stays here while the other varies. */
export const USUAL = { threads: 4, partitions: 12 };

export const loads = (Object.keys(memories) as Memory[]).flatMap((memory) =>
  (Object.keys(keyPatterns) as KeyPattern[]).map((keys) => ({ keys, memory })),
);

export const scenarios: Scenario[] = loads.flatMap((load) => [
  ...THREAD_STEPS.map((threads) => ({ ...load, ...USUAL, threads })),
  ...PARTITION_STEPS.filter((partitions) => partitions !== USUAL.partitions).map((partitions) => ({
    ...load,
    ...USUAL,
    partitions,
  })),
]);

export const nameOf = ({ keys, memory, threads, partitions }: Scenario): string =>
  `${keys}, ${memory}, ${threads} threads, ${partitions} partitions`;

interface Measured {
  conditions: string;
}

export interface Results {
  /** The product's rate, by the number of threads. */
  scaling?: Measured & { rates: Record<number, Summary> };
  /** Medians, by the scenario's name. */
  matrix?: Measured & { trials: Record<string, Record<Variant, Trial>> };
}
