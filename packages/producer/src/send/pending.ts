import { type Field, PendingRecord, Scratch } from '@millrace/shared-memory';
import type { Interception } from './interception';

/** A record from the call that sends it until it is in the arena. */
export class PendingSend extends PendingRecord {
  /** Header names and values in turn, between their reading and their encoding. */
  readonly headers: Field[] = [];
  /** Set if an interceptor wants to hear of the outcome. */
  interception: Interception | null = null;
  /** Runs the user's partitioner, for a record that came before its topic's metadata. */
  choosePartition: (() => number) | null = null;

  /** Lets go of all that belongs to the caller. */
  clear(): void {
    this.long = this.text = this.slices = this.interception = this.choosePartition = null;
  }
}

/** A large `sendBatch` leaves this many records for the next one. */
const MAX_SPARE_RECORDS = 4096;

/**
 * The thread's reusable records, whose bodies lie one after another in the scratch buffer. It is a stack
 * because the user's code may send from inside a send. There is no `pop`, which could overflow the call
 * stack: a call notes `top` before it pushes, and assigns it again in a `finally`.
 */
class PendingStack {
  top = new PendingSend();

  /** `index` is the record's place in its call. */
  push(index: number): PendingSend {
    const below = this.top;
    below.next ??= new PendingSend();
    const record = below.next;
    // A body that `encodeText` has moved lies beyond all others.
    record.start = record.end = Math.min(below.end, Scratch.keptBytes);
    record.ticket = 0;
    record.index = index;
    this.top = record;
    return record;
  }

  /** Call this after pushing that many. It lets go of the spare records beyond a bound. */
  trim(pushed: number): void {
    if (pushed <= MAX_SPARE_RECORDS) return;
    let last: PendingSend | null = this.top;
    for (let kept = 0; last !== null && kept < MAX_SPARE_RECORDS; kept++) last = last.next;
    if (last !== null) last.next = null;
  }
}

export const pending = new PendingStack();
