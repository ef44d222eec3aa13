// Not simulated: fetch sessions (every fetch is a full one), leader epoch checks, follower reads,
// and `minBytes` beyond "anything at all".
import { byteLengthOf, Fetch, KafkaError, type ReceivedRequestOf, type ReplyOf } from '@millrace/protocol';
import { type Context, defineHandler } from '../handler';
import type { Partition, StoredBatch } from '../partition';
import { ledPartition, READ_COMMITTED, readableEnd } from './led-partition';

type Request = ReceivedRequestOf<typeof Fetch>;
type Responses = ReplyOf<typeof Fetch>['responses'];

/** Kafka's default `fetch.max.bytes` on the broker. */
const MAX_REPLY_BYTES = 55 * 1024 * 1024;

export const fetch = defineHandler(Fetch, async (request, context) => {
  let responses = collect(request, context);
  if (request.minBytes > 0 && request.maxWaitMs > 0 && !hasNews(responses)) {
    await nextAppend(request.maxWaitMs, context);
    responses = collect(request, context);
  }
  return { reply: { throttleTimeMs: 0, responses } };
});

function hasNews(responses: Responses): boolean {
  return responses.some(({ partitions }) =>
    partitions.some(({ errorCode, records }) => errorCode !== KafkaError.NONE || records?.length),
  );
}

/** Any partition's append ends the wait: a client just asks again after an empty reply. */
function nextAppend(timeoutMs: number, { cluster: { store }, signal }: Context): Promise<void> {
  signal.throwIfAborted();
  return new Promise((resolve) => {
    const timer = setTimeout(finish, timeoutMs);
    store.on('append', finish);
    signal.addEventListener('abort', finish);

    function finish(): void {
      clearTimeout(timer);
      store.off('append', finish);
      signal.removeEventListener('abort', finish);
      resolve();
    }
  });
}

function collect({ topics, maxBytes, isolationLevel }: Request, context: Context): Responses {
  let replyBytes = 0;
  return topics.map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map(({ partition: partitionIndex, fetchOffset, partitionMaxBytes }) => {
      const empty = {
        partitionIndex,
        highWatermark: -1,
        lastStableOffset: -1,
        abortedTransactions: null,
        records: [],
      };
      const partition = ledPartition(context, topic, partitionIndex);
      if (typeof partition === 'number') return { ...empty, errorCode: partition };
      const { startOffset, endOffset, lastStableOffset } = partition;
      if (fetchOffset < startOffset || fetchOffset > endOffset) {
        return { ...empty, errorCode: KafkaError.OFFSET_OUT_OF_RANGE };
      }

      const roomBytes = Math.min(partitionMaxBytes, Math.min(maxBytes, MAX_REPLY_BYTES) - replyBytes);
      const end = readableEnd(partition, isolationLevel);
      const batches = read(partition, fetchOffset, end, roomBytes, replyBytes === 0);
      const records = batches.map(({ bytes }) => bytes);
      const abortedTransactions = isolationLevel === READ_COMMITTED ? abortedAmong(batches) : null;
      replyBytes += byteLengthOf(records);
      const offsets = { highWatermark: endOffset, lastStableOffset, logStartOffset: startOffset };
      return { ...empty, ...offsets, errorCode: KafkaError.NONE, abortedTransactions, records };
    }),
  }));
}

/** A reply's first batch goes whatever its size, or a reader with small limits would be stuck on it. */
function read(
  partition: Partition,
  offset: number,
  end: number,
  roomBytes: number,
  isFirst: boolean,
): StoredBatch[] {
  const batches: StoredBatch[] = [];
  let takenBytes = 0;
  for (const batch of partition.batchesFrom(offset)) {
    if (batch.baseOffset >= end) break;
    takenBytes += batch.bytes.length;
    if (takenBytes > roomBytes && !(isFirst && batches.length === 0)) break;
    batches.push(batch);
  }
  return batches;
}

/** Aborted batches are sent like any others. This list tells the consumer which to skip. */
function abortedAmong(batches: StoredBatch[]): { producerId: bigint; firstOffset: number }[] {
  return [
    ...new Set(batches.flatMap(({ transaction }) => (transaction?.state === 'aborted' ? transaction : []))),
  ];
}
