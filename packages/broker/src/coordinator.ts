// Kafka's first transaction protocol. Not simulated: the second (KIP-890), a coordinator that moves or
// loads, the expiry of ids and offsets, and the delay before markers are written.
import { KafkaError } from '@millrace/protocol';
import { encodeMarker, type ProducerIdAndEpoch } from './marker';
import type { Partition } from './partition';
import type { Store, Topic } from './store';
import type { CommittedOffset } from './types';

/** Kafka's default `transaction.max.timeout.ms`. */
const MAX_TIMEOUT_MS = 15 * 60_000;
/** An epoch is an int16, and the last one is kept for fencing. */
const LAST_CLIENT_EPOCH = 32_766;
const NO_PRODUCER: ProducerIdAndEpoch = { producerId: -1n, producerEpoch: -1 };

/** Who a request says that it is from. */
export interface Caller extends ProducerIdAndEpoch {
  readonly transactionalId: string | null;
}

interface OpenTransaction {
  readonly partitions: Map<Partition, Topic>;
  /** The offsets that wait for the commit, by group. */
  readonly offsets: Map<string, CommittedOffset[]>;
  readonly timer: NodeJS.Timeout;
}

/** The state of one transactional id. */
interface Owner {
  current: ProducerIdAndEpoch;
  /** What the last InitProducerId carried, by which a retry of it is recognised. */
  previous: ProducerIdAndEpoch;
  timeoutMs: number;
  open?: OpenTransaction;
  /** How the last transaction of this epoch ended, by which a retry of EndTxn is recognised. */
  lastCommitted?: boolean;
}

const isSame = (a: ProducerIdAndEpoch, b: ProducerIdAndEpoch): boolean =>
  a.producerId === b.producerId && a.producerEpoch === b.producerEpoch;

/** Hands out producer ids, and coordinates every transactional id. Methods answer with Kafka's error codes. */
export class Coordinator {
  /** Each group that a transaction has named, with its committed offsets by topic and partition. */
  readonly groups = new Map<string, Map<string, CommittedOffset>>();
  private readonly owners = new Map<string | null, Owner>();
  private nextProducerId = 0n;

  constructor(private readonly store: Store) {}

  /** With a transactional id, this aborts what the id has open, and fences its earlier epochs. */
  initProducerId(caller: Caller, timeoutMs: number): ProducerIdAndEpoch & { errorCode: number } {
    const refuse = (errorCode: number) => ({ ...NO_PRODUCER, errorCode });
    const grant = (producer: ProducerIdAndEpoch) => ({ ...producer, errorCode: KafkaError.NONE });
    if (caller.transactionalId === null) return grant(this.newProducer());
    if (caller.transactionalId === '') return refuse(KafkaError.INVALID_REQUEST);
    if (timeoutMs <= 0 || timeoutMs > MAX_TIMEOUT_MS) return refuse(KafkaError.INVALID_TRANSACTION_TIMEOUT);

    const owner = this.owners.get(caller.transactionalId);
    if (owner && caller.producerId !== NO_PRODUCER.producerId) {
      if (isSame(caller, owner.previous)) return grant(owner.current);
      if (!isSame(caller, owner.current)) return refuse(KafkaError.PRODUCER_FENCED);
    }
    if (owner) this.fence(owner);
    const current =
      owner && owner.current.producerEpoch <= LAST_CLIENT_EPOCH ? owner.current : this.newProducer();
    this.owners.set(caller.transactionalId, { current, previous: caller, timeoutMs });
    return grant(current);
  }

  addPartitions(caller: Caller, partitions: [Partition, Topic][]): number {
    return this.asOwner(caller, (owner) => {
      for (const [partition, topic] of partitions) this.opened(owner).partitions.set(partition, topic);
      return KafkaError.NONE;
    });
  }

  addGroup(caller: Caller, groupId: string): number {
    return this.asOwner(caller, (owner) => {
      const { offsets } = this.opened(owner);
      if (!offsets.has(groupId)) offsets.set(groupId, []);
      if (!this.groups.has(groupId)) this.groups.set(groupId, new Map());
      return KafkaError.NONE;
    });
  }

  /** Whether the caller may write a transactional batch to the partition. */
  verify(caller: Caller, partition: Partition): number {
    return this.asOwner(caller, ({ open }) =>
      open?.partitions.has(partition) ? KafkaError.NONE : KafkaError.INVALID_TXN_STATE,
    );
  }

  addOffset(caller: Caller, groupId: string, offset: CommittedOffset): number {
    return this.asOwner(caller, ({ open }) =>
      open?.offsets.get(groupId)?.push(offset) ? KafkaError.NONE : KafkaError.INVALID_TXN_STATE,
    );
  }

  /** Whether an open transaction has an offset for the group's partition. */
  isPending(groupId: string, topic: string, partition: number): boolean {
    return [...this.owners.values()].some(({ open }) =>
      open?.offsets.get(groupId)?.some((offset) => offset.topic === topic && offset.partition === partition),
    );
  }

  end(caller: Caller, committed: boolean): number {
    return this.asOwner(caller, (owner) => {
      this.finish(owner, committed);
      return owner.lastCommitted === committed ? KafkaError.NONE : KafkaError.INVALID_TXN_STATE;
    });
  }

  /** Open transactions stay open, so that what a closed broker holds no longer changes. */
  close(): void {
    for (const { open } of this.owners.values()) clearTimeout(open?.timer);
  }

  private newProducer(): ProducerIdAndEpoch {
    return { producerId: this.nextProducerId++, producerEpoch: 0 };
  }

  /** An old epoch gets INVALID_PRODUCER_EPOCH, which clients of every age take for being fenced. */
  private asOwner(caller: Caller, act: (owner: Owner) => number): number {
    const owner = this.owners.get(caller.transactionalId);
    if (owner?.current.producerId !== caller.producerId) return KafkaError.INVALID_PRODUCER_ID_MAPPING;
    return isSame(caller, owner.current) ? act(owner) : KafkaError.INVALID_PRODUCER_EPOCH;
  }

  private opened(owner: Owner): OpenTransaction {
    owner.open ??= {
      partitions: new Map(),
      offsets: new Map(),
      timer: setTimeout(() => this.fence(owner), owner.timeoutMs).unref(),
    };
    return owner.open;
  }

  private fence(owner: Owner): void {
    this.finish(owner, false);
    const { producerId, producerEpoch } = owner.current;
    owner.current = { producerId, producerEpoch: Math.min(producerEpoch, LAST_CLIENT_EPOCH) + 1 };
    owner.previous = NO_PRODUCER;
  }

  private finish(owner: Owner, committed: boolean): void {
    const { open } = owner;
    if (!open) return;
    clearTimeout(open.timer);
    owner.open = undefined;
    owner.lastCommitted = committed;
    const marker = encodeMarker(owner.current, committed);
    for (const [partition, topic] of open.partitions) {
      const isDeleted = !this.store.topicsById.has(topic.id);
      if (!isDeleted) this.store.appendMarker(partition, marker, committed);
    }
    if (!committed) return;
    for (const [groupId, offsets] of open.offsets) {
      for (const offset of offsets)
        this.groups.get(groupId)?.set(`${offset.topic}:${offset.partition}`, offset);
    }
  }
}
