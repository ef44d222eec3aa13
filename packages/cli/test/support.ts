import { spawn } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const cli = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));

/** A launcher under which the modes of files hold for root too. */
export const UNPRIVILEGED =
  process.getuid?.() === 0
    ? ['setpriv', '--inh-caps=-all', '--bounding-set=-dac_override,-dac_read_search']
    : [];

/** Starts the built command outside the checkout, and kills it when the test ends. */
export function startCli(args, { cwd = tmpdir(), nodeFlags = [], launcher = [] } = {}) {
  const [program, ...words] = [...launcher, process.execPath, ...nodeFlags, cli, ...args];
  const child = spawn(program, words, { cwd });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  // A command may rightly exit without reading all of its input.
  child.stdin.on('error', () => {});
  const exited = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output })));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, output, exited };
}

export function runCli(args, { input = '', ...options } = {}) {
  const { child, exited } = startCli(args, options);
  child.stdin.end(input);
  return exited;
}

/** A folder that is removed when the test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = (name) => join(folder, name);
  const write = (name, content) => {
    writeFileSync(path(name), content);
    return path(name);
  };
  return { folder, path, write };
}
