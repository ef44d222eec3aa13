import { build } from 'esbuild';
import { bundle, common } from '../../scripts/bundle.js';
import { projectFiles } from '../../scripts/files.js';
import { serveSharedKafka } from './kafka/shared.js';

/** Threads cannot load TypeScript, so every `*.worker.ts` is bundled next to the build. */
export default async function setup() {
  await bundle();
  const entryPoints = projectFiles().filter((file) => file.endsWith('.worker.ts'));
  await build({ ...common, entryPoints, format: 'esm', outbase: '.', outdir: '.cache/workers' });
  return serveSharedKafka();
}
