import { dirname } from 'node:path';
import { checkpointFiles } from '../../checkpoint/read';
import type { Plan } from '../../plan';

/** Where deleted files are kept between two runs, each in a folder that has its position's id for a name. */
export const deletedFolderOf = (plan: Plan) =>
  plan.checkpoint && plan.kafka ? checkpointFiles(plan.checkpoint).deleted : undefined;

/** Whether the file was deleted, and this is what an earlier run saved of it. */
export const wasSaved = (path: string, deletedFolder: string | undefined) =>
  dirname(dirname(path)) === deletedFolder;
