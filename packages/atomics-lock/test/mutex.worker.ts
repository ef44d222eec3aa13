import { parentPort, workerData } from 'node:worker_threads';
import { Mutex } from 'millrace/lock';

const { job, buffer, rounds, deadThreadId } = workerData;
const mutex = new Mutex(buffer);
const counter = new Int32Array(buffer, Mutex.BYTE_LENGTH, 2);

if (job === 'count') {
  for (let round = 0; round < rounds; round++) {
    mutex.lock();
    const before = counter[0];
    // Now and then the holder sleeps, so that the others must too.
    if (round % 2000 === 0) Atomics.wait(counter, 1, 0, 1);
    counter[0] = before + 1;
    mutex.unlock();
  }
} else if (job === 'inherit') {
  parentPort.postMessage(mutex.inheritFrom(deadThreadId));
} else {
  mutex.lock();
  parentPort.postMessage('locked');
  Atomics.wait(counter, 1, 0);
}
