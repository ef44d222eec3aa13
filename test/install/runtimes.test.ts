import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { root } from '../../scripts/files.js';
import { describeProcessSettings } from '../security/process-settings';
import { createAuthority } from '../support/certificates';
import { describeWith } from '../support/describe-with.js';
import { runnerIn } from './outside';
import { SLOW, useWorkplace } from './workplace';

/** The first two are the lowest of each range in `engines` that conda-forge has. */
const NODE_RELEASES = ['20.19.3', '22.5.0', '22', '24', '26'];
const OTHER_RUNTIMES = ['bun@1.5.0', 'deno@2.9.6'];
const RECORDS_PER_THREAD = 5000;

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const { directory, expectToSend, recordsSentBy, valuesSentBy, installBuild } = useWorkplace();
const run = runnerIn(directory);
const lines = Array.from({ length: 1000 }, (_, index) => `line ${index}`);
let app: string;

beforeAll(async () => {
  writeFileSync(join(directory, 'lines.log'), `${lines.join('\n')}\n`);
  app = await installBuild('app', ...OTHER_RUNTIMES, ...Object.keys(manifest.peerDependencies));
}, SLOW.timeout);

/** `runtime` returns the command that runs a file. */
function itWorksOn(runtime: () => string[]) {
  const start = (file) => [...runtime(), join(app, file)];

  it('sends from threads, as ESM and as CommonJS, with each codec', async () => {
    await expectToSend(run, start('threads.mjs'), 'snappy');
    await expectToSend(run, start('threads.mjs'), 'zstd');
    await expectToSend(run, start('threads.cjs'), 'lz4');
  });

  it('keeps each record once and in order while threads crowd the buffer and one is killed', async () => {
    const records = await recordsSentBy((brokers, topic) =>
      run(...start('crowd.mjs'), brokers, topic, `${RECORDS_PER_THREAD}`, 'gzip'),
    );
    const next = new Map();
    for (const { key, value } of records) {
      const n = next.get(`${key}`) ?? Number(`${key}`.split(' ')[1]);
      if (`${value}` !== `${n}`.padEnd(n % 300)) expect.fail(`Record ${n} of "${key}" is "${value}".`);
      next.set(`${key}`, n + 7);
    }
    const survivors = records.filter(({ key }) => !`${key}`.startsWith('victim'));
    expect(survivors).toHaveLength(3 * RECORDS_PER_THREAD);
    expect(records.length - survivors.length).toBeGreaterThan(1000);
  });

  it.each(['return', 'exit', 'throw'])('delivers a lingering record at the ending "%s"', async (ending) => {
    const program = (brokers, topic) =>
      run(...start('endings.mjs'), brokers, topic, ending).catch((error) => {
        if (ending !== 'throw' || !error.message.includes('on purpose')) throw error;
      });
    expect(await valuesSentBy(program)).toEqual([ending]);
  });

  it('loads every import in both builds', async () => {
    const paths = Object.keys(manifest.exports).filter((path) => !path.endsWith('.json'));
    await run(...start('entries.mjs'), ...paths.map((path) => `millrace${path.slice(1)}`));
  });

  it('connects over TLS with a certificate from a function', async () => {
    const authority = createAuthority();
    authority.issue('peer');
    const { stdout } = await run(...start('tls.mjs'), authority.directory).finally(authority.remove);
    expect(stdout.trim()).toBe('peer');
  });

  it('ships a file', async () => {
    const command = start('node_modules/millrace/dist/cli.js');
    const shipped = await valuesSentBy((brokers, topic) =>
      run(...command, 'produce', '-b', brokers, '-t', topic, '--threads', '2', 'lines.log'),
    );
    expect(shipped).toEqual(lines);
  });
}

it('tests the lowest releases that package.json promises', () => {
  const [first, second] = NODE_RELEASES.map((release) => release.replace(/\.\d+$/, ''));
  expect(manifest.engines.node).toBe(`^${first} || >=${second}`);
});

describeWith(['micromamba'], 'Node', () => {
  describe.each(NODE_RELEASES)('%s', SLOW, (release) => {
    let node: string;
    beforeAll(async () => {
      node = join((await runnerIn(root)('sh', 'scripts/node-release.sh', release)).stdout.trim(), 'node');
      expect((await run(node, '--version')).stdout).toMatch(`v${release}`);
    }, SLOW.timeout);

    itWorksOn(() => [node]);

    // The whole suite runs on 20 and 24, and 26 has settings that they lack.
    if (release === '26') describeProcessSettings(26, () => node);
  });
});

describe('Bun', SLOW, () => itWorksOn(() => [join(app, 'node_modules/.bin/bun')]));

describe('Deno', SLOW, () => {
  const denoWith = (...rights) => [
    join(app, 'node_modules/.bin/deno'),
    'run',
    ...rights.map((right) => `--allow-${right}`),
  ];
  const sendWith = (...rights) =>
    expectToSend(run, [...denoWith(...rights), join(app, 'threads.mjs')], 'lz4');

  itWorksOn(() => denoWith('all'));

  it('needs the permissions that the manual lists, and names one that it lacks', async () => {
    await sendWith('env', 'read', 'net', 'ffi');
    await expect(sendWith('env', 'read', 'net')).rejects.toThrow(
      'start Deno with --allow-read and --allow-ffi',
    );
    await expect(sendWith('env', 'read', 'ffi')).rejects.toThrow('Start it with --allow-net');
  });
});
