import { connect } from 'node:net';
import {
  BATCH_HEADER_BYTES,
  decodeResponse,
  encodeRecords,
  encodeRequest,
  Fetch,
  FrameReader,
  kafkaErrorName,
  Produce,
  readCorrelationId,
  writeBatchHeader,
} from '@millrace/protocol';
import { onTestFinished } from 'vitest';

/** A connection that sends exactly what a test says. It closes with the test. */
export function rawClient(address) {
  const [host, port] = address.split(':');
  const socket = connect({ host, port: Number(port), noDelay: true });
  const frames = new FrameReader(2 ** 27);
  const waiting = new Map();
  const closed = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
  let lastId = 0;
  socket.on('data', (chunk) => {
    for (const frame of frames.push(chunk)) waiting.get(readCorrelationId(frame))(frame);
  });
  onTestFinished(() => socket.destroy());

  function tell(api, version, body) {
    socket.write(Buffer.concat(encodeRequest(api, version, ++lastId, 'test', body)));
  }

  async function ask(api, version, body) {
    tell(api, version, body);
    const frame = await Promise.race([new Promise((resolve) => waiting.set(lastId, resolve)), closed]);
    if (!Buffer.isBuffer(frame)) throw new Error('The connection closed.');
    return decodeResponse(api, version, frame);
  }

  /** Resolves to the batch's base offset, or to the name of its error. */
  async function produce(batch, { version = 12, ...where } = {}) {
    const { responses } = await ask(Produce, version, produceRequest(batch, where));
    const [{ errorCode, baseOffset }] = responses[0].partitionResponses;
    return errorCode === 0 ? baseOffset : kafkaErrorName(errorCode);
  }

  return { socket, closed, tell, ask, produce };
}

export function produceRequest(
  batch,
  { topic = 'logs', topicId = null, partition = 0, acks = -1, transactionalId = null } = {},
) {
  const partitionData = [{ index: partition, records: [batch] }];
  return {
    transactionalId,
    acks,
    timeoutMs: 30_000,
    topicData: [{ name: topic, topicId, partitionData }],
  };
}

/** A record is a value as text, or some of a record's fields. */
export function bodyOf(records) {
  return encodeRecords(
    records.map((record, offsetDelta) => ({
      ...{ timestampDelta: 0, offsetDelta, key: null, value: null, headers: [] },
      ...(typeof record === 'string' ? { value: Buffer.from(record) } : record),
    })),
  );
}

export function batchOf(records, { body = bodyOf(records), ...fields } = {}) {
  const header = Buffer.alloc(BATCH_HEADER_BYTES);
  const defaults = {
    attributes: 0,
    baseTimestamp: 1000,
    maxTimestamp: 1000,
    producerId: -1n,
    producerEpoch: -1,
    baseSequence: -1,
  };
  writeBatchHeader(
    header,
    { ...defaults, recordCount: records.length, recordBytes: body.length, ...fields },
    [body],
  );
  return Buffer.concat([header, body]);
}

export async function fetchFrom(client, fetchOffset, { partitionMaxBytes = 1e6, maxWaitMs = 0 } = {}) {
  const topics = [{ topic: 'logs', partitions: [{ partition: 0, fetchOffset, partitionMaxBytes }] }];
  const request = { replicaId: -1, maxWaitMs, minBytes: 1, maxBytes: 1e6, isolationLevel: 0, topics };
  return (await client.ask(Fetch, 12, request)).responses[0].partitions[0];
}
