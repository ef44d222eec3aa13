// Node 20 cannot load TypeScript, so the simulation is bundled first.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { common, root } from '../../../../scripts/bundle.js';

const outfile = join(root, '.cache/simulation/command.js');
await build({
  ...common,
  entryPoints: ['workers/sender/test/simulation/command.ts'],
  format: 'esm',
  outfile,
});
await import(pathToFileURL(outfile));
