import { bodyEncoder } from '@millrace/shared-memory';
import { PendingSend } from './pending';

/** A waiting send counts for this much besides its records, which is roughly the objects that hold them. */
export const WAITING_SEND_BYTES = 512;
/** A deferred partitioner keeps a closure and a copy of the message. */
const DEFERRED_BYTES = 192;
/** A send holds no more than this, unless in one record, so that a long call's memory is freed as it enters. */
const MAX_BYTES = 64 * 1024;
const NO_BYTES = new Uint8Array();

/** What is kept of each record besides its body. */
enum Field {
  bodyBytes,
  index,
  partition,
  placement,
  keyHash,
  timestamp,
  size,
}

/** What a record counts for while it waits. An interceptor or a partitioner keeps the caller's message too. */
export function waitingBytesOf({ bodyBytes, interception, choosePartition }: PendingSend): number {
  const ownBytes = bodyBytes + Field.size * Float64Array.BYTES_PER_ELEMENT;
  return ownBytes + (interception ? bodyBytes : 0) + (choosePartition ? DEFERRED_BYTES + 2 * bodyBytes : 0);
}

/** Copies of records that one call sent to one topic, oldest first. Their bodies share one buffer. */
export class WaitingRecords {
  /** The oldest record. It is the only one that is an object. */
  readonly first: PendingSend;
  #bodies: Uint8Array;
  #end: number;
  /** The `Field` structs and the deferred partitioners of the later records. */
  readonly #fields: number[] = [];
  readonly #partitioners: (() => number)[] = [];
  #next = 0;

  /** A placeholder's record has a size, but no body. */
  constructor(record: PendingSend, hasBody: boolean) {
    this.first = Object.assign(new PendingSend(), record, { next: null, interception: null });
    this.#end = record.bodyBytes;
    // A slice of Node's pool of buffers would keep all 8 KiB of it alive.
    this.#bodies = hasBody ? new Uint8Array(record.bodyBytes) : NO_BYTES;
    bodyEncoder.moveOut(this.first, this.#bodies);
  }

  /** Returns false if there is no room for the record. */
  push(record: PendingSend): boolean {
    const { bodyBytes, index, partition, placement, keyHash, timestamp, choosePartition } = record;
    if (this.#end + bodyBytes > MAX_BYTES) return false;
    if (this.#end + bodyBytes > this.#bodies.length) {
      const larger = new Uint8Array(Math.min(MAX_BYTES, 2 * (this.#end + bodyBytes)));
      larger.set(this.#bodies);
      this.first.long = this.#bodies = larger;
    }
    bodyEncoder.copyBody(record, this.#bodies, this.#end);
    this.#end += bodyBytes;
    if (choosePartition) this.#partitioners[this.#fields.length / Field.size] = choosePartition;
    this.#fields.push(bodyBytes, index, partition, placement, keyHash, timestamp);
    return true;
  }

  /** Makes `first` the next record. Returns false if there is none. */
  shift(): boolean {
    const { first } = this;
    const fields = this.#fields;
    const at = this.#next * Field.size;
    if (at === fields.length) {
      first.clear();
      this.#bodies = NO_BYTES;
      return false;
    }
    first.longFrom += first.longBytes;
    first.longBytes = first.bodyBytes = fields[at + Field.bodyBytes] | 0;
    first.index = fields[at + Field.index] | 0;
    first.partition = fields[at + Field.partition] | 0;
    first.placement = fields[at + Field.placement] | 0;
    first.keyHash = fields[at + Field.keyHash] | 0;
    first.timestamp = fields[at + Field.timestamp];
    first.choosePartition = this.#partitioners[this.#next++] ?? null;
    return true;
  }
}
