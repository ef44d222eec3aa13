import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** The runnable bundle of `<name>.worker.ts`, which stands beside the test at `testUrl`. */
export function workerFile(testUrl: string, name: string): string {
  return join(root, '.cache/workers', relative(root, dirname(fileURLToPath(testUrl))), `${name}.worker.js`);
}
