import { expect, it, onTestFinished, vi } from 'vitest';
import { Scheduler } from '../src/io/scheduler';

it('steps for a deadline that has passed, with no delay that Node.js would warn of', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  await new Promise<void>((step) => {
    new Scheduler(step).by(100, 120);
    expect(timers.mock.lastCall[1]).toBe(1);
  });
});
