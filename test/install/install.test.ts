import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { type Broker, startBroker } from 'millrace/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { root } from '../../scripts/files.js';
import { describeWith } from '../support/describe-with.js';
import { cloneInto, environment, linkOnlyNodeInto, runnerIn } from './outside';

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => `millrace${path.slice(1)}`);
const asWeDevelop = (...names) => names.map((name) => `${name}@${manifest.devDependencies[name]}`);
const tool = (name) => join(root, 'node_modules/.bin', name);
const SLOW = { timeout: 300_000 };

const outside = mkdtempSync(join(tmpdir(), 'millrace-install-'));
const clone = join(outside, 'fresh clone');
const tarball = join(outside, `millrace-${manifest.version}.tgz`);
const onlyNode = { PATH: join(outside, 'only-node') };
const lines = Array.from({ length: 1000 }, (_, index) => `line ${index}`);
let broker: Broker;
let firstStart: { stdout: string };

beforeAll(async () => {
  broker = await startBroker();
  writeFileSync(join(outside, 'lines.log'), `${lines.join('\n')}\n`);
  await cloneInto(clone);
  linkOnlyNodeInto(onlyNode.PATH);
  firstStart = await runnerIn(clone, onlyNode)('npm', 'start');
  await runnerIn(clone)('npm', 'pack', '--pack-destination', outside);
}, SLOW.timeout);

afterAll(async () => {
  await broker?.close();
  rmSync(outside, { recursive: true, force: true });
});

async function installApp(name, ...command) {
  const app = join(outside, name);
  cpSync(new URL('app', import.meta.url), app, { recursive: true });
  writeFileSync(join(app, 'package.json'), '{ "private": true }');
  await runnerIn(app)(...command);
  return app;
}

async function valuesSentBy(program) {
  const topic = randomUUID();
  await program(topic);
  return broker.records(topic).map(({ value }) => value.toString());
}

async function expectToSend(run, file, compression = 'none') {
  const values = await valuesSentBy((topic) => run('node', file, broker.address, topic, compression));
  expect(values).toEqual(['main '.repeat(100), '{"from":"worker"}']);
}

/** Runs from another directory, so that nothing can be found through the working directory. */
async function expectToWork(app, variables = {}) {
  const run = runnerIn(outside, variables);
  await expectToSend(run, join(app, 'threads.mjs'), 'snappy');
  await expectToSend(run, join(app, 'threads.mjs'), 'zstd');
  await expectToSend(run, join(app, 'threads.cjs'), 'lz4');
  const bin = join(app, 'node_modules/.bin/millrace');
  const shipped = await valuesSentBy((topic) =>
    run(bin, 'produce', '-b', broker.address, '-t', topic, '--threads', '2', 'lines.log'),
  );
  expect(shipped).toEqual(lines);
}

describe('a fresh clone', SLOW, () => {
  it('sets itself up and ships a generated log with npm start', () => {
    expect(firstStart.stdout).toMatch(/All [\d,]+ lines arrived/);
    expect(firstStart.stdout).toMatch(/[\d,]+ records\/s/);
  });

  it("ships a file, named from the caller's directory, with npm start and arguments", async () => {
    const start = (topic) =>
      runnerIn(outside)(
        'npm',
        '--prefix',
        clone,
        'start',
        '--',
        '-b',
        broker.address,
        '-t',
        topic,
        'lines.log',
      );
    expect(await valuesSentBy(start)).toEqual(lines);
  });

  const testWithoutJava = (CI) =>
    runnerIn(clone, { ...onlyNode, CI })('npm', 'test', '--', 'test/kafka/partitioners');

  it('says what npm test skipped for want of Java', async () => {
    expect((await testWithoutJava('')).stdout).toMatch(
      /NOT PROVEN.*the default partitioner \(needs javac, mvn\)/s,
    );
  });

  it('fails npm test for want of Java when CI is set', async () => {
    await expect(testWithoutJava('true')).rejects.toThrow('Not on the PATH: javac, mvn');
  });

  it('installs with npm from its git URL', async () => {
    await expectToWork(await installApp('from-git', 'npm', 'install', `git+${pathToFileURL(clone)}`));
  });
});

