// The process of one design. It answers each `Run` with an `Outcome`, and after an error its parent ends it.
import { Worker } from 'node:worker_threads';
import { measure } from './run';
import type { Outcome, Run } from './scenario';

/** A broken lock can link batches in a circle, and the drainer then lists them until its heap is full. */
const resourceLimits = { maxOldGenerationSizeMb: 256 };
const workers = new Map<string, Worker>();

const answer = (outcome: Outcome) => process.send?.(outcome);
const fail = (error: unknown) => answer({ error: error instanceof Error ? error.message : String(error) });

/** A thread keeps its role from run to run, so that its code stays compiled for that role. */
function workerFor(name: string): Worker {
  const worker =
    workers.get(name) ??
    new Worker(new URL('contention-worker.js', import.meta.url), { resourceLimits })
      .on('error', fail)
      .on('exit', (code) => fail(`A thread exited with code ${code}.`));
  workers.set(name, worker);
  return worker;
}

process.on('message', (run: Run) => measure(run, workerFor).then(answer, fail));
process.on('unhandledRejection', fail);
// This thread never takes a lock, so it is free to notice that the parent has gone.
process.on('disconnect', () => process.exit());
