// The process of one trial. Its parent sends the length of each run in milliseconds, and gets an `Outcome`.

import type { Outcome } from './scenario';
import { startTrial } from './trial';

const answer = (outcome: Outcome) => process.send?.(outcome);
const fail = (error: unknown) =>
  answer({ error: (error instanceof Error && error.message) || String(error) });

let started: ReturnType<typeof startTrial> | undefined;
process.on('message', (ms: number) => {
  started ??= startTrial(JSON.parse(process.argv[2]), fail);
  started.then((run) => run(ms)).then(answer, fail);
});
// This thread never takes a lock, so it is free to notice that the parent has gone.
process.on('disconnect', () => process.exit());
