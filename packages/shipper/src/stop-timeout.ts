import type { Plan } from './plan';
import type { Run } from './run';

/** The end of the timeout is kept for closing the producer and the files. */
const MAX_CLOSING_MS = 1000;

/**
 * Calls `giveUp` shortly before the stop timeout has passed since the run was stopped. That must end every wait
 * by failing it, so that the checkpoint stays where the brokers last confirmed it. Returns a way to cancel.
 */
export function limitStop({ stopTimeoutMs, checkpoint }: Plan, run: Run, giveUp: () => void): () => void {
  if (stopTimeoutMs === undefined) return () => {};
  let cancel = () => {};
  const expire = () => {
    const fate = checkpoint
      ? 'The next run sends them from the checkpoint, unless a warning calls them lost.'
      : 'They may be lost.';
    run.fail(`Some lines were not acknowledged within the stop timeout of ${stopTimeoutMs} ms. ${fate}`);
    giveUp();
  };
  const start = () => {
    cancel = run.clock.after(stopTimeoutMs - Math.min(MAX_CLOSING_MS, stopTimeoutMs / 4), expire);
  };
  if (run.isStopped) start();
  else run.stopped.addEventListener('abort', start);
  return () => {
    run.stopped.removeEventListener('abort', start);
    cancel();
  };
}
