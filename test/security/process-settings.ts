import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, it } from 'vitest';
import { root } from '../../scripts/files.js';
import { createAuthority } from '../support/certificates';
import { cluster, startMockPeer } from '../support/mock-peer';
import { builtFile } from './support';

/** `node` returns the path of a Node.js of the `major` release. */
export function describeProcessSettings(major: number, node: () => string) {
  describe("the sender follows the process's", () => {
    const authority = createAuthority();
    afterAll(authority.remove);
    const { cert, key } = authority.issue('broker');
    const trusting = { ssl: { ca: authority.ca } };
    const program = join(authority.directory, 'program.cjs');

    /** Resolves to "connected", or to why a producer did not connect to a peer that has TLS 1.2 at most. */
    async function outcome({ flags = [], env = {}, before = '', options = trusting }) {
      const Metadata = () => cluster([{ nodeId: 1, host: peer.host, port: peer.port }]);
      const peer = await startMockPeer({ Metadata }, { cert, key, maxVersion: 'TLSv1.2' });
      writeFileSync(
        program,
        `const tls = require('node:tls');
         ${before};
         const { createProducer } = require(${JSON.stringify(builtFile('index.cjs'))});
         createProducer(${JSON.stringify({ brokers: peer.address, idempotent: false, ...options })})
           .connect().then(() => 'connected', (error) => error.message).then(console.log);`,
      );
      const run = promisify(execFile)(node(), [...flags, program], { env: { ...process.env, ...env } });
      return (await run).stdout.trim();
    }
    const NO_COMMON_TLS = /none of our TLS versions or ciphers/;

    it.each([
      ['flag', { flags: ['--tls-min-v1.3'] }],
      ['NODE_OPTIONS', { env: { NODE_OPTIONS: '--tls-min-v1.3' } }],
      ['assignment', { before: "tls.DEFAULT_MIN_VERSION = 'TLSv1.3'" }],
      ['ciphers', { before: "tls.DEFAULT_CIPHERS = 'ECDHE-RSA-AES128-GCM-SHA256'" }],
    ])('TLS defaults, by %s', async (_, setting) => expect(await outcome(setting)).toMatch(NO_COMMON_TLS));

    it('TLS defaults only where ssl is silent', async () => {
      const options = { ssl: { ...trusting.ssl, minVersion: 'TLSv1.2' } };
      expect(await outcome({ flags: ['--tls-min-v1.3'], options })).toBe('connected');
    });

    it('settings, but runs none of its preloads', async () => {
      const preload = join(authority.directory, 'pre load.cjs');
      writeFileSync(preload, "require('node:fs').writeSync(1, 'preloaded\\n');");
      const byFlag = { flags: ['--tls-min-v1.2', '--require', preload] };
      const byVariable = { env: { NODE_OPTIONS: `--import "${preload}"` } };
      for (const setting of [byFlag, byVariable]) expect(await outcome(setting)).toBe('preloaded\nconnected');
    });

    const permission = major < 22 ? '--experimental-permission' : '--permission';
    const permitted = [permission, '--allow-worker', '--allow-fs-read', '*'];
    const network = major < 25 ? [] : ['--allow-net'];

    it('permissions, and needs no addon', async () => {
      expect(await outcome({ flags: [...permitted, ...network] })).toBe('connected');
    });

    it.each([
      ['not given', [...permitted, ...network], /with --allow-addons/],
      ['given', [...permitted, ...network, '--allow-addons'], /^loaded$/],
      ['taken away', ['--no-addons'], /without --no-addons/],
    ])('permission to load addons, %s, and repeats no warning', async (_, flags, pattern) => {
      const script = `const { createProducer } = require('./dist/index.cjs');
        require('./dist/testing.cjs').startBroker().then(async (broker) => {
          const producer = createProducer({ brokers: broker.address, compression: 'lz4' });
          const sent = producer.send({ topic: 't', value: 'x'.repeat(500) });
          console.log(await sent.then(() => 'loaded', (error) => error.message));
          process.exit();
        });`;
      const env = { ...process.env, NODE_OPTIONS: flags.join(' ') };
      const { stdout, stderr } = await promisify(execFile)(node(), ['-e', script], { cwd: root, env });
      expect(stdout.trim()).toMatch(pattern);
      const warnings = stderr.match(/\w+Warning: .*/g) ?? [];
      expect(warnings).toEqual([...new Set(warnings)]);
    });

    if (major < 24) return;

    it.each([
      ['nothing', {}, /unknown authority/],
      [
        'a call',
        { before: `tls.setDefaultCACertificates([${JSON.stringify(authority.ca)}])` },
        /^connected$/,
      ],
      [
        '--use-system-ca',
        { flags: ['--use-system-ca'], env: { SSL_CERT_FILE: authority.caFile } },
        /^connected$/,
      ],
      [
        '--use-openssl-ca',
        { flags: ['--use-openssl-ca'], env: { SSL_CERT_FILE: authority.caFile } },
        /^connected$/,
      ],
    ])('authorities, as set by %s', async (_, setting, pattern) => {
      expect(await outcome({ ...setting, options: { ssl: true } })).toMatch(pattern);
    });

    if (major < 25) return;

    it('permission to use the network', async () => {
      const file = join(authority.directory, 'node.config.json');
      const nodeOptions = { permission: true, 'allow-worker': true, 'allow-fs-read': ['*'] };
      writeFileSync(file, JSON.stringify({ nodeOptions }));
      for (const flags of [permitted, [`--experimental-config-file=${file}`]]) {
        expect(await outcome({ flags })).toMatch(/no permission to use the network.*--allow-net/);
      }
    });
  });
}
