import { Receipt } from '@millrace/contract';
import { numberOfTicket } from '@millrace/shared-memory';

/** Partitions whose numbers are equal modulo this keep their receipts' order among them. */
const LANES = 256;
const lastPlaces = new Int32Array(LANES);
/** Tickets that lie further apart than this on average share buckets, so that the sort takes linear time. */
const MAX_BUCKETS_PER_RECEIPT = 8;

/**
 * Returns where each receipt begins, in the order in which the tickets were issued. Receipts come partition
 * by partition, but the callers' promises lie in memory in the order of the calls, and are visited far quicker in it.
 *
 * Invariant: one partition's receipts keep their order, whatever their tickets. The sort is stable, and none gets
 * an earlier place than the one before it.
 *
 * `capacity` is that of the table of tickets, a power of two. `oldest` is the number that would be issued next.
 */
export function inOrderOfIssue(receipts: ArrayLike<number>, oldest: number, capacity: number): Int32Array {
  const count = receipts.length / Receipt.size;
  const places = new Int32Array(count);
  let first = capacity;
  let last = 0;
  lastPlaces.fill(0);
  for (let index = 0, at = 0; index < count; index++, at += Receipt.size) {
    const lane = receipts[at + Receipt.partition] & (LANES - 1);
    const own = (numberOfTicket(receipts[at + Receipt.ticket]) - oldest) & (capacity - 1);
    const place = Math.max(lastPlaces[lane], own);
    places[index] = lastPlaces[lane] = place;
    first = Math.min(first, place);
    last = Math.max(last, place);
  }

  const shift = 32 - Math.clz32((last - first) / (MAX_BUCKETS_PER_RECEIPT * count));
  const starts = new Int32Array(((last - first) >> shift) + 2);
  const order = new Int32Array(count);
  for (let index = 0; index < count; index++) starts[((places[index] - first) >> shift) + 1]++;
  for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket] += starts[bucket - 1];
  for (let index = 0; index < count; index++)
    order[starts[(places[index] - first) >> shift]++] = index * Receipt.size;
  return order;
}