describe('the tarball', SLOW, () => {
  it('passes publint', () => runnerIn(outside)(tool('publint'), 'run', tarball, '--strict'));

  it('passes attw', () => runnerIn(outside)(tool('attw'), tarball, '--no-definitely-typed'));

  it('installs with pnpm', async () => {
    await expectToWork(await installApp('with-pnpm', 'npx', '--yes', 'pnpm@10', 'add', tarball));
  });

  it('installs with --ignore-scripts', async () => {
    await expectToWork(await installApp('without-scripts', 'npm', 'install', '--ignore-scripts', tarball));
  });

  it('needs no optional dependency for gzip', async () => {
    const app = await installApp('without-optional', 'npm', 'install', '--omit=optional', tarball);
    await expectToSend(runnerIn(app), './threads.mjs', 'gzip');
  });
});

describe('the tarball, installed with npm beside its peers', SLOW, () => {
  let app: string;
  beforeAll(async () => {
    const peers = asWeDevelop('@types/node', ...Object.keys(manifest.peerDependencies));
    app = await installApp('with-npm', 'npm', 'install', tarball, ...peers);
  }, SLOW.timeout);

  it('works as ESM, as CommonJS and as a command', () => expectToWork(app));

  it('has the same exports in both builds', () => runnerIn(app)('node', 'entries.mjs', ...entries));

  it('works with piscina, as KafkaJS and as a pino transport', async () => {
    const program = (topic) =>
      runnerIn(outside)('node', join(app, 'integrations.mjs'), broker.address, topic);
    expect(await valuesSentBy(program)).toEqual(['piscina', 'kafkajs', '{"level":30,"msg":"pino"}']);
  });

  it.each([
    ['strict', {}, entries],
    // piscina's own declarations do not compile with this option.
    ['exact', { exactOptionalPropertyTypes: true }, entries.filter((entry) => entry !== 'millrace/piscina')],
  ])('satisfies %s TypeScript as ESM and as CommonJS', async (_name, options, imported) => {
    const exports = imported.map((entry, index) => `export * as entry${index} from '${entry}';\n`).join('');
    const files = ['typed.mts', 'typed.cts'];
    for (const file of files) writeFileSync(join(app, file), readFileSync(join(app, 'typed.ts')) + exports);
    const compilerOptions = {
      strict: true,
      skipLibCheck: false,
      module: 'nodenext',
      noEmit: true,
      ...options,
    };
    writeFileSync(join(app, 'tsconfig.json'), JSON.stringify({ files, compilerOptions }));
    await runnerIn(app)(tool('tsc'));
  });

  describe.each(['esm', 'cjs'])('bundled by esbuild to %s', (format) => {
    async function bundle(file, directory) {
      const outfile = join(directory, 'bundles', format === 'esm' ? 'app.mjs' : 'app.cjs');
      const options = { bundle: true, minify: true, platform: 'node', format, logLevel: 'error' };
      await build({ ...options, entryPoints: [join(app, file)], outfile });
      return outfile;
    }
    const run = runnerIn(outside);

    it('sends from threads, far from node_modules', async () => {
      await expectToSend(run, await bundle('threads.mjs', outside), 'gzip');
    });

    it('runs its other imports, far from node_modules', async () => {
      const { stdout } = await run('node', await bundle('bundled.mjs', outside));
      expect(JSON.parse(stdout)).toEqual(['line', 'A', 'locked: true']);
    });

    it('finds a native codec near the bundle, or says what to install', async () => {
      await expectToSend(run, await bundle('threads.mjs', app), 'lz4');
      await expect(expectToSend(run, await bundle('threads.mjs', outside), 'lz4')).rejects.toThrow(
        'npm install lz4-napi',
      );
    });
  });

  describeWith(['micromamba'], 'on other releases of Node', () => {
    it.each(['22', '24', '26'])('works on Node %s', async (major) => {
      const bin = (await runnerIn(root)('sh', 'scripts/node-release.sh', major)).stdout.trim();
      const variables = { PATH: bin + delimiter + environment.PATH };
      expect((await runnerIn(app, variables)('node', '--version')).stdout).toMatch(`v${major}.`);
      await expectToWork(app, variables);
      await runnerIn(app, variables)('node', 'entries.mjs', ...entries);
    });
  });
});
