import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../support/kafka/ports.js';
import { environment, runnerIn } from './outside';
import { SLOW, useWorkplace } from './workplace';

const TOOLS = [
  'webpack@5.114.3',
  'rollup@4.71.1',
  '@rollup/plugin-commonjs@29.1.2',
  '@rollup/plugin-node-resolve@16.1.0',
  'next@16.5.3',
  'react@19.3.1',
  'react-dom@19.3.1',
];
const ENTRIES = { esm: './threads.mjs', cjs: './required.cjs' };
const DIRECTIONS = Object.keys(ENTRIES).flatMap((from) => ['esm', 'cjs'].map((to) => [from, to]));

const { directory, expectToSend, valuesSentBy, installBuild } = useWorkplace();
const run = runnerIn(directory);
/** Each holds every bundle. Only `withCodecs` has a `node_modules`. */
const [bare, withCodecs] = ['bare', 'with codecs'].map((name) => join(directory, name));
const nameOf = (bundler, from, to) => `${bundler}-from-${from}.${to === 'esm' ? 'mjs' : 'cjs'}`;

/** esbuild leaves `require` calls in ESM, so its users define `require` like this. */
const REQUIRE = "import { createRequire as r } from 'node:module'; const require = r(import.meta.url);";

async function buildAll(app) {
  const runInApp = runnerIn(app);
  const jobsOf = (bundler) =>
    DIRECTIONS.map(([from, to]) => [ENTRIES[from], to, join(bare, nameOf(bundler, from, to))]);
  const others = ['esm', 'cjs'].map((to) => ['./bundled.mjs', to, join(bare, nameOf('others', 'esm', to))]);
  for (const [entry, format, outfile] of [...jobsOf('esbuild'), ...others]) {
    const banner = { js: format === 'esm' && entry === ENTRIES.cjs ? REQUIRE : '' };
    const options = { bundle: true, minify: true, platform: 'node', logLevel: 'error', banner };
    await build({ ...options, entryPoints: [join(app, entry)], format, outfile });
  }
  for (const bundler of ['webpack', 'rollup']) {
    await runInApp('node', 'bundle.mjs', bundler, ...jobsOf(bundler).map((job) => JSON.stringify(job)));
  }
  await runInApp('node_modules/.bin/next', 'build', 'next');
}

// Nothing is left where the bundles were built.
beforeAll(async () => {
  const app = await installBuild('build', ...TOOLS);
  await buildAll(app);
  renameSync(join(app, 'next/.next/standalone'), join(directory, 'standalone'));
  renameSync(app, join(directory, 'gone'));
  cpSync(bare, withCodecs, { recursive: true });
  mkdirSync(join(withCodecs, 'node_modules'));
  symlinkSync(join(directory, 'gone/node_modules/lz4-napi'), join(withCodecs, 'node_modules/lz4-napi'));
}, 2 * SLOW.timeout);

describe.each(['esbuild', 'webpack', 'rollup'])('a bundle by %s, moved,', SLOW, (bundler) => {
  it.each(DIRECTIONS)('sends from threads with the codec beside it, from %s to %s', async (from, to) => {
    await expectToSend(run, ['node', join(withCodecs, nameOf(bundler, from, to))], 'lz4');
  });

  it('needs no package for gzip, and says what to install for lz4', async () => {
    const command = ['node', join(bare, nameOf(bundler, 'esm', 'cjs'))];
    await expectToSend(run, command, 'gzip');
    await expect(expectToSend(run, command, 'lz4')).rejects.toThrow('npm install lz4-napi');
  });

  it('finds the codec when a program in another folder loads it, as a serverless host does', async () => {
    const host = join(bare, `host-of-${bundler}.mjs`);
    writeFileSync(host, `import '${pathToFileURL(join(withCodecs, nameOf(bundler, 'esm', 'esm')))}';`);
    await expectToSend(run, ['node', host], 'lz4');
  });
});

it.each(['esm', 'cjs'])('the other imports run in a bundle by esbuild to %s', SLOW, async (format) => {
  const { stdout } = await run('node', join(bare, nameOf('others', 'esm', format)));
  expect(JSON.parse(stdout)).toEqual(['line', 'A', 'locked: true']);
});

it(
  "Next.js's standalone output, moved, has the codec that it imports, and names one it lacks",
  SLOW,
  async () => {
    const port = await freePort();
    const env = { ...environment, HOSTNAME: '127.0.0.1', PORT: `${port}` };
    const server = spawn('node', [join(directory, 'standalone/next/server.js')], { env, stdio: 'ignore' });
    const exited = once(server, 'exit');
    onTestFinished(async () => {
      server.kill('SIGKILL');
      await exited;
    });
    const url = `http://127.0.0.1:${port}/send`;
    await vi.waitFor(() => fetch(url), { timeout: 120_000, interval: 200 });
    const sendWith = (compression) => async (brokers, topic) => {
      const reply = await fetch(url, {
        method: 'POST',
        body: JSON.stringify({ brokers, topic, compression }),
      });
      if (!reply.ok) throw new Error(await reply.text());
    };
    expect(await valuesSentBy(sendWith('lz4'))).toEqual(['next '.repeat(100)]);
    await expect(valuesSentBy(sendWith('snappy'))).rejects.toThrow(/"snappy".*serverExternalPackages/);
  },
);
