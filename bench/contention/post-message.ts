// Messages at their best: records are packed by hand, hundreds to a buffer, and the buffer is transferred.
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { Message } from 'millrace';
import { Steering, type Task, type TaskResult } from './scenario';
import { Writer } from './writer';

const PARCEL_BYTES = 32 * 1024;
const MAX_UNREAD_PARCELS = 4;

/** What precedes each record's key and value in a parcel: Uint16 fields, by byte offset. */
enum Label {
  keyBytes = 0,
  valueBytes = 2,
  size = 4,
}

export class PostingWriter extends Writer {
  readonly #port: MessagePort;
  #parcel = Buffer.allocUnsafeSlow(PARCEL_BYTES);
  #end = 0;

  constructor(task: Task) {
    super(task);
    this.#port = task.ports[0];
  }

  override write(message: Message): boolean {
    const key = message.key as Uint8Array | undefined;
    const value = message.value as Uint8Array;
    const keyBytes = key?.length ?? 0;
    const size = Label.size + keyBytes + value.length;
    if (this.#end + size > PARCEL_BYTES) this.#post();
    const parcel = this.#parcel;
    parcel.writeUInt16LE(keyBytes, this.#end + Label.keyBytes);
    parcel.writeUInt16LE(value.length, this.#end + Label.valueBytes);
    if (key) parcel.set(key, this.#end + Label.size);
    parcel.set(value, this.#end + Label.size + keyBytes);
    this.#end += size;
    return true;
  }

  override finish(records: number): TaskResult {
    this.#post();
    return super.finish(records);
  }

  #post(): void {
    const { steering } = this;
    const unread = Steering.unread + this.slot;
    const startMs = performance.now();
    if (Atomics.wait(steering, unread, MAX_UNREAD_PARCELS) === 'ok')
      this.noteWait(performance.now() - startMs);
    Atomics.add(steering, unread, 1);
    this.#port.postMessage(this.#parcel.subarray(0, this.#end), [this.#parcel.buffer]);
    Atomics.add(steering, Steering.mail, 1);
    Atomics.notify(steering, Steering.mail);
    this.#parcel = Buffer.allocUnsafeSlow(PARCEL_BYTES);
    this.#end = 0;
  }
}

/** The only thread that appends. It goes on until it has unpacked every writer's last parcel. */
export class Owner extends Writer {
  override get running(): boolean {
    return true;
  }

  serve({ ports, threads }: Task): void {
    const { steering } = this;
    for (;;) {
      const writersAreDone = Atomics.load(steering, Steering.done) === threads;
      const mail = Atomics.load(steering, Steering.mail);
      if (ports.filter((port, index) => this.#receive(port, index + 1)).length > 0) continue;
      if (writersAreDone) return;
      Atomics.wait(steering, Steering.mail, mail, 1);
    }
  }

  #receive(port: MessagePort, slot: number): boolean {
    const parcel: Uint8Array | undefined = receiveMessageOnPort(port)?.message;
    if (!parcel) return false;
    const { buffer, length } = parcel;
    const labels = new DataView(buffer);
    for (let at = 0; at < length; ) {
      const keyBytes = labels.getUint16(at + Label.keyBytes, true);
      const valueBytes = labels.getUint16(at + Label.valueBytes, true);
      const key = keyBytes === 0 ? null : new Uint8Array(buffer, at + Label.size, keyBytes);
      const value = new Uint8Array(buffer, at + Label.size + keyBytes, valueBytes);
      this.write({ key, value });
      at += Label.size + keyBytes + valueBytes;
    }
    Atomics.sub(this.steering, Steering.unread + slot, 1);
    Atomics.notify(this.steering, Steering.unread + slot);
    return true;
  }
}
