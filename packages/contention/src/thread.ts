// A thread of one design's process. It answers each task twice: when it is ready, and with its result.
import { parentPort } from 'node:worker_threads';
import { prepareToDrain } from './drainer';
import { prepareToOwn } from './owner';
import { Phase, Signal, type Task } from './task';
import { prepareToWrite } from './writer';

const ROLES = { writer: prepareToWrite, owner: prepareToOwn, drainer: prepareToDrain };

parentPort?.on('message', async (task: Task) => {
  const work = await ROLES[task.role](task);
  parentPort?.postMessage('ready');
  Atomics.wait(task.signals, Signal.phase, Phase.preparing);
  parentPort?.postMessage(work());
});
