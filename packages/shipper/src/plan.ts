import type { ProducerOptions } from 'millrace';
import type { Operands } from './input/operands';
import type { Recipe } from './pipeline/task';

/** What a run is to do, checked. */
export interface Plan {
  operands: Operands;
  recipe: Recipe;
  /** Absent in a dry run. */
  kafka?: { options: ProducerOptions; topic: string };
  threads: number;
  follow: boolean;
  /** Whether files must be recognised again, in this run or a later one. */
  keepsPlaces: boolean;
  checkpoint?: string;
  rejects?: string;
  transform?: string;
  encoding?: string;
  /** Tests fix these, to put borders everywhere. */
  chunkBytes?: number;
  windowBytes?: number;
}
