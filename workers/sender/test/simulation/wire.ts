import { BATCH_HEADER_BYTES, BatchAttribute, decodeRecords, readBatchHeader } from '@millrace/protocol';

function readBatch(world, bytes) {
  const { attributes, baseTimestamp, producerId, producerEpoch, baseSequence, recordCount, recordBytes } =
    readBatchHeader(bytes);
  const body = bytes.subarray(BATCH_HEADER_BYTES);
  const plain = attributes & BatchAttribute.CODEC ? world.codec.plainOf(body) : body;
  const records = world.application.identify(decodeRecords(plain), baseTimestamp);
  world.require(
    records.length === recordCount && body.length === recordBytes,
    'A header does not fit its batch',
  );
  const transactional = (attributes & BatchAttribute.TRANSACTIONAL) !== 0;
  const stamp = { producerId, epoch: producerEpoch, sequence: baseSequence, transactional };
  return { records, stamp, byteLength: body.length };
}

/**
 * Turns the batches of a Produce request into the model's records. The sender must leave their bytes alone
 * until the socket has released them, and the handlers that come back check that.
 */
export function readProduceRequest(world, body, handlers) {
  const loans = [];
  const topicData = body.topicData.map((topic) => ({
    ...topic,
    partitionData: topic.partitionData.map(({ index, records: parts }) => {
      const bytes = Buffer.concat(parts);
      const batch = readBatch(world, bytes);
      for (const record of batch.records) {
        world.require(!record.outcome, `Record ${record.id} was sent after its outcome`);
        record.attempts++;
        record.loans++;
      }
      loans.push({ parts, bytes, batch });
      return { index, records: [batch] };
    }),
  }));
  function onReleased(written) {
    for (const { parts, bytes, batch } of loans) {
      world.require(bytes.equals(Buffer.concat(parts)), 'A batch changed while a socket held it');
      for (const record of batch.records) record.loans--;
    }
    handlers.onReleased(written);
  }
  return [
    { ...body, topicData },
    { ...handlers, onReleased },
  ];
}
