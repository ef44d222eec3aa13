import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/eventually';
import { freePort } from '../support/kafka/ports.js';
import { installPackages } from '../support/packages.js';
import { brokerForTest, projectWith } from './support';

async function setUp(name) {
  const { broker, values } = await brokerForTest();
  const port = await freePort();
  const post = (body) =>
    fetch(`http://127.0.0.1:${port}`, { method: 'POST', body, headers: { connection: 'close' } });
  return {
    broker,
    values,
    post,
    ...projectWith('docs/services.md', [name], { brokers: broker.address, port }),
  };
}

it('the HTTP service tells each fate, and finishes a request after SIGTERM', async () => {
  const { broker, values, post, node } = await setUp('service.mjs');
  const { child, output, exited } = node('service.mjs');
  await eventually(() => expect(output.text).toContain('Listening'));
  expect(await (await post('first')).json()).toMatchObject({ topic: 'orders', offset: 0 });
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  expect(await (await post('denied')).json()).toEqual({ code: 'BROKER_ERROR', written: 'no' });

  broker.faults.failProduce({
    error: 'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
    afterAppend: true,
    times: Infinity,
  });
  const last = post('last');
  await eventually(() => expect(values('orders')).toContain('last'));
  child.kill('SIGTERM');
  broker.faults.clear();
  expect([(await last).status, (await exited).code, values('orders')]).toEqual([201, 0, ['first', 'last']]);
});

it('the serverless handler sends again after a freeze in which its connections were cut', async () => {
  const { broker, values, evaluate } = await setUp('handler.mjs');
  const { child, output } = evaluate(`import { handler } from './handler.mjs';
    const context = { getRemainingTimeInMillis: () => 40_000 };
    for await (const line of process.stdin) console.log(JSON.stringify(await handler(+line, context)));`);
  child.stdin.write('1');
  await eventually(() => expect(output.text).toContain('"offset":0'));
  child.kill('SIGSTOP');
  broker.faults.disconnect();
  child.kill('SIGCONT');
  child.stdin.write('2');
  await eventually(() => expect(values('events')).toEqual(['1', '2']));
});

it('pm2 reloads the spooled service while Kafka is frozen, and each accepted click arrives once', async () => {
  const cli = (await installPackages({ pm2: '7.0.4' })).resolve('pm2/bin/pm2');
  const { broker, values, post, folder, path } = await setUp('spooled.mjs');
  // These keep pm2 from reporting to its makers.
  const offline = { PM2_DISCRETE_MODE: '1', PM2_DISABLE_VERSION_CHECK: '1', PM2_NO_INTERACTION: '1' };
  const env = { ...process.env, ...offline, PM2_HOME: path('pm2') };
  const pm2 = (words) =>
    promisify(execFile)(process.execPath, [cli, ...words.split(' ')], { cwd: folder, env });
  onTestFinished(() => pm2('kill'));
  const accepted = [];
  async function click() {
    const value = `click ${accepted.length}`;
    expect((await post(value)).status).toBe(202);
    accepted.push(value);
  }

  await pm2('start spooled.mjs -i 2 --kill-timeout 10000');
  await eventually(click);
  broker.faults.pause();
  let isReloading = true;
  const reloaded = pm2('reload spooled').finally(() => {
    isReloading = false;
  });
  while (isReloading) await click();
  await reloaded;
  await click();
  broker.faults.resume();
  await eventually(() => expect(values('clicks').sort()).toEqual(accepted.toSorted()));
}, 120_000);
