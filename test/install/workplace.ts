import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startBroker } from 'millrace/testing';
import { afterAll, beforeAll, expect } from 'vitest';
import { root } from '../../scripts/files.js';
import { runnerIn } from './outside';

export const SLOW = { timeout: 300_000 };

/** Gives a test file a broker, and a directory outside the checkout, for as long as it runs. */
export function useWorkplace() {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-install-'));
  let broker: Awaited<ReturnType<typeof startBroker>>;
  beforeAll(async () => {
    broker = await startBroker();
  });
  afterAll(async () => {
    await broker?.close();
    rmSync(directory, { recursive: true, force: true });
  });

  /** `program` gets the broker's address and a new topic. */
  async function recordsSentBy(program) {
    const topic = randomUUID();
    await program(broker.address, topic);
    return broker.records(topic);
  }
  const valuesSentBy = async (program) => (await recordsSentBy(program)).map(({ value }) => String(value));

  /** Runs `app/threads.mjs`, or what was made of it. */
  async function expectToSend(run, command: string[], compression = 'none') {
    const values = await valuesSentBy((brokers, topic) => run(...command, brokers, topic, compression));
    expect(values).toEqual(['main '.repeat(100), '{"from":"worker"}']);
  }

  /** Copies `app/`, and runs an installer in the copy. */
  async function installApp(name, ...command) {
    const app = join(directory, name);
    cpSync(new URL('app', import.meta.url), app, { recursive: true });
    writeFileSync(join(app, 'package.json'), '{ "private": true }');
    await runnerIn(app)(...command);
    return app;
  }

  /** Installs the test run's own build, which is quicker than packing one, beside other packages. */
  function installBuild(name, ...packages) {
    const built = join(directory, 'built');
    cpSync(join(root, 'dist'), join(built, 'dist'), { recursive: true });
    const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
    writeFileSync(join(built, 'package.json'), JSON.stringify(manifest));
    return installApp(name, 'npm', 'install', '--install-links', built, ...packages);
  }

  return { directory, recordsSentBy, valuesSentBy, expectToSend, installApp, installBuild };
}
