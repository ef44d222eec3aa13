import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { root } from '../../scripts/files.js';
import { brokerForTest, projectWith } from '../manual/support';
import { eventually } from '../support/eventually';
import { cloneInto, linkOnlyNodeInto, runnerIn } from './outside';
import { SLOW, useWorkplace } from './workplace';

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entries = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => `millrace${path.slice(1)}`);
const asWeDevelop = (...names) => names.map((name) => `${name}@${manifest.devDependencies[name]}`);
const tool = (name) => join(root, 'node_modules/.bin', name);

const { directory: outside, expectToSend, valuesSentBy, installApp } = useWorkplace();
const clone = join(outside, 'fresh clone');
const tarball = join(outside, `millrace-${manifest.version}.tgz`);
const onlyNode = { PATH: join(outside, 'only-node') };
const lines = Array.from({ length: 1000 }, (_, index) => `line ${index}`);
let firstStart: { stdout: string };

beforeAll(async () => {
  writeFileSync(join(outside, 'lines.log'), `${lines.join('\n')}\n`);
  await cloneInto(clone);
  linkOnlyNodeInto(onlyNode.PATH);
  firstStart = await runnerIn(clone, onlyNode)('npm', 'start');
  await runnerIn(clone)('npm', 'pack', '--pack-destination', outside);
}, SLOW.timeout);

/** Runs from another directory, so that nothing can be found through the working directory. */
async function expectToWork(app) {
  const run = runnerIn(outside);
  await expectToSend(run, ['node', join(app, 'threads.mjs')], 'snappy');
  await expectToSend(run, ['node', join(app, 'threads.mjs')], 'zstd');
  await expectToSend(run, ['node', join(app, 'threads.cjs')], 'lz4');
  const bin = join(app, 'node_modules/.bin/millrace');
  const shipped = await valuesSentBy((brokers, topic) =>
    run(bin, 'produce', '-b', brokers, '-t', topic, '--threads', '2', 'lines.log'),
  );
  expect(shipped).toEqual(lines);
}

async function expectToRunAgentAndLab(app) {
  const bin = join(app, 'node_modules/.bin/millrace');
  const flags = '--threads 2 --keys keyed --designs segmented --runs 1 --ms 10 --html lab.html --json';
  const { stdout } = await runnerIn(outside)(bin, 'contention', ...flags.split(' '));
  expect(JSON.parse(stdout)[0].recordsPerSecond).toBeGreaterThan(0);
  expect(readFileSync(join(outside, 'lab.html'), 'utf8')).toContain('var uPlot');

  const { broker, values } = await brokerForTest();
  const { folder, path, node } = projectWith('README.md', ['agent.yaml'], { brokers: broker.address });
  cpSync(join(outside, 'lines.log'), join(folder, 'logs/app.log'));
  const agent = node(bin, 'agent', path('agent.yaml'));
  await eventually(() => expect(values('logs'), agent.output.text).toEqual(lines));
  agent.child.kill('SIGTERM');
  expect(await agent.exited).toMatchObject({ code: 0 });
}

describe('a fresh clone', SLOW, () => {
  it('sets itself up and ships a generated log with npm start', () => {
    expect(firstStart.stdout).toMatch(/All [\d,]+ lines arrived/);
    expect(firstStart.stdout).toMatch(/[\d,]+ records\/s/);
  });

  it("ships a file, named from the caller's directory, with npm start and arguments", async () => {
    const start = (brokers, topic) =>
      runnerIn(outside)('npm', '--prefix', clone, 'start', '--', '-b', brokers, '-t', topic, 'lines.log');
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
    const app = await installApp('from-git', 'npm', 'install', `git+${pathToFileURL(clone)}`);
    await expectToWork(app);
    await expectToRunAgentAndLab(app);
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
    await expectToSend(runnerIn(app), ['node', './threads.mjs'], 'gzip');
  });
});

describe('the tarball, installed with npm beside its peers', SLOW, () => {
  let app: string;
  beforeAll(async () => {
    const peers = asWeDevelop('@types/node', ...Object.keys(manifest.peerDependencies));
    app = await installApp('with-npm', 'npm', 'install', tarball, ...peers);
  }, SLOW.timeout);

  it('works as ESM, as CommonJS and as a command', () => expectToWork(app));

  it("runs the README's agent, and the contention lab", () => expectToRunAgentAndLab(app));

  it('has the same exports in both builds', () => runnerIn(app)('node', 'entries.mjs', ...entries));

  it('works with piscina, as KafkaJS and as a pino transport', async () => {
    const program = (brokers, topic) =>
      runnerIn(outside)('node', join(app, 'integrations.mjs'), brokers, topic);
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
});
