import { becauseOf, type Failure, failure, type GroupOffsets } from '@millrace/contract';
import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  EndTxn,
  InitProducerId,
  KafkaError,
  TxnOffsetCommit,
} from '@millrace/protocol';
import { fencedBy } from './broker-errors';
import type { Cluster } from './cluster';
import type { Context } from './context';
import { Coordinator, type Flow, firstError, groupByTopic, type Uncertainty } from './coordinator';
import type { ProducerIdAndEpoch } from './payload';
import type { ProducerIdManager } from './producer-id';
import type { Partition } from './topic';

type Done = (error: Failure | null) => void;

/** The last versions of the first transaction protocol. Later ones imply the second (KIP-890). */
const V1 = { produce: 11, endTxn: 4, txnOffsetCommit: 4 };
/** From here InitProducerId carries the current epoch, and so cannot take the id back from a successor. */
const SAFE_BUMP_FROM_VERSION = 3;
const FENCING: readonly unknown[] = [
  KafkaError.INVALID_PRODUCER_EPOCH,
  KafkaError.PRODUCER_FENCED,
  // Under the second protocol, this answers the commit of a transaction that the coordinator has aborted.
  KafkaError.INVALID_TXN_STATE,
];
/** These are fatal wherever the transaction coordinator gives them. */
const FATAL: readonly unknown[] = [
  ...FENCING,
  KafkaError.INVALID_PRODUCER_ID_MAPPING,
  KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
];
/** Any other answer to EndTxn is fatal. */
const SURVIVABLE_AT_END: readonly unknown[] = [
  KafkaError.UNKNOWN_PRODUCER_ID,
  KafkaError.UNKNOWN_SERVER_ERROR,
];

const OFFSETS_GIVEN_UP = failure(
  'TIMEOUT',
  'Its sendOffsets was given up before the coordinator had answered.',
);
const CANNOT_BUMP =
  'Brokers before Kafka 2.5 cannot recover from a failed transaction. Close this producer and create another.';

/**
 * The conversation with the transaction coordinator, one request at a time. The host opens one
 * transaction at a time, reports each failed batch to `markAbortOnly`, and calls `end` once all are settled.
 */
