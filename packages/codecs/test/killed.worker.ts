// Run as a process: `<codec> <ending> <rounds>`. Each round ends a thread in mid-compression.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { createCodecs } from '@millrace/codecs';

if (isMainThread) {
  const [codec, ending, rounds] = process.argv.slice(2);
  for (let round = 0; round < Number(rounds); round++) {
    const worker = new Worker(new URL(import.meta.url), { workerData: codec });
    const exited = once(worker, 'exit');
    const [pending] = await once(worker, 'message');
    await sleep(round % 4);
    if (ending === 'terminate') worker.terminate();
    else if (ending === 'exit-thread') worker.postMessage('exit');
    console.log(Atomics.load(pending, 0) > 0 ? 'busy' : 'idle');
    if (ending === 'exit-process') process.exit(0);
    await exited;
  }
} else {
  const codecs = createCodecs(createRequire(import.meta.url));
  const input = Buffer.from(new SharedArrayBuffer(256 * 1024)).fill(randomBytes(9000).toString('hex'));
  const pending = new Int32Array(new SharedArrayBuffer(4));
  parentPort.once('message', () => process.exit());
  // The trial starts once gzip has all its streams: see ZlibPool for the moment that nothing can guard.
  const warmUps = Array.from({ length: 4 }, () =>
    codecs.compress(workerData, [input.subarray(0, 300)], Buffer.concat),
  );
  await Promise.all((await Promise.all(warmUps)).map((bytes) => codecs.decompress(workerData, bytes)));
  // Large inputs keep the pool inside the library; small ones keep this thread inside its callbacks.
  for (const length of [input.length, input.length, 300, 300, 300, 300]) keepCompressing(length);

  async function keepCompressing(length) {
    for (let done = 0; ; done++) {
      const result = codecs.compress(workerData, [input.subarray(0, length)], Buffer.concat);
      Atomics.add(pending, 0, 1);
      if (done === 1 && length < input.length) parentPort.postMessage(pending);
      await codecs.decompress(workerData, await result);
      Atomics.sub(pending, 0, 1);
    }
  }
}
