import { readFileSync } from 'node:fs';
import loadWabt from 'wabt';

const IS_WAT = /\.wat$/;

/** A module whose default export is the file's WebAssembly, in Base64. */
async function moduleOf(path) {
  const parsed = (await loadWabt()).parseWat(path, readFileSync(path, 'utf8'), { simd: true });
  parsed.validate();
  return `export default '${Buffer.from(parsed.toBinary({}).buffer).toString('base64')}';`;
}

export const watForEsbuild = {
  name: 'wat',
  setup(bundler) {
    bundler.onLoad({ filter: IS_WAT }, async ({ path }) => ({ contents: await moduleOf(path) }));
  },
};

export const watForVite = { name: 'wat', load: (path) => (IS_WAT.test(path) ? moduleOf(path) : null) };
