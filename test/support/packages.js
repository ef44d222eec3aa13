import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cached } from './cached.js';

const cache = fileURLToPath(new URL('../../.cache/packages', import.meta.url));

/**
 * Installs packages that only one suite needs and that are too large for `devDependencies`.
 * Resolves to a `require` that finds them.
 */
export async function installPackages(dependencies) {
  const manifest = JSON.stringify({ private: true, dependencies });
  const name = createHash('sha256').update(manifest).digest('hex').slice(0, 12);
  const folder = await cached(join(cache, name), (draft) => {
    writeFileSync(join(draft, 'package.json'), manifest);
    const flags = ['--prefix', draft, '--ignore-scripts', '--no-audit', '--no-fund'];
    return promisify(execFile)('npm', ['install', ...flags], { cwd: draft });
  });
  return createRequire(join(folder, 'package.json'));
}
