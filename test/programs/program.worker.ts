// The entry of a program's process, and of each of its workers.
import { isMainThread, parentPort, workerData } from 'node:worker_threads';
import * as millrace from 'millrace';
import { openJournal } from './journal';
import { runMain } from './main';
import { planOf } from './plan';
import { Actor, freeze } from './steps';

const {
  setup,
  thread: role,
  handle,
} = isMainThread
  ? { setup: JSON.parse(process.argv[2]) }
  : workerData.setup
    ? workerData
    : (await import('piscina')).workerData;
const plan = planOf(setup.seed);
const thread = role ?? plan.threads[0];
const actor = new Actor(plan, thread, openJournal(setup.journal, thread.name));

export default async function runTask({ steps, fate, port, transaction, handle: joinHandle }) {
  const joined = joinHandle && (await millrace.attach(joinHandle, actor.options).catch(() => null));
  if (fate === 'killed') port.postMessage('begun');
  if (joined !== null)
    for (const step of steps) await actor.run(step, { via: joined ?? actor.producer, transaction });
  if (fate !== 'frozen' && fate !== 'frozenThenKilled') await joined?.close({ timeoutMs: 100 });
  // What the thread has been told by now reaches the journal before the thread stops.
  await new Promise(setImmediate);
  port.postMessage('done');
  if (fate === 'frozen' || fate === 'frozenThenKilled') freeze(Infinity);
}

if (isMainThread) runMain(actor, millrace, setup, new URL(import.meta.url));
else {
  actor.producer = await millrace.attach(handle, actor.options);
  if (thread.kind === 'plain') parentPort.on('message', runTask);
}
