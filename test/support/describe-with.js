import { describe, it } from 'vitest';
import { isCi, missingPrograms } from './programs.js';

/** A suite that needs programs on the PATH. Without them it fails in CI, and is loudly skipped elsewhere. */
export function describeWith(programs, name, define) {
  const missing = missingPrograms(programs).join(', ');
  if (!missing) return describe(name, define);
  return describe(name, () => {
    it(`needs ${missing}`, ({ task, skip }) => {
      if (isCi) throw new Error(`Not on the PATH: ${missing}. With CI set, no suite may be skipped.`);
      task.meta.missingPrograms = missing;
      skip();
    });
  });
}
