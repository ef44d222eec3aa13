import type { ProducerOptions } from 'millrace';
import type { Operands } from './input/operands';
import type { Recipe } from './pipeline/task';

/** What a run is to do, checked. */
export interface Plan {
  /** `millrace produce` has one, and the agent one for each entry of its file. */
  inputs: InputPlan[];
  /** Absent in a dry run. */
  kafka?: ProducerOptions;
  threads: number;
  follow: boolean;
  /** Whether files must be recognised again, in this run or a later one. */
  keepsPlaces: boolean;
  checkpoint?: string;
  rejects?: string;
  maxOpenFiles?: number;
  /** Tests fix these, to put borders everywhere. */
  chunkBytes?: number;
  windowBytes?: number;
}

/** Some files, how their lines become records, and where those go. */
export interface InputPlan {
  operands: Operands;
  /** Absent in a dry run. */
  topic?: string;
  recipe: Recipe;
  encoding?: string;
  startAt: 'beginning' | 'end';
  /** The transform's path as the user wrote it. */
  transform?: string;
}
