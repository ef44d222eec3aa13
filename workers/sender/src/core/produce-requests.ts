import { type Failure, failure } from '@millrace/contract';
import { KafkaError, Produce, type RequestOf, type ResponseOf } from '@millrace/protocol';
import type { Batch } from './batch';
import { brokerFailure, produceRule } from './broker-errors';
import type { BrokerNode } from './broker-node';
import type { Cluster } from './cluster';
import type { Context } from './context';
import type { MetadataUpdater } from './metadata';
import { type BatchSequence, WRITTEN } from './payload';
import type { Partition } from './topic';

type TopicData = RequestOf<typeof Produce>['topicData'][number];
type Response = ResponseOf<typeof Produce>;
type PartitionResponse = Response['responses'][number]['partitionResponses'][number];

export interface OutgoingBatch {
  readonly partition: Partition;
  readonly batch: Batch;
  readonly sequence: BatchSequence;
}

/** The batches that have no answer yet, by their topic's id or name as the request gave it, and by partition. */
type Unanswered = Map<string | null, Map<number, OutgoingBatch>>;

/** Later versions of Produce give a topic's id in place of its name. */
const LAST_WITH_NAMES = 12;

/** Sends Produce requests, and turns each answer into a decision about its batch. */
export class ProduceRequests {
  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly metadata: MetadataUpdater,
    /** Called for each partition when the fate of one of its attempts is known. */
    private readonly onAttemptEnded: (partition: Partition) => void,
  ) {}

  send(node: BrokerNode, batches: OutgoingBatch[], maxVersion: number): void {
    const { acks, requestTimeoutMs, transactionalId } = this.context.settings;
    const lacksIds = batches.some(({ partition }) => partition.topic.id === null);
    const version = node.versionOf(Produce, Math.min(maxVersion, lacksIds ? LAST_WITH_NAMES : Infinity));
    const unanswered: Unanswered = new Map();
    for (const outgoing of batches) {
      const { topic, index } = outgoing.partition;
      const key = version > LAST_WITH_NAMES ? topic.id : topic.name;
      outgoing.partition.onSent(outgoing.batch, node);
      unanswered.set(key, (unanswered.get(key) ?? new Map()).set(index, outgoing));
    }
    const topicData: TopicData[] = [];
    unanswered.forEach((byPartition, key) => {
      const partitionData: TopicData['partitionData'][number][] = [];
      byPartition.forEach(({ batch, sequence }, index) => {
        partitionData.push({ index, records: batch.payload.lend(sequence) });
      });
      topicData.push({ name: key as string, topicId: key, partitionData });
    });
    node.send({
      api: Produce,
      version,
      body: { transactionalId, acks, timeoutMs: requestTimeoutMs, topicData },
      onResponse: acks === 0 ? undefined : (response) => this.#onResponse(unanswered, response),
      onWritten: acks === 0 ? () => this.#onWritten(batches) : undefined,
      onLost: (reason) => {
        for (const outgoing of batches) this.#onLost(outgoing, reason);
      },
      onReleased: () => {
        for (const { batch } of batches) batch.payload.giveBack();
      },
    });
  }

  /** With acks=0, a batch counts as delivered once the socket has taken it. */
  #onWritten(batches: OutgoingBatch[]): void {
    for (const { partition, batch } of batches) {
      this.onAttemptEnded(partition);
      partition.onAcknowledged(batch, WRITTEN);
    }
  }

  #onLost({ partition, batch }: OutgoingBatch, reason?: Failure): void {
    const error = reason ?? failure('BROKER_ERROR', `${partition.label}: the broker's reply left it out.`);
    this.onAttemptEnded(partition);
    if (partition.onAttemptFailed(batch, error, true)) this.#retry(partition, true);
  }

  #onResponse(unanswered: Unanswered, { nodeEndpoints, responses }: Response): void {
    for (const endpoint of nodeEndpoints) this.cluster.addBroker(endpoint);
    for (const { name, topicId, partitionResponses } of responses) {
      const byPartition = unanswered.get(topicId ?? name);
      for (const answer of partitionResponses) {
        const outgoing = byPartition?.get(answer.index);
        if (outgoing && byPartition?.delete(answer.index)) this.#onAnswer(outgoing, answer);
      }
    }
    for (const byPartition of unanswered.values())
      for (const outgoing of byPartition.values()) this.#onLost(outgoing);
  }

  #onAnswer({ partition, batch }: OutgoingBatch, answer: PartitionResponse): void {
    const { errorCode, baseOffset, logAppendTimeMs, logStartOffset, errorMessage, recordErrors } = answer;
    this.onAttemptEnded(partition);
    if (errorCode === KafkaError.NONE || errorCode === KafkaError.DUPLICATE_SEQUENCE_NUMBER) {
      const offset = errorCode === KafkaError.NONE && baseOffset >= 0 ? baseOffset : null;
      partition.onAcknowledged(batch, { baseOffset: offset, appendTimeMs: logAppendTimeMs, logStartOffset });
      return;
    }
    const detail = recordErrors[0]?.batchIndexErrorMessage ?? errorMessage;
    const error = brokerFailure(errorCode, partition.label, detail);
    if (!partition.onAttemptFailed(batch, error, produceRule(errorCode).unknown)) return;
    if (this.context.policy.keepsBatches && this.#probesFurther(partition, answer)) return;
    if (errorCode !== KafkaError.MESSAGE_TOO_LARGE) this.context.host.onProblem(error);
    if (!this.#recover(partition, batch, answer, error)) partition.failOldest(error);
  }

  /** Starts or continues a `Probe`. Returns false if the error must be acted on as any other. */
  #probesFurther(partition: Partition, answer: PartitionResponse): boolean {
    if (partition.probe.skipped === 0)
      return answer.errorCode === KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER && partition.probeFurther();
    const action = this.context.policy.actionFor(answer.errorCode);
    const isAnswered = action !== 'retry' && action !== 'refreshAndRetry' && !leavesStateInDoubt(answer);
    // A batch that is refused for its own records is hardly written, so no later batch may vouch for it.
    if (isAnswered && action === 'resequence' && partition.probeFurther()) return true;
    partition.probe.end();
    return isAnswered && partition.resequence();
  }

  /** Acts on an error of the partition's oldest batch. Returns false if the batch must fail. */
  #recover(partition: Partition, batch: Batch, answer: PartitionResponse, error: Failure): boolean {
    const { context } = this;
    const { idempotent, transactionalId } = context.settings;
    const action = context.policy.actionFor(answer.errorCode);
    switch (action) {
      case 'retry':
      case 'refreshAndRetry':
        this.#retry(partition, action === 'refreshAndRetry');
        this.#followHint(partition, answer.currentLeader);
        return true;
      case 'split':
        if (batch.payload.recordCount === 1) return false;
        partition.topic.tooLargeBytes = Math.min(partition.topic.tooLargeBytes, batch.payload.byteLength);
        partition.split(batch);
        return true;
      case 'findBadRecords':
        return transactionalId === null && this.#retryValidRecords(partition, batch, answer, error);
      case 'resequence':
        return idempotent && this.#resequence(partition, answer);
      case 'fatal':
        if (idempotent) context.fatal ??= error;
        return false;
      case 'fail':
        return false;
    }
  }

  #resequence(partition: Partition, answer: PartitionResponse): boolean {
    const { errorCode, logStartOffset } = answer;
    const isForgotten = errorCode === KafkaError.UNKNOWN_PRODUCER_ID;
    const wasExpected = partition.hasGap;
    const isUnsure = leavesStateInDoubt(answer);
    const mayRenumber =
      this.context.settings.transactionalId === null ||
      (isForgotten && partition.isTrimmedBy(logStartOffset));
    if (!isUnsure && !(mayRenumber && partition.resequence())) return false;
    if (isUnsure || !wasExpected) this.#retry(partition, false);
    else this.context.host.onRetry();
    return true;
  }

  #retryValidRecords(partition: Partition, batch: Batch, answer: PartitionResponse, error: Failure): boolean {
    const { recordCount } = batch.payload;
    const named = answer.recordErrors.map(({ batchIndex }) => batchIndex);
    const bad = new Set(named.filter((index) => index >= 0 && index < recordCount));
    if (recordCount === 1 || bad.size === recordCount) return false;
    // A broker that names no record is asked about each half.
    if (bad.size === 0) partition.split(batch);
    else partition.failRecords(bad, error);
    return true;
  }

  #retry(partition: Partition, refresh: boolean): void {
    partition.backoff.fail();
    this.context.host.onRetry();
    if (refresh) this.metadata.markStale(partition.topic);
  }

  #followHint(partition: Partition, { leaderId, leaderEpoch }: PartitionResponse['currentLeader']): void {
    if (leaderEpoch <= partition.leaderEpoch || !this.cluster.nodeOf(leaderId)) return;
    partition.setLeader(leaderId, leaderEpoch);
    partition.backoff.reset();
  }
}

/** With no log start offset, the broker could not tell whether it has really lost our state. */
function leavesStateInDoubt({ errorCode, logStartOffset }: PartitionResponse): boolean {
  return errorCode === KafkaError.UNKNOWN_PRODUCER_ID && logStartOffset === -1;
}
