import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { workerFile } from '../support/worker-file';
import { createLedger } from './workload';

/** Starts threads that write until their ledgers are full or `stop()` is called. */
export function startWriters(
  producer,
  topicName,
  { threads, recordsPerThread, methodNames, recordsPerSecond = 0 },
) {
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const ledgers = Array.from({ length: threads }, () => createLedger(recordsPerThread));
  const workers = ledgers.map((ledger, thread) => {
    const workerData = {
      handle: producer.handle,
      topicName,
      thread,
      ledger,
      methodNames,
      recordsPerSecond,
      stop,
    };
    return new Worker(workerFile(import.meta.url, 'writer'), { workerData });
  });
  return {
    ledgers,
    finished: Promise.all(workers.map((worker) => once(worker, 'exit'))),
    stop: () => Atomics.store(stop, 0, 1),
  };
}
