// The lowest version that package.json allows of each optional peer, in a project that has no other.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { startBroker } from 'millrace/testing';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { root } from '../../scripts/files.js';
import { installPackages } from '../support/packages.js';

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const lowestOf = (range) => [...range.match(/[\d.]+/)[0].split('.'), 0, 0].slice(0, 3).join('.');
const LOWEST = Object.fromEntries(
  Object.entries(manifest.peerDependencies).map(([name, range]) => [name, lowestOf(range)]),
);
/** An SDK of the same age as the lowest API. */
const SDK = { '@opentelemetry/sdk-metrics': '1.19.0', '@opentelemetry/sdk-trace-node': '1.19.0' };
const TOO_OLD = { protobufjs7: 'npm:protobufjs@7.6.6', protobufjs8: 'npm:protobufjs@8.7.0' };

let installed: string;
beforeAll(async () => {
  const load = await installPackages({ ...LOWEST, ...SDK, ...TOO_OLD });
  installed = dirname(dirname(load.resolve('avsc/package.json')));
}, 400_000);

/** Runs `program.js` for one peer, and returns what it printed. `folders` gives the installed folder of each package. */
async function run(peer, folders, ...args) {
  const project = mkdtempSync(join(tmpdir(), 'millrace-peers-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  function link(name, target) {
    mkdirSync(dirname(join(project, 'node_modules', name)), { recursive: true });
    if (existsSync(target)) symlinkSync(target, join(project, 'node_modules', name));
  }
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
    link(name, join(root, 'node_modules', name));
  }
  for (const [name, folder] of Object.entries(folders)) link(name, join(installed, folder));
  // A link would make Node look for the peers in this repository.
  for (const part of ['package.json', 'dist']) {
    cpSync(join(root, part), join(project, 'node_modules/millrace', part), { recursive: true });
  }
  cpSync(new URL('program.js', import.meta.url), join(project, 'program.mjs'));
  const { stdout } = await promisify(execFile)(process.execPath, ['program.mjs', peer, ...args], {
    cwd: project,
    env: {},
  });
  return JSON.parse(stdout);
}

const EXPECTED = {
  '@opentelemetry/api': {
    printed: {
      spans: ['send t'],
      metrics: expect.arrayContaining(['messaging.client.sent.messages', 'millrace.records']),
    },
    stored: [expect.stringMatching(/^traceparent=00-\w{32}-\w{16}-01 a$/)],
  },
  ajv: { printed: ['{"price":4.35}', ['price'], '[1]', [0], '[1]', [0]] },
  avsc: { printed: ['00', '0202'] },
  pino: {
    printed: 'flushed',
    stored: [expect.stringContaining('"direct"'), expect.stringContaining('"transported"')],
  },
  'prom-client': {
    printed: expect.stringMatching(/^millrace_records_total\{.*outcome="delivered".*\} 1$/m),
    stored: ['a'],
  },
  protobufjs: { printed: ['000b10010c', '000b08010c12021801'] },
};

it.each(Object.entries(LOWEST))('works with %s %s', async (peer, version) => {
  expect(JSON.parse(readFileSync(join(installed, peer, 'package.json'), 'utf8')).version).toBe(version);
  const broker = await startBroker({ topics: ['t'] });
  onTestFinished(() => broker.close());
  const names = [peer, ...Object.keys(SDK)];
  const printed = await run(peer, Object.fromEntries(names.map((name) => [name, name])), broker.address);
  const stored = broker
    .records('t')
    .map(({ headers, value }) => [...headers.map((pair) => pair.join('=')), value].join(' '));
  expect({ printed, stored }).toEqual({ stored: [], ...EXPECTED[peer] });
});

it.each(Object.keys(TOO_OLD))('refuses the older %s by name', async (folder) => {
  expect(await run('protobufjs', { protobufjs: folder })).toMatch(
    `MISSING_PACKAGE: The installed protobufjs is older than ${LOWEST.protobufjs}`,
  );
});
