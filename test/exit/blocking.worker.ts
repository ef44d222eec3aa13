import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { handle, accepted, freezes } = workerData;
const topic = (await attach(handle)).topic(workerData.topic);
const message = { partition: 0, value: Buffer.alloc(10_000) };
while (topic.tryAppend(message)) accepted[0]++;

// The thread stops where `appendSync` waits, as one that gets no processor would, until the test lets it go on.
const { wait } = Atomics;
Atomics.wait = (...parameters) => {
  Atomics.wait = wait;
  parentPort.postMessage('blocking');
  if (freezes) wait(accepted, 1, 0);
  return wait(...parameters);
};
try {
  for (;;) {
    topic.appendSync(message);
    accepted[0]++;
  }
} catch ({ code, written }) {
  parentPort.postMessage(`${code} ${written}`);
}
