import { execFileSync } from 'node:child_process';
import { build } from 'esbuild';
import { bundle, common, root } from '../../scripts/bundle.js';
import { serveSharedKafka } from './kafka/shared.js';

/** Threads cannot load TypeScript, so every `*.worker.ts` is bundled next to the build. */
export default async function setup() {
  await bundle();
  const listing = ['ls-files', '--cached', '--others', '--exclude-standard', '*.worker.ts'];
  const entryPoints = execFileSync('git', listing, { cwd: root, encoding: 'utf8' })
    .split('\n')
    .filter(Boolean);
  await build({ ...common, entryPoints, format: 'esm', outbase: '.', outdir: '.cache/workers' });
  return serveSharedKafka();
}
