import { becauseOf, type Failure, failure } from '@millrace/contract';
import { hashKey, KEYLESS, Mark, Placement } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import type { BatchPayload, Destination } from './payload';

const NO_SUCH_PARTITION = -1;

/** The records of one topic that were accepted before its metadata was known. */
export class Staging {
  readonly batches: BatchPayload[] = [];
  openSinceMs = Infinity;
  /** Set while its metadata is being asked for. */
  withdraw: (() => void) | null = null;
  #keylessTurn = Math.floor(Math.random() * 2 ** 20);

  constructor(
    private readonly core: SenderCore,
    private readonly topic: Topic,
  ) {}

  get oldestAtMs(): number {
    return this.batches[0]?.createdAtMs ?? this.openSinceMs;
  }

  failAll(error: Failure): void {
    for (const batch of this.batches.splice(0)) batch.fail(error);
  }

  expire(nowMs: number): void {
    const { deliveryTimeoutMs } = this.core.context.settings;
    while (this.batches.length > 0 && this.oldestAtMs + deliveryTimeoutMs <= nowMs) {
      const message = `Topic "${this.topic.name}": no metadata within ${deliveryTimeoutMs} ms, so its records were not sent. Check the brokers and the topic's name.`;
      this.batches
        .shift()
        ?.fail(becauseOf(failure('METADATA_TIMEOUT', message), this.core.obstacleTo(this.topic)));
    }
  }

  /** Gives each record to its partition, in order. */
  distribute(destinations: Destination[]): void {
    for (const batch of this.batches.splice(0)) {
      const groups = this.#group(batch, destinations.length);
      const targets = [...groups.keys()].map((index) => destinations[index] ?? batch.destination);
      for (const piece of batch.divide([...groups.values()], targets)) {
        const { partition } = piece.destination;
        if (partition !== null) this.core.enqueue(this.topic.partitions[partition], piece);
        else
          piece.fail(
            failure(
              'INVALID_PARTITION',
              `Topic "${this.topic.name}" has partitions 0 to ${destinations.length - 1}, and a record named another. Use one of those, or leave partition out.`,
            ),
          );
      }
    }
  }

  #group(batch: BatchPayload, count: number): Map<number, number[]> {
    const authors = batch.authors();
    const led = this.topic.partitions.filter(({ index, leaderId }) => index < count && leaderId >= 0);
    const keyless = led[this.#keylessTurn++ % led.length]?.index ?? this.#keylessTurn % count;
    const groups = new Map<number, number[]>();
    batch.read((records) => {
      for (const [index, { key }] of records.entries()) {
        const placement = authors[index][Mark.placement];
        let partition = placement < count ? placement : NO_SUCH_PARTITION;
        if (placement < 0) {
          const hash = hashKey(key, placement === Placement.crc32);
          partition = hash === KEYLESS ? keyless : hash % count;
        }
        if (!groups.get(partition)?.push(index)) groups.set(partition, [index]);
      }
    });
    return groups;
  }
}
