import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { watForEsbuild } from '../../../../scripts/assemble.js';
import { common, root } from '../../../../scripts/bundle.js';

const here = join(root, 'packages/shipper/test/simulation');
const STAND_INS = /^(node:(fs|fs\/promises|zlib)|@millrace\/file-lock|millrace)$/;

/**
 * Bundles the shipper with the simulated disk and Kafka in place of the real ones.
 * `edits` are [file, text, replacement], to show that the simulation notices a fault.
 */
export async function loadSimulation(name, edits = []) {
  const left = new Set(edits);
  const standIns = {
    name: 'stand-ins',
    setup(bundler) {
      bundler.onResolve({ filter: STAND_INS }, ({ path, importer }) =>
        importer.startsWith(join(root, 'packages/shipper/src'))
          ? { path: join(here, path === 'millrace' ? 'kafka.ts' : 'disk.ts') }
          : undefined,
      );
      bundler.onLoad({ filter: /shipper.src.*\.ts$/ }, ({ path }) => {
        let contents = readFileSync(path, 'utf8');
        for (const edit of edits) {
          const [file, text, replacement] = edit;
          if (path.endsWith(file) && contents.includes(text) && left.delete(edit))
            contents = contents.replace(text, replacement);
        }
        return { contents, loader: 'ts' };
      });
    },
  };
  const outfile = join(root, '.cache/shipper-simulation', `${name}.mjs`);
  mkdirSync(join(outfile, '..'), { recursive: true });
  const plugins = [standIns, watForEsbuild];
  await build({ ...common, plugins, entryPoints: [join(here, 'simulate.ts')], format: 'esm', outfile });
  if (left.size > 0) throw new Error(`The source no longer has ${[...left].map(([, text]) => text)}.`);
  return (await import(pathToFileURL(outfile).href)).simulate;
}
