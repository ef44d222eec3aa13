import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, it } from 'vitest';
import { describeKafka } from './describe.js';

describeKafka('the Java clients', (kafka) => {
  it('tell null from empty, and keep every byte', async () => {
    const topic = await kafka.createTopic();
    const everyByte = Buffer.from(Array.from({ length: 200_000 }, (_, index) => index % 256));
    const records = [
      { key: null, value: Buffer.alloc(0) },
      { key: Buffer.alloc(0), value: null },
      { key: Buffer.from('é'), value: everyByte },
    ];
    await kafka.produce(topic, records);
    expect(await kafka.read(topic)).toMatchObject(records.map((record, offset) => ({ ...record, offset })));
  });

  it('refuse to read a missing topic, rather than find it empty', async () => {
    await expect(kafka.read('no-such-topic')).rejects.toThrow('could not read');
  });
});

it('ends a paused child when its parent is killed', async () => {
  const script = `
    import { spawn } from 'node:child_process';
    import { afterThisProcess } from '${new URL('jvm.js', import.meta.url)}';
    const child = spawn('sleep', ['100'], { stdio: 'inherit' });
    afterThisProcess('kill -9 "$1"', String(child.pid));
    child.kill('SIGSTOP');
    console.log('started');`;
  const parent = spawn(process.execPath, ['--input-type=module', '--eval', script]);
  await once(createInterface(parent.stdout), 'line');
  parent.kill('SIGKILL');
  // The child shares the parent's output, so that closes only when both have ended.
  expect(await once(parent, 'close')).toEqual([null, 'SIGKILL']);
});
