import { tryLock, unlockUnlessRequested } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { Batch, Control, Deque, Placement } from '../layout';
import type { Locker } from '../locker';
import { RecordSize } from './batch-writer';
import { copyBeyond, Encoding, pack, packedBytes, zigzagOf } from './encoding';
import { scratch } from './scratch';

/** What goes with the body in `scratch`. An object, because V8 would box a timestamp passed as an argument. */
export class Slip {
  timestamp = 0.5;
  /** See `Mark.ticket` and `Batch.tag`. */
  ticket = 0;

  constructor(readonly tag: number) {}
}

/** False if the record needs anything but room in the open batch's last extent. Nothing is written then. */
export type AppendShort = (deque: number, generation: number, bodyBytes: number, slip: Slip) => boolean;

export interface ShortAppendParts {
  locker: Locker;
  writer: number;
  batchBytes: number;
  mark(deque: number, record: number, ticket: number, placement: number): void;
  handOver(deque: number): void;
}

/**
 * The path of nearly every record: `Accumulator.tryAppend` for a body that is already encoded, under
 * `BatchWriter`'s invariant. A closure, because V8 compiles what one has captured as constants.
 */
export function createAppendShort(
  { words, floats, view }: Arena,
  { locker, writer, batchBytes, mark, handOver }: ShortAppendParts,
): AppendShort {
  const { slot, acquisitionsAt } = locker;
  const body = scratch.view;

  return (deque, generation, bodyBytes, slip) => {
    floats[acquisitionsAt]++;
    if (!tryLock(words, deque + Deque.lock, slot)) locker.waitCounted(deque + Deque.lock);
    try {
      if (words[Control.generation] !== generation || words[deque + Deque.openTag] !== slip.tag) return false;
      const batch = words[deque + Deque.tail];
      const gap = slip.timestamp - floats[(batch + Batch.baseTimestamp) >> 1];
      const count = words[batch + Batch.count];
      if (Math.abs(gap) > Encoding.maxPacked || count > Encoding.maxPacked) return false;
      const gapZigzag = zigzagOf(gap);
      const gapBytes = packedBytes(gapZigzag);
      const countBytes = packedBytes(count << 1);
      const declared = 1 + gapBytes + countBytes + bodyBytes;
      const declaredBytes = packedBytes(declared << 1);
      const batchSize = words[batch + Batch.bytes] + declaredBytes + declared;
      const start = words[deque + Deque.cursor];
      const end = start + declaredBytes + declared;
      const limit = words[deque + Deque.limit] - (RecordSize.markBytes + Encoding.strideBytes);
      if (batchSize > batchBytes || end > limit) return false;

      // The zeros after the first varint are the record's attributes.
      view.setInt32(start, pack(declared << 1), true);
      const gapAt = start + declaredBytes + 1;
      view.setInt32(gapAt, pack(gapZigzag), true);
      view.setInt32(gapAt + gapBytes, pack(count << 1), true);
      copyBeyond(body, 0, view, end - bodyBytes, bodyBytes);
      if (slip.ticket !== 0 || words[deque + Deque.lastWriter] !== writer)
        mark(deque, count, slip.ticket, Placement.decided);

      // The commit store.
      words[batch + Batch.bytes] = batchSize;
      words[batch + Batch.count] = count + 1;
      const newest = (batch + Batch.maxTimestamp) >> 1;
      if (slip.timestamp > floats[newest]) floats[newest] = slip.timestamp;
      words[deque + Deque.cursor] = end;
      return true;
    } finally {
      if (!unlockUnlessRequested(words, deque + Deque.lock, slot)) handOver(deque);
    }
  };
}
