import type { Sink } from '../lib/sink';
import type { Shipper } from './shippers';

export interface Setting {
  sink: Sink;
  /** millrace comes first. */
  shippers: Shipper[];
  runs: number;
  backlogBytes: number;
  lines: number;
  seconds: number;
}

/** Lines of the table by their titles. Each shipper has a figure for each run, or none if it cannot do the job. */
export type Figures = Record<string, number[][]>;

export const PARTITIONS = 12;
