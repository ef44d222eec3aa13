// Not simulated: replication (acks 1 and all are the same), log append time, compaction,
// limits on timestamps, and errors that name only some records. A batch is stored as it came, unopened.
import { CODECS } from '@millrace/codecs';
import {
  BATCH_HEADER_BYTES,
  BatchAttribute,
  type BatchHeader,
  hasValidCrc,
  KafkaError,
  MalformedError,
  Produce,
  type ReplyOf,
  readBatchHeader,
} from '@millrace/protocol';
import { type Context, defineHandler } from '../handler';
import { NO_LEADER, type Partition } from '../partition';
import type { Topic } from '../store';

type PartitionReply = ReplyOf<typeof Produce>['responses'][number]['partitionResponses'][number];
type Result = Omit<PartitionReply, 'index'>;
type ProduceContext = Context & { readonly transactionalId: string | null };

const TOPIC_IDS_FROM_VERSION = 13;
/** Kafka names the records at fault in these, so a fault that fails a whole batch names them all. */
const RECORD_ERRORS: readonly number[] = [KafkaError.INVALID_RECORD, KafkaError.INVALID_TIMESTAMP];

const refuse = (errorCode: number, errorMessage: string | null = null): Result => ({
  errorCode,
  errorMessage,
  baseOffset: -1,
});

export const produce = defineHandler(Produce, ({ acks, topicData, transactionalId }, connection) => {
  const context = { ...connection, transactionalId };
  const { store, faultPlan, nodes } = context.cluster;
  const topics = topicData.map(
    ({ name, topicId }) => store.topics.get(name) ?? store.topicsById.get(topicId),
  );
  const responses = topicData.map(({ name, topicId, partitionData }, i) => ({
    name,
    topicId,
    partitionResponses: partitionData.map(({ index, records }) => ({
      index,
      ...(acks < -1 || acks > 1
        ? refuse(KafkaError.INVALID_REQUIRED_ACKS)
        : route(topics[i], index, records, context)),
    })),
  }));
  const results = responses.flatMap(({ partitionResponses }) => partitionResponses);

  // With no reply to carry an error, Kafka signals one by closing the connection.
  if (acks === 0) return results.some(({ errorCode }) => errorCode !== KafkaError.NONE) ? { end: 'cut' } : {};
  const loss = faultPlan.lostReplies.take(topics.map((topic) => topic?.name));
  if (loss) return { end: loss.silently ? 'ignore' : 'cut' };

  const hinted = nodes.filter(({ id }) =>
    results.some(({ currentLeader }) => currentLeader?.leaderId === id),
  );
  const nodeEndpoints = hinted.length > 0 ? hinted.map(({ endpoint }) => endpoint) : undefined;
  return {
    reply: { responses, throttleTimeMs: faultPlan.throttleMs, nodeEndpoints },
    muteMs: faultPlan.throttleMs,
  };
});

function route(
  topic: Topic | undefined,
  index: number,
  batch: Buffer | null,
  context: ProduceContext,
): Result {
  if (!topic && context.version >= TOPIC_IDS_FROM_VERSION) return refuse(KafkaError.UNKNOWN_TOPIC_ID);
  const partition = topic?.partitions[index];
  if (!partition) return refuse(KafkaError.UNKNOWN_TOPIC_OR_PARTITION);
  const { leaderId, leaderEpoch } = partition;
  if (leaderId !== context.node.id) {
    const currentLeader = leaderId === NO_LEADER ? undefined : { leaderId, leaderEpoch };
    return { ...refuse(KafkaError.NOT_LEADER_OR_FOLLOWER), currentLeader };
  }

  const fault = context.cluster.faultPlan.failures.take([topic.name], index);
  const result = fault && !fault.afterAppend ? refuse(fault.errorCode) : append(partition, batch, context);
  // A real refusal outranks a fault that pretends the batch was appended.
  const isFaked = fault && result.errorCode === KafkaError.NONE;
  const recordErrors = fault && batch && RECORD_ERRORS.includes(fault.errorCode) ? allRecordsOf(batch) : [];
  return {
    ...(isFaked ? refuse(fault.errorCode) : result),
    recordErrors,
    logStartOffset: partition.startOffset,
  };
}

const allRecordsOf = (batch: Buffer): Result['recordErrors'] =>
  Array.from({ length: Math.min(batch.length, readBatchHeader(batch).recordCount) }, (_, batchIndex) => ({
    batchIndex,
    batchIndexErrorMessage: null,
  }));

function append(
  partition: Partition,
  batch: Buffer | null,
  { cluster, transactionalId }: ProduceContext,
): Result {
  if (batch === null) return refuse(KafkaError.INVALID_RECORD, 'There is no batch.');
  let header: BatchHeader;
  try {
    header = readBatchHeader(batch);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return refuse(KafkaError.CORRUPT_MESSAGE, error.message);
  }
  const refusal = findFlaw(batch, header, cluster.settings.maxMessageBytes);
  if (refusal) return refusal;
  if (header.attributes & BatchAttribute.TRANSACTIONAL) {
    if (transactionalId === null) return refuse(KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED);
    const errorCode = cluster.coordinator.verify({ ...header, transactionalId }, partition);
    if (errorCode !== KafkaError.NONE) return refuse(errorCode);
  }

  const verdict = partition.producers.judge(header);
  if (verdict.kind === 'refuse') return refuse(verdict.errorCode, verdict.errorMessage);
  const baseOffset =
    verdict.kind === 'duplicate' ? verdict.baseOffset : cluster.store.append(partition, batch, header);
  return { errorCode: KafkaError.NONE, baseOffset };
}

function findFlaw(batch: Buffer, header: BatchHeader, maxBytes: number): Result | undefined {
  const invalid = (message: string): Result => refuse(KafkaError.INVALID_RECORD, message);
  const claimedBytes = BATCH_HEADER_BYTES + header.recordBytes;
  if (claimedBytes > batch.length) return refuse(KafkaError.CORRUPT_MESSAGE, 'The batch is cut short.');
  if (claimedBytes < batch.length) return invalid('A request may hold only one batch for a partition.');
  if (batch.length > maxBytes) {
    return refuse(
      KafkaError.MESSAGE_TOO_LARGE,
      `The batch has ${batch.length} bytes; maxMessageBytes is ${maxBytes}.`,
    );
  }
  if (!hasValidCrc(batch)) return refuse(KafkaError.CORRUPT_MESSAGE, 'The batch does not match its CRC.');
  if (header.baseOffset !== 0) return invalid('The base offset must be 0.');
  if (header.recordCount < 1 || header.lastOffsetDelta !== header.recordCount - 1) {
    return invalid('The record count must be positive, and one more than the last offset delta.');
  }
  if (header.producerId >= 0n && header.baseSequence < 0) return invalid('A producer id needs a sequence.');
  if (header.attributes & BatchAttribute.CONTROL) return invalid('Clients may not write control batches.');
  if ((header.attributes & BatchAttribute.CODEC) >= CODECS.length)
    return refuse(KafkaError.UNSUPPORTED_COMPRESSION_TYPE);
  return undefined;
}
