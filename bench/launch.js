// Node 20 cannot load TypeScript, so the benchmarks are bundled first, like the product that they measure.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { bundle, common, root, senderSource } from '../scripts/bundle.js';

/** Lets bundled code find files that stand beside its source. */
const sourceUrls = {
  name: 'source-urls',
  setup(bundler) {
    bundler.onLoad({ filter: /\.[jt]s$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path))),
      loader: 'ts',
    }));
  },
};

const programs = readdirSync(join(root, 'bench'), { recursive: true }).filter((file) =>
  file.endsWith('.program.ts'),
);

await bundle();
await build({
  ...common,
  entryPoints: ['main.ts', ...programs].map((file) => join('bench', file)),
  format: 'esm',
  packages: 'external',
  // A peer's process must not load millrace, nor one command another's dependencies.
  splitting: true,
  outbase: 'bench',
  outdir: '.cache/bench/build',
  plugins: [senderSource, sourceUrls],
});
await import(pathToFileURL(join(root, '.cache/bench/build/main.js')));
