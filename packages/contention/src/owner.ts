// The `owner` design is `postMessage` at its best: hundreds of records are packed into a buffer, which is transferred.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { type Appender, createAppender } from './appender';
import { KEY_BYTES, Value } from './records';
import { Signal, type Task } from './task';

const RECORDS_PER_PARCEL = 256;
const MAX_UNREAD_PARCELS = 4;

const keyBytesOf = ({ keys }: Task): number => (keys === 'keyless' ? 0 : KEY_BYTES);

/** A writer's side, which posts parcels of records to the owner. */
export function createPoster(task: Task): Appender {
  const { ports, signals, thread } = task;
  const keyBytes = keyBytesOf(task);
  const newParcel = () => Buffer.allocUnsafeSlow(RECORDS_PER_PARCEL * (keyBytes + Value.bytes));
  let parcel = newParcel();
  let end = 0;

  function post(): void {
    while (Atomics.wait(signals, Signal.unread + thread, MAX_UNREAD_PARCELS) !== 'not-equal');
    Atomics.add(signals, Signal.unread + thread, 1);
    ports[0].postMessage(parcel.subarray(0, end), [parcel.buffer]);
    Atomics.add(signals, Signal.posts, 1);
    Atomics.notify(signals, Signal.posts);
    parcel = newParcel();
    end = 0;
  }

  return {
    append({ key, value }) {
      if (end === parcel.length) post();
      if (key) parcel.set(key, end);
      parcel.set(value, end + keyBytes);
      end += keyBytes + Value.bytes;
      return true;
    },
    finish() {
      post();
      Atomics.add(signals, Signal.writersDone, 1);
    },
  };
}

/** Returns the work of the one thread that appends. It goes on until it has unpacked every writer's last parcel. */
export async function prepareToOwn(task: Task): Promise<() => void> {
  const { ports, signals, threads } = task;
  const keyBytes = keyBytesOf(task);
  const { append } = await createAppender(task);

  function unpack(port: MessagePort, index: number): boolean {
    const parcel: Uint8Array | undefined = receiveMessageOnPort(port)?.message;
    if (!parcel) return false;
    const { buffer, length } = parcel;
    for (let at = 0; at < length; at += keyBytes + Value.bytes) {
      const key = keyBytes === 0 ? null : new Uint8Array(buffer, at, keyBytes);
      const record = { key, value: new Uint8Array(buffer, at + keyBytes, Value.bytes) };
      while (!append(record));
    }
    Atomics.sub(signals, Signal.unread + index + 1, 1);
    Atomics.notify(signals, Signal.unread + index + 1);
    return true;
  }

  return () => {
    for (;;) {
      const writersAreDone = Atomics.load(signals, Signal.writersDone) === threads;
      const posts = Atomics.load(signals, Signal.posts);
      if (ports.filter(unpack).length > 0) continue;
      if (writersAreDone) return;
      Atomics.wait(signals, Signal.posts, posts, 1);
    }
  };
}
