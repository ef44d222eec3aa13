// A thread of a trial. It answers each message twice: when it is ready for a run, and with its result.
import { parentPort, workerData } from 'node:worker_threads';
import { prepareToDrain } from './drainer';
import { prepareToOwn } from './owner';
import { Phase, Signal, type Task } from './task';
import { prepareToWrite } from './writer';

const ROLES = { writer: prepareToWrite, owner: prepareToOwn, drainer: prepareToDrain };

const task: Task = workerData;
const work = await ROLES[task.role](task);
parentPort?.on('message', () => {
  parentPort?.postMessage('ready');
  Atomics.wait(task.signals, Signal.phase, Phase.preparing);
  parentPort?.postMessage(work());
});