export class TransactionManager implements ProducerIdManager {
  producer: ProducerIdAndEpoch | null = null;
  /** Why the open transaction can only be aborted. */
  refusal: Failure | null = null;
  readonly lastError = null;
  readonly #coordinator: Coordinator;
  readonly #flows: Flow[] = [];
  readonly #added = new Set<Partition>();
  readonly #toAdd = new Set<Partition>();
  #group: Coordinator | null = null;
  #usesV2 = false;
  #canBump = true;
  /** True from the end of one transaction to the call that begins the next. */
  #isBetween = true;
  /** A sequence is unresolved, or a stray request could still land in the next transaction. */
  #needsBump = false;
  /** Whether the coordinator holds a transaction open. Under the second protocol, an abort is welcome either way. */
  #isOpen: 'no' | 'perhaps' | 'yes' = 'no';

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly transactionalId: string,
    /** Called for each partition that was waiting to be added, when it should try again. */
    private readonly onAddEnded: (partition: Partition) => void,
  ) {
    this.#coordinator = new Coordinator(context, cluster, 'transaction', transactionalId, 'transactions');
  }

  get firstEpoch(): number {
    return this.producer?.epoch ?? -1;
  }

  get maxProduceVersion(): number {
    return this.#usesV2 ? Infinity : V1.produce;
  }

  /** Gets a producer id or a new epoch if one is due, which fences older instances. */
  begin(done: Done): void {
    this.#isBetween = false;
    this.#run(this.#begin(), done);
  }

  /** Returns a way to withdraw. The offsets may then be missing, so the transaction can only be aborted. */
  sendOffsets(offsets: GroupOffsets, done: Done): () => void {
    this.#run(this.#sendOffsets(offsets), done);
    return () => {
      this.markAbortOnly(OFFSETS_GIVEN_UP);
      this.#group?.giveUp();
    };
  }

  /** A commit of a transaction that is abort-only aborts it, and reports `TRANSACTION_ABORTED`. */
  end(commit: boolean, done: Done): void {
    this.#run(this.#end(commit), (error) => {
      this.#isBetween = this.#flows.length === 1;
      done(error);
    });
  }

  markAbortOnly(cause: Failure): void {
    const message =
      'The transaction is being aborted, so none of its records will be visible. Begin a new one.';
    this.refusal ??=
      cause.code === 'TRANSACTION_ABORTED'
        ? cause
        : becauseOf(failure('TRANSACTION_ABORTED', message), cause);
    this.context.host.wake();
  }

  /** Whether the partition's batches may go now. If it is not in the transaction yet, this has it added. */
  admits(partition: Partition): boolean {
    if (this.refusal || !this.producer) return false;
    if (this.#usesV2) this.#isOpen = 'yes';
    if (this.#usesV2 || this.#added.has(partition)) return true;
    if (this.#toAdd.size === 0) this.#run(this.#addPartitions(), () => {});
    this.#toAdd.add(partition);
    return false;
  }

  /** Sequences restart only with a new epoch. Under the first protocol, the next transaction must ask for one. */
  release(partitions: readonly Partition[]): boolean {
    const isInUse = (partition: Partition): boolean =>
      (partition.producer !== null && partition.producer === this.producer) || this.#added.has(partition);
    if (!partitions.some(isInUse)) return true;
    if (!this.#canBump || this.#usesV2) return false;
    this.#needsBump = true;
    return this.#isBetween;
  }

  retire(): void {
    this.#needsBump = true;
  }

  poll(): number {
    for (; this.#flows.length > 0; this.#flows.shift()) {
      const { done, value: resumeAtMs } = this.#flows[0].next();
      if (!done) return resumeAtMs;
    }
    return Infinity;
  }

  #run(flow: Flow<Failure | null>, done: Done): void {
    this.#flows.push(this.#reporting(flow, done));
    this.context.host.wake();
  }

  *#reporting(flow: Flow<Failure | null>, done: Done): Flow {
    done(this.context.fatal ?? (yield* flow));
  }

  get #producerFields(): { transactionalId: string; producerId: bigint; producerEpoch: number } {
    return {
      transactionalId: this.transactionalId,
      producerId: this.producer?.producerId ?? -1n,
      producerEpoch: this.producer?.epoch ?? -1,
    };
  }

  *#begin(): Flow<Failure | null> {
    this.refusal = null;
    // InitProducerId would end an open transaction too, but by fencing its owner, which is this producer.
    const leftOpen = this.#isOpen === 'no' ? null : yield* this.#sendEnd(false);
    if (leftOpen) return leftOpen;
    if (this.producer && !this.#needsBump) return null;
    if (!this.#canBump) {
      this.context.fatal = failure('FENCED', CANNOT_BUMP);
      return this.context.fatal;
    }
    const result = yield* this.#coordinator.ask({
      api: InitProducerId,
      body: { ...this.#producerFields, transactionTimeoutMs: this.context.settings.transactionTimeoutMs },
    });
    if (result.error)
      return FENCING.includes(result.error.kafkaCode) ? this.#escalate(result.error) : result.error;
    const { response, connection } = result;
    this.producer = { producerId: response.producerId, epoch: response.producerEpoch };
    this.#needsBump = false;
    this.#canBump = (connection.versions.get(InitProducerId.key) ?? 0) >= SAFE_BUMP_FROM_VERSION;
    this.#usesV2 =
      (connection.finalizedFeatures.get('transaction.version') ?? 0) >= 2 &&
      (connection.versions.get(EndTxn.key) ?? 0) > V1.endTxn;
    return null;
  }

  *#addPartitions(): Flow<null> {
    const partitions = [...this.#toAdd];
    const { transactionalId, producerId, producerEpoch } = this.#producerFields;
    const result = yield* this.#coordinator.ask({
      api: AddPartitionsToTxn,
      body: {
        v3AndBelowTransactionalId: transactionalId,
        v3AndBelowProducerId: producerId,
        v3AndBelowProducerEpoch: producerEpoch,
        v3AndBelowTopics: groupByTopic(partitions, ({ topic }) => topic.name).map(([name, group]) => ({
          name,
          partitions: group.map(({ index }) => index),
        })),
      },
      errorOf: ({ resultsByTopicV3AndBelow: topics }) =>
        firstError(
          topics.flatMap((topic) => topic.resultsByPartition.map((entry) => entry.partitionErrorCode)),
        ),
    });
    // Partitions that asked meanwhile ask again on this same poll.
    for (const partition of this.#toAdd) this.onAddEnded(partition);
    this.#toAdd.clear();
    if (this.#afterAdding(result)) for (const partition of partitions) this.#added.add(partition);
    return null;
  }

  #afterAdding({ error, unsure, unanswered }: Uncertainty & { error: Failure | null }): boolean {
    this.#needsBump ||= unanswered;
    if (error) this.markAbortOnly(this.#escalate(error));
    if (!error) this.#isOpen = 'yes';
    else if (unsure && this.#isOpen === 'no') this.#isOpen = 'perhaps';
    return !error;
  }

  *#sendOffsets({ offsets, ...member }: GroupOffsets): Flow<Failure | null> {
    const { groupId } = member;
    // A broker opens no transaction for an empty list, and would then refuse the commit.
    if (this.refusal || offsets.length === 0) return this.refusal;
    if (this.#usesV2) this.#isOpen = 'yes';
    else {
      const added = yield* this.#coordinator.ask({
        api: AddOffsetsToTxn,
        body: { ...this.#producerFields, groupId },
      });
      if (!this.#afterAdding(added) || this.refusal) return this.context.fatal ?? added.error ?? this.refusal;
    }
    if (this.#group?.key !== groupId)
      this.#group = new Coordinator(this.context, this.cluster, 'group', groupId, 'sendOffsets');
    const topics = groupByTopic(offsets, ({ topic }) => topic).map(([name, group]) => ({
      name,
      partitions: group.map(({ partition, offset, metadata }) => ({
        partitionIndex: partition,
        committedOffset: BigInt(offset),
        committedLeaderEpoch: -1,
        committedMetadata: metadata ?? null,
      })),
    }));
    const { error, unanswered } = yield* this.#group.ask({
      api: TxnOffsetCommit,
      maxVersion: this.#usesV2 ? Infinity : V1.txnOffsetCommit,
      body: { ...this.#producerFields, ...member, topics },
    });
    this.#needsBump ||= unanswered && !this.#usesV2;
    if (error) this.markAbortOnly(error);
    return error;
  }

  *#end(wantsCommit: boolean): Flow<Failure | null> {
    // Under the first protocol an abort keeps the epoch, so the numbers of failed batches would stay missing.
    this.#needsBump ||= [...this.#added].some((partition) => partition.hasGap);
    this.#added.clear();
    if (wantsCommit && !this.refusal) return this.#isOpen === 'no' ? null : yield* this.#commit();
    // An abort that does not get through is repeated by the next begin, or left to the coordinator's timeout.
    if (this.#isOpen !== 'no') yield* this.#sendEnd(false);
    return this.context.fatal ?? (wantsCommit ? this.refusal : null);
  }

  *#commit(): Flow<Failure | null> {
    const error = yield* this.#sendEnd(true);
    if (!error) return null;
    if (this.#isOpen === 'perhaps') {
      const message =
        'The commit was sent but not confirmed, so the transaction may or may not be committed. Check before sending its records again.';
      return becauseOf(failure('TRANSACTION_UNKNOWN', message, 'maybe'), error);
    }
    this.markAbortOnly(error);
    if (!this.context.fatal && error.code !== 'TIMEOUT') yield* this.#sendEnd(false);
    return this.context.fatal ?? this.refusal;
  }

  *#sendEnd(commit: boolean): Flow<Failure | null> {
    const result = yield* this.#coordinator.ask({
      api: EndTxn,
      maxVersion: this.#usesV2 ? Infinity : V1.endTxn,
      body: { ...this.#producerFields, committed: commit },
    });
    if (!result.error) {
      const { producerId, producerEpoch } = result.response;
      if (this.#usesV2) this.producer = { producerId, epoch: producerEpoch };
      // A delayed copy of this request could end the next transaction, unless a new epoch fences it.
      this.#needsBump = !this.#usesV2 && (this.#needsBump || result.unanswered);
      this.#isOpen = 'no';
      return null;
    }
    const { error } = result;
    this.#needsBump = true;
    if (!commit && this.#isOpen === 'perhaps' && error.kafkaCode === KafkaError.INVALID_TXN_STATE) {
      // The commit that got no answer was carried out. Only a repeat of it tells us the next epoch.
      if (this.#usesV2) return yield* this.#sendEnd(true);
      // It was never opened, or is committed.
      this.#isOpen = 'no';
      return null;
    }
    if (commit && result.unsure) this.#isOpen = 'perhaps';
    const isSurvivable =
      SURVIVABLE_AT_END.includes(error.kafkaCode) ||
      (commit && error.kafkaCode === KafkaError.TRANSACTION_ABORTABLE);
    return this.#escalate(error, !isSurvivable);
  }

  /** Makes an answer of the transaction coordinator fatal, unless the producer can go on after it. */
  #escalate(error: Failure, isFatal = FATAL.includes(error.kafkaCode)): Failure {
    const isAnswer = error.code === 'BROKER_ERROR' || error.code === 'FENCED';
    if (!isAnswer || !isFatal) return error;
    this.context.fatal ??= FENCING.includes(error.kafkaCode)
      ? fencedBy(error, this.#coordinator.label)
      : error;
    return this.context.fatal;
  }
}
