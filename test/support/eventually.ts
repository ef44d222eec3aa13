import { vi } from 'vitest';

/** Repeats `check` until it neither throws nor returns `false`, and resolves to what it then returned. */
export function eventually(check, { timeout = 45_000, interval = 10 } = {}) {
  return vi.waitFor(
    async () => {
      const result = await check();
      if (result === false) throw new Error(`Still false after ${timeout} ms: ${check}`);
      return result;
    },
    { timeout, interval },
  );
}
