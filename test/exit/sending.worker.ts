import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';
import { numbered } from '../kills/numbered';

const { handle, topic: name, writer } = workerData;
const topic = (await attach(handle)).topic(name);
const outcomes = [];
let isClosed = false;

/** Keeps one send going until the producer refuses. */
async function keepSending() {
  while (!isClosed) {
    const number = outcomes.push('unsettled') - 1;
    outcomes[number] = await topic.send(numbered(writer, number)).then(
      () => 'delivered',
      ({ code, written }) => {
        isClosed = true;
        return `${code} ${written}`;
      },
    );
  }
}

const senders = Array.from({ length: 1000 }, keepSending);
parentPort.postMessage('sending');
await Promise.all(senders);
parentPort.postMessage(outcomes);
