import type { Positions } from '../../checkpoint/positions';
import type { Coverage } from '../../fields/overlap';
import type { InputPlan, Plan } from '../../plan';
import type { Run } from '../../run';
import type { Feeder } from '../feeder';
import type { ForbiddenPaths } from './forbidden';
import type { OpenFiles } from './open-files';
import type { UnclaimedPositions } from './unclaimed-positions';

/** What the readers of one input of the plan work with. */
export interface Context {
  plan: Plan;
  input: InputPlan;
  /** The input's place in the plan. */
  index: number;
  run: Run;
  feeder: Feeder;
  /** Whether the file at this absolute path is this input's to ship. */
  covers: Coverage;
  forbidden: ForbiddenPaths;
  deletedFolder: string | undefined;
  /** These three are shared by all inputs. */
  positions: Positions;
  unclaimed: UnclaimedPositions;
  openFiles: OpenFiles;
}
