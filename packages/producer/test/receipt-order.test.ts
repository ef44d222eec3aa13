import { Receipt } from '@millrace/contract';
import { TicketKind, ticketOf } from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inOrderOfIssue } from '../src/send/receipt-order';

/** Takes pairs of a partition and a ticket's number, and returns their indexes in the sorted order. */
function sorted(pairs: [number, number][], oldest: number, capacity: number): number[] {
  const receipts = new Float64Array(pairs.length * Receipt.size);
  for (const [index, [partition, number]] of pairs.entries()) {
    receipts[index * Receipt.size + Receipt.partition] = partition;
    receipts[index * Receipt.size + Receipt.ticket] = ticketOf(number, TicketKind.awaited);
  }
  return Array.from(inOrderOfIssue(receipts, oldest, capacity), (at) => at / Receipt.size);
}

it('puts the receipts of several partitions in the order of their calls, round the end of the table', () => {
  const pairs: [number, number][] = [
    [0, 255],
    [0, 2],
    [1, 254],
    [1, 1],
    [1, 3],
  ];
  expect(sorted(pairs, 4, 256)).toEqual([2, 0, 3, 1, 4]);
});

it("keeps every receipt, and each partition's order, whatever the tickets", () => {
  const partitions = [-1, 0, 1, 2, 256, 9999];
  const pair = fc.tuple(fc.constantFrom(...partitions), fc.nat(4095));
  fc.assert(
    fc.property(
      fc.array(pair, { minLength: 1, maxLength: 200, size: 'max' }),
      fc.nat(4096),
      (pairs, oldest) => {
        const order = sorted(pairs, oldest, 4096);
        for (const partition of partitions) {
          const isOwn = (index: number): boolean => pairs[index][0] === partition;
          expect(order.filter(isOwn)).toEqual([...pairs.keys()].filter(isOwn));
        }
      },
    ),
    { seed: 11 },
  );
});
