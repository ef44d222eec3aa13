import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { countNumbered } from '../kills/numbered';
import { brokerForTest } from '../kills/support';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';

const MIB = 1024 * 1024;
const SECONDS = Number(process.env.FROZEN_SECONDS ?? 2);
if (!(SECONDS >= 1 && SECONDS <= 1800)) throw new Error('FROZEN_SECONDS must be a number from 1 to 1800.');

const LIMITS = { bufferBytes: 8 * MIB, maxWaitingBytes: 4 * MIB };
const BYTES_PER_PROMISE = 1024;
/** Compiled code, and the garbage of four heaps. */
const RUNTIME_BYTES = 40 * MIB;
const FLAT_WITHIN_BYTES = 12 * MIB;
const inMib = (bytes) => `${(bytes / MIB).toFixed(1)} MiB`;

function startPushing(broker) {
  const options = { ...LIMITS, brokers: broker.address, maxBlockMs: 3_600_000, deliveryTimeoutMs: 3_600_000 };
  // Left alone, V8 grows each young generation by tens of MiB, which would hide a slow leak.
  const execArgv = ['--max-semi-space-size=1', '--expose-gc'];
  const child = fork(workerFile(import.meta.url, 'pushing'), [JSON.stringify({ options })], { execArgv });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

const timeout = (SECONDS + 120) * 1000;

it(`holds memory flat for ${SECONDS} s of a frozen broker, and then resumes`, { timeout }, async () => {
  const broker = await brokerForTest();
  const child = startPushing(broker);
  const exited = once(child, 'exit');
  const reply = async () => (await once(child, 'message'))[0];
  // The thread that answers is also sending, so each answer shows that its event loop turns.
  const sample = (order = 'sample') => child.send(order) && reply();

  const idle = await reply();
  broker.faults.pause();
  child.send('push');
  await eventually(async () => {
    const before = await sample();
    await sleep(100);
    expect(await sample()).toMatchObject({ accepted: before.accepted, buffer: { waiters: 3 } });
  });
  const full = await sample();
  const samples = [];
  while (samples.length < SECONDS) samples.push(await sleep(1000).then(() => sample()));

  const highest = Math.max(...samples.map(({ rss }) => rss));
  const bound =
    LIMITS.bufferBytes + LIMITS.maxWaitingBytes + full.accepted[0] * BYTES_PER_PROMISE + RUNTIME_BYTES;
  const longestTurnMs = Math.max(...samples.map((each) => each.longestTurnMs));
  console.log(
    `Resident: ${inMib(idle.rss)} idle, ${inMib(full.rss)} once full, ${inMib(highest)} at most, ` +
      `${inMib(idle.rss + bound)} allowed. Longest turn of the loop: ${longestTurnMs.toFixed(0)} ms.`,
  );
  expect(highest - idle.rss).toBeLessThan(bound);
  expect(highest - full.rss).toBeLessThan(FLAT_WITHIN_BYTES);

  broker.faults.resume();
  const resumedAtMs = performance.now();
  await eventually(async () => {
    const { accepted } = await sample();
    expect(accepted.filter((count, writer) => count > full.accepted[writer] + 1)).toHaveLength(3);
  });
  console.log(`Every writer had resumed after ${(performance.now() - resumedAtMs).toFixed(0)} ms.`);
  const { accepted } = await sample('stop');
  expect(await exited).toEqual([0, null]);
  expect(countNumbered(broker.records('frozen'))).toEqual(accepted);
});
