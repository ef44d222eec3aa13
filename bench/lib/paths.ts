import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const benchDirectory = join(root, 'bench');

/** For generated data, profiles and unpublished reports. */
export const scratchDirectory = join(root, '.cache/bench');
export const buildDirectory = join(scratchDirectory, 'build');

/** Checkouts can share one set of peers through this variable. */
export const peersDirectory = resolve(process.env.MILLRACE_BENCH_PEERS ?? join(scratchDirectory, 'peers'));

/** The runnable bundle of `<name>.program.ts`, which stands beside the module at `moduleUrl`. */
export function programFile(moduleUrl: string, name: string): string {
  const folder = relative(benchDirectory, dirname(fileURLToPath(moduleUrl)));
  return join(buildDirectory, folder, `${name}.program.js`);
}
