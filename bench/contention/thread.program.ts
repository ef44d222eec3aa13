// A thread that appends as fast as it can for each task that it is sent.
import { randomBytes } from 'node:crypto';
import { parentPort } from 'node:worker_threads';
import type { Message } from 'millrace';
import { GlobalLockWriter, HeldLockWriter } from './coarse-writers';
import { Owner, PostingWriter } from './post-message';
import {
  type KeyPattern,
  Phase,
  Steering,
  type Task,
  type TaskResult,
  VALUE_BYTES,
  type Variant,
} from './scenario';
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

/** Messages in groups of `RECORDS_PER_LOOK`. Between groups a thread looks whether the trial has ended. */
function groupsOf(keys: (Buffer | undefined)[]): Message[][] {
  return Array.from({ length: keys.length / RECORDS_PER_LOOK }, (_, group) =>
    keys.slice(group * RECORDS_PER_LOOK, (group + 1) * RECORDS_PER_LOOK).map((key) => ({ key, value })),
  );
}

const groupsByPattern: Record<KeyPattern, Message[][]> = {
  keyless: groupsOf(Array(RECORDS_PER_LOOK).fill(undefined)),
  keyed: groupsOf(variedKeys),
  hot: groupsOf(hotKeys),
};

function writeEach(writer: Writer, messages: Message[]): number {
  for (let count = 0; count < messages.length; count++) if (!writer.write(messages[count])) return count;
  return messages.length;
}

function writeUntilStopped(writer: Writer, { keys, many }: Task): number {
  const groups = groupsByPattern[keys];
  let records = 0;
  for (let turn = 0; writer.running; turn++) {
    const messages = groups[turn % groups.length];
    records += many ? writer.writeMany(messages) : writeEach(writer, messages);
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
