import { closeSync, constants, openSync } from 'node:fs';
import { counted } from '../../figures';
import type { Run } from '../../run';

export const isForbidden = (error: unknown) =>
  ['EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '');

/** The error, if this process may not read the file or folder. `access` would overlook its capabilities. */
export function forbiddenAt(path: string): Error | undefined {
  try {
    closeSync(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
    return undefined;
  } catch (error) {
    return isForbidden(error) ? (error as Error) : undefined;
  }
}

export const PERMISSION_ADVICE = 'Give this user access, or add it to "exclude", with /** after a folder.';

/** The files and folders of one input that this process may not read. They fail /healthz while any is left. */
export class ForbiddenPaths {
  private readonly paths = new Set<string>();

  constructor(private readonly problems: Run['problems']) {}

  note(path: string, error: unknown): void {
    if (isForbidden(error)) this.paths.add(path);
  }

  /** Call it regularly. It looks no further than the first that is still forbidden. */
  check(): void {
    for (const path of this.paths) {
      if (forbiddenAt(path)) {
        const others = this.paths.size > 1 ? `, nor ${counted(this.paths.size - 1, 'other path')}` : '';
        this.problems.set(this, `${path} may not be read${others}. ${PERMISSION_ADVICE}`);
        return;
      }
      this.paths.delete(path);
    }
    this.problems.delete(this);
  }
}
