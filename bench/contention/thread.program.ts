// A thread that appends as fast as it can for each task that it is sent.
import { randomBytes } from 'node:crypto';
import { parentPort } from 'node:worker_threads';
import { Draft, hashKey } from '@millrace/shared-memory';
import { GlobalLockWriter, HeldLockWriter } from './coarse-writers';
import { Owner, PostingWriter } from './post-message';
import { Phase, Steering, type Task, type TaskResult, VALUE_BYTES, type Variant } from './scenario';
import { Writer } from './writer';

const writers: Record<Variant, typeof Writer> = {
  segmented: Writer,
  global: GlobalLockWriter,
  held: HeldLockWriter,
  postMessage: PostingWriter,
  perThread: Writer,
};

const KEY_COUNT = 8192;
const RECORDS_PER_LOOK = 64;

const value = randomBytes(VALUE_BYTES);
const variedKeys = Array.from({ length: KEY_COUNT }, () => randomBytes(16));
const hotKey = Buffer.from('everyone wants it');
const hotKeys = variedKeys.map((key, index) => (index % 10 === 0 ? key : hotKey));

function writeKeyed(writer: Writer, draft: Draft, partitions: number, keys: Buffer[], from: number): number {
  for (let count = 0; count < RECORDS_PER_LOOK; count++) {
    draft.key = keys[(from + count) % KEY_COUNT];
    if (!writer.write(hashKey(draft.key, false) % partitions, draft)) return count;
  }
  return RECORDS_PER_LOOK;
}

function writeKeyless(writer: Writer, draft: Draft): number {
  for (let count = 0; count < RECORDS_PER_LOOK; count++) if (!writer.writeKeyless(draft)) return count;
  return RECORDS_PER_LOOK;
}

function writeUntilStopped(writer: Writer, { keys, partitions }: Task): number {
  const draft = new Draft();
  draft.value = value;
  let records = 0;
  while (writer.running) {
    if (keys === 'keyless') records += writeKeyless(writer, draft);
    else records += writeKeyed(writer, draft, partitions, keys === 'hot' ? hotKeys : variedKeys, records);
  }
  return records;
}

function perform(task: Task): TaskResult {
  const writer = task.slot > task.threads ? new Owner(task) : new writers[task.variant](task);
  Atomics.add(task.steering, Steering.ready, 1);
  Atomics.wait(task.steering, Steering.phase, Phase.preparing);
  if (!(writer instanceof Owner)) return writer.finish(writeUntilStopped(writer, task));
  writer.serve(task);
  return writer.finish(0);
}

parentPort?.on('message', (task: Task) => {
  const result = perform(task);
  Atomics.add(task.steering, Steering.done, 1);
  parentPort?.postMessage(result);
  if (task.slot > task.threads) for (const port of task.ports) port.close();
});
