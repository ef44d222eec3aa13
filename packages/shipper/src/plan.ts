import type { ProducerOptions } from 'millrace';
import type { SourceInfo } from './format/source-info';
import type { Operands } from './inputs/files/operands';
import type { Recipe } from './recipe';

/** What a run is to do, checked. */
export interface Plan {
  /** `millrace produce` has one, and the agent one for each entry of its file. */
  inputs: InputPlan[];
  /** Absent in a dry run. */
  kafka?: ProducerOptions;
  threads: number;
  follow: boolean;
  /** Whether files must be recognised again, in this run or a later one. */
  keepsPositions: boolean;
  checkpoint?: string;
  /** Absent in a dry run. Needs a checkpoint. */
  exactlyOnce?: ExactlyOnce;
  /** If set, the run reads the checkpoint's rejected lines instead of the inputs. */
  shipsRejects?: boolean;
  /** Set in the agent's dry run, which writes not even an input's `rejects`. */
  savesNothing?: boolean;
  metrics?: { host: string; port: number };
  /** How long the run may go on after a signal or a failure. */
  stopTimeoutMs?: number;
  maxOpenFiles?: number;
  /** Tests fix these, to put borders everywhere. */
  chunkBytes?: number;
  windowBytes?: number;
  maxRejectsBytes?: number;
  /** Tests fix this, to show that notifications are enough, or that they are not needed. */
  rescanMs?: number;
}

/** Whether each input is acknowledged apart from the others. A transaction holds the records of all. */
export const hasSeparateInputs = ({ inputs, exactlyOnce }: Plan) => inputs.length > 1 && !exactlyOnce;

export interface ExactlyOnce {
  /** The transactional id, and the group whose offset holds the marker. */
  id: string;
  markerTopic: string;
  /** What to do when Kafka cannot say where the checkpoint stands. */
  onDoubt: 'stop' | 'resend' | 'skip';
}

/** Some files, how their lines become records, and where those go. */
export interface InputPlan {
  operands: Operands;
  /** If set, the input is systemd's journal, and has no operands. Without a folder it is the machine's own. */
  journal?: { directory?: string; units: string[] };
  /** A dry run may have none. */
  topic?: string;
  recipe: Recipe;
  encoding?: string;
  startAt: 'beginning' | 'end';
  rejects?: string;
  /** Adds what is known of a file beyond its name. It is asked before each chunk. */
  describe?: (sourceInfo: SourceInfo) => SourceInfo | Promise<SourceInfo>;
}
