import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** npm passes on a Ctrl-C that its child has also had from the terminal. That is still one signal. */
const ECHO_MS = 50;

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstMs = 0;
  for (const name of SIGNALS) {
    process.on(name, () => {
      if (!controller.signal.aborted) {
        firstMs = performance.now();
        controller.abort();
      } else if (performance.now() - firstMs > ECHO_MS) {
        process.exit(128 + constants.signals[name]);
      }
    });
  }
  return controller.signal;
}
