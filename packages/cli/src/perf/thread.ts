// Appends one thread's share of a load.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { attach, type OnOutcome } from 'millrace';
import type { Assignment, Order, Share } from './load';

/** Records between turns of the event loop, in which outcomes and orders arrive. */
const CHUNK = 256;
/** Timing a record costs more than appending it. A run, or a second of a paced one, times at least this many. */
const ENOUGH_SAMPLES = 10_000;
const MAX_SAMPLE_GAP = 100;
/** Longer than a default batch, so that no codec sees a value twice. */
const LETTERS_BYTES = 2 ** 21;
const MAX_VALUES = 2 ** 15;

const { load, handle, index, latenciesUs }: Assignment = workerData;
const port = parentPort as MessagePort;
const stop = new AbortController();
const { signal } = stop;
const share: Share = { error: null };

function fail(error: Error): void {
  share.error ??= error.message;
  stop.abort();
}

function randomValues(size: number): Uint8Array[] {
  const count = Math.min(MAX_VALUES, Math.ceil(LETTERS_BYTES / size));
  const letters = randomBytes(count * size).map((byte) => 65 + (byte % 26));
  return Array.from({ length: count }, (_, i) => letters.subarray(i * size, (i + 1) * size));
}

function timeFromNow(): OnOutcome {
  const calledMs = performance.now();
  return (error) => {
    if (error) fail(error);
    else latenciesUs.record(Math.ceil((performance.now() - calledMs) * 1000) || 1);
  };
}

const values = randomValues(load.valueBytes);
const producer = await attach(handle, { onError: fail });
const topic = producer.topic(load.topic);
const keylessHash = load.keys === undefined ? load.keylessHash : undefined;
const partition = keylessHash === undefined ? undefined : keylessHash % (await topic.partitions()).length;

async function appendShare(): Promise<void> {
  const { threads, records, keys, rate = Infinity } = load;
  const sampleGap = Math.min(MAX_SAMPLE_GAP, Math.ceil(Math.min(records, rate) / ENOUGH_SAMPLES));
  const startMs = performance.now();
  // Record number n is due n / rate seconds after the start, whichever thread it belongs to.
  const msUntilDue = (number: number): number => startMs + (number * 1000) / rate - performance.now();
  let count = 0;
  for (let number = index; number < records && !signal.aborted; ) {
    const chunkEnd = Math.min(records, number + CHUNK * threads);
    for (; number < chunkEnd && (rate === Infinity || msUntilDue(number) <= 0); number += threads) {
      const key = keys === undefined ? null : String(Math.floor(Math.random() * keys));
      const message = { key, value: values[count % values.length], partition };
      const onOutcome = count++ % sampleGap === 0 ? timeFromNow() : undefined;
      while (!topic.tryAppend(message, onOutcome)) await topic.ready({ signal });
    }
    const pauseMs = number < records ? msUntilDue(number) : 0;
    await (pauseMs > 0 ? sleep(pauseMs, undefined, { signal }) : nextTurn());
  }
}

port.on('message', (order: Order) => order === 'stop' && stop.abort());
port.postMessage('attached');
await once(port, 'message');
// A wait that was stopped on purpose is no failure.
await appendShare().catch((error) => signal.aborted || fail(error));
if (share.error === null) await producer.flush().catch(fail);
port.postMessage(share);
