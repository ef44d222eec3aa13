import { execFile } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { expect, it } from 'vitest';
import { root } from '../../../../scripts/files.js';
import { scriptedRegistry } from './scripted-registry';

const PROGRAM = `
  const registry = require('./library').createRegistry({ url: process.argv[2] });
  const write = (format, schema, value) =>
    registry[format]({ subject: 's', schema }).then((serialize) => serialize(value).toString('hex'), (error) => error.code);
  Promise.all([write('avro', 'int', 1), write('protobuf', 'message A {}', {}), write('jsonSchema', {}, 1)])
    .then((results) => console.log(results.join(' ')));`;

it.for([
  ['js', [], '000102038402 MISSING_PACKAGE MISSING_PACKAGE'],
  ['cjs', ['protobufjs', 'ajv'], '000102038402 000102038400 000102038431'],
])(
  'bundles from .%s with only some of its packages installed',
  async ([extension, installed, expected], { onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), 'millrace-registry-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    copyFileSync(join(root, `dist/schema-registry.${extension}`), join(folder, 'library.js'));
    const outfile = join(folder, 'app.cjs');
    const alias = Object.fromEntries(installed.map((name) => [name, join(root, 'node_modules', name)]));
    await build({
      stdin: { contents: PROGRAM, resolveDir: folder },
      bundle: true,
      platform: 'node',
      alias,
      outfile,
    });
    const { url } = await scriptedRegistry();
    const { stdout } = await promisify(execFile)(process.execPath, [outfile, url], { env: {} });
    expect(stdout.trim()).toBe(expected);
  },
);
