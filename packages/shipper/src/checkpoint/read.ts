import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { followLink } from '../inputs/files/folder';
import { NewerCheckpoint, type Parsed, parseCheckpoint } from './format';
import { DamagedCheckpoint } from './saved';

/** The checkpoint itself, and the files that are kept beside it. */
export function checkpointFiles(givenPath: string) {
  const path = followLink(resolve(givenPath));
  return {
    path,
    draft: `${path}.tmp`,
    backup: `${path}.backup`,
    damaged: `${path}.damaged`,
    beforeUpgrade: `${path}.before-upgrade`,
    rejects: `${path}.rejects`,
    /** A folder. */
    deleted: `${path}.deleted`,
  };
}

/** Where `--ship-rejects` moves a rejects file, and where it notes how much of that is done with. */
export const shippingFiles = (rejects: string) => ({
  moved: `${rejects}.shipping`,
  note: `${rejects}.shipped`,
});

export interface Loaded extends Parsed {
  isFromBackup?: boolean;
}

const repeats = ({ exactlyOnce }: Parsed) =>
  exactlyOnce
    ? 'The marker in Kafka shows whether anything was committed after that.'
    : 'Lines that were shipped after that are sent again.';

/** The last good state. Undefined if there is no checkpoint, also if a backup is left: deleting it starts afresh. */
export function readCheckpoint(givenPath: string, warn: (message: string) => void): Loaded | undefined {
  const { path, backup } = checkpointFiles(givenPath);
  try {
    const saved = parseCheckpoint(readFileSync(path, 'utf8'));
    if (saved.damagedLine) {
      warn(
        `The checkpoint ${givenPath} is damaged or cut short at line ${saved.damagedLine}, ` +
          `so the state before that line is used. ${repeats(saved)}`,
      );
    }
    return saved;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    if (error instanceof NewerCheckpoint) {
      throw new Error(`The checkpoint ${givenPath} ${message}. Nothing was sent. Upgrade millrace.`);
    }
    if (!(error instanceof DamagedCheckpoint)) {
      throw new Error(`The checkpoint ${givenPath} cannot be read: ${message}`);
    }
    const saved = readBackup(backup);
    if (!saved) {
      throw new Error(
        `The checkpoint ${givenPath} is damaged or is another kind of file: ${message}. Nothing was sent. ` +
          'Restore it, or name a new checkpoint to send every file from its start.',
      );
    }
    warn(
      `The checkpoint ${givenPath} is damaged: ${message}. The earlier state in ${backup} is used. ${repeats(saved)}`,
    );
    return { ...saved, isFromBackup: true };
  }
}

function readBackup(path: string): Parsed | undefined {
  try {
    return parseCheckpoint(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}
