// Bundles ENTRY to FORMAT with webpack or rollup, each set up as its manual says for a Node.js program.
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';

const bundlers = {
  async webpack(entry, format, file) {
    const { default: webpack } = await import('webpack');
    const module = format === 'esm';
    const stats = await promisify(webpack)({
      mode: 'production',
      target: 'node20.19',
      entry,
      experiments: { outputModule: module },
      output: { path: dirname(file), filename: basename(file), module },
    });
    if (stats.hasErrors() || stats.hasWarnings()) throw new Error(stats.toString());
  },

  async rollup(input, format, file) {
    const { rollup } = await import('rollup');
    const { default: commonjs } = await import('@rollup/plugin-commonjs');
    const { nodeResolve } = await import('@rollup/plugin-node-resolve');
    const plugins = [nodeResolve({ exportConditions: ['node'] }), commonjs()];
    await (await rollup({ input, plugins })).write({ format, file });
  },
};

const [bundler, ...jobs] = process.argv.slice(2);
for (const job of jobs) await bundlers[bundler](...JSON.parse(job));
