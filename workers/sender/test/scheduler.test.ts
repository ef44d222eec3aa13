import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Scheduler } from '../src/io/scheduler';

const afterTicks = () => new Promise((resolve) => process.nextTick(resolve));

it('steps for a deadline that has passed, with no delay that Node.js would warn of', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const deadlines = [-20, Infinity];
  await new Promise<void>((done) => {
    new Scheduler(() => {
      if (deadlines.length === 1) done();
      return deadlines.shift();
    }).soon();
  });
  expect(timers.mock.calls.map(([, delayMs]) => delayMs)).toContain(1);
});

it('steps within the turn of an event, but lets other events in before a step that a step asks for', async () => {
  let steps = 0;
  const scheduler = new Scheduler(() => {
    if (++steps === 1) scheduler.now();
    return Infinity;
  });
  scheduler.now();
  await afterTicks();
  await afterTicks();
  expect(steps).toBe(1);
  await nextTurn();
  expect(steps).toBe(2);
});

it('lets other events in before a step that has a deadline to act on', async () => {
  const deadlines = [performance.now(), Infinity, Infinity];
  const scheduler = new Scheduler(() => deadlines.shift());
  scheduler.now();
  await afterTicks();
  scheduler.now();
  await afterTicks();
  expect(deadlines).toHaveLength(2);
});
