import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { inScratchDirectory, root } from '../../../scripts/files.js';

const program = `
  import { createProducer } from 'millrace';
  import { startBroker } from 'millrace/testing';
  const broker = await startBroker();
  const producer = createProducer({ brokers: broker.address });
  await producer.send({ topic: 'profile', value: 'v' });
  await producer.close();
  await broker.close();`;

it('shows the sender in a CPU profile of the process', () =>
  inScratchDirectory(async (directory) => {
    const flags = [
      '--cpu-prof',
      '--cpu-prof-dir',
      directory,
      '--cpu-prof-interval=500',
      '--input-type=module',
    ];
    await promisify(execFile)(process.execPath, [...flags, '--eval', program], { cwd: root });
    const profiles = readdirSync(directory).map((name) => readFileSync(join(directory, name), 'utf8'));
    expect(profiles.filter((profile) => profile.includes('millrace-sender.js'))).toHaveLength(1);
  }));
