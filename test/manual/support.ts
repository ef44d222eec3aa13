import { spawn } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { startBroker } from 'millrace/testing';
import { onTestFinished } from 'vitest';
import { scratch } from '../../packages/cli/test/support';
import { root } from '../../scripts/files.js';
import { sampleFile } from '../support/manual';

export async function brokerForTest(options = {}) {
  const broker = await startBroker(options);
  onTestFinished(() => broker.close());
  return { broker, values: (topic) => broker.records(topic).map(({ value }) => String(value)) };
}

/** A reader's project, with a page's samples saved in it. Only their addresses differ from the page's. */
export function projectWith(page, names, { brokers, port = 0 }) {
  const { folder, path, write } = scratch();
  mkdirSync(path('node_modules'));
  symlinkSync(root, path('node_modules/millrace'));
  for (const name of ['kafkajs', 'piscina'])
    symlinkSync(join(root, 'node_modules', name), path(`node_modules/${name}`));
  for (const name of names) {
    const text = sampleFile(page, name).replaceAll('localhost:9092', brokers);
    write(name, text.replace('listen(3000', `listen(${port}, '127.0.0.1'`));
  }

  /** Starts Node there, and kills it when the test ends. */
  function node(...args) {
    const child = spawn(process.execPath, args, { cwd: folder });
    const output = { text: '' };
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        output.text += text;
      });
    }
    const exited = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output })));
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await exited;
    });
    return { child, output, exited };
  }
  const evaluate = (source, flags = []) => node(...flags, '--input-type=module', '-e', source);
  return { folder, path, node, evaluate };
}
