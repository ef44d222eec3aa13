import {
  ApiVersions,
  decodeRequest,
  decodeRequestHeader,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  KafkaError,
  kafkaErrorName,
  MalformedError,
  Metadata,
  Produce,
  readCorrelationId,
  SaslAuthenticate,
  Writer,
} from '@millrace/protocol';
import { expect, it } from 'vitest';
import { allApis, versionsOf } from './all-apis';
import { sampleReplies } from './sample-replies';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const unframe = (chunks) => Buffer.concat(chunks).subarray(4);
const reply = (api, version) => unframe(encodeResponse(api, version, 1, sampleReplies[api.name]));

it('passes large record chunks through by reference, and packs small ones', () => {
  const arena = new Uint8Array(new SharedArrayBuffer(20_000)).map((_, index) => index % 251);
  const partitionData = Array.from({ length: 3000 }, (_, index) => ({
    index,
    records: [
      arena.subarray(index, index + 61),
      arena.subarray(index, index + (index % 1000 ? index % 400 : 9000)),
    ],
  }));
  const topicData = [{ name: 'logs', partitionData }];
  const chunks = encodeRequest(Produce, 12, 9, 'mé', {
    transactionalId: null,
    acks: -1,
    timeoutMs: 1,
    topicData,
  });
  const large = partitionData.flatMap(({ records }) => records).filter(({ length }) => length === 9000);
  expect(large.map((chunk) => chunks.includes(chunk))).toEqual([true, true, true]);
  expect(chunks.length).toBeLessThan(30);

  const frame = unframe(chunks);
  expect(Buffer.concat(chunks).readInt32BE(0)).toBe(frame.length);
  expect(decodeRequestHeader(frame)).toEqual({ apiKey: 0, apiVersion: 12, correlationId: 9, clientId: 'mé' });
  const decoded = decodeRequest(Produce, 12, frame).topicData[0].partitionData;
  expect(
    decoded.filter(({ index, records }) => !records.equals(Buffer.concat(partitionData[index].records))),
  ).toEqual([]);
  expect(decoded).toHaveLength(3000);
});

it('copies a field that is larger than any slab', () => {
  const authBytes = Buffer.alloc(200_000, 'token');
  const frame = unframe(encodeRequest(SaslAuthenticate, 2, 1, null, { authBytes }));
  expect(decodeRequest(SaslAuthenticate, 2, frame).authBytes.equals(authBytes)).toBe(true);
});

it('never changes a finished chunk, though writers follow and interrupt each other in one slab', () => {
  const written = Array.from({ length: 5000 }, (_, number) => {
    const outer = new Writer();
    outer.int32(number);
    const inner = new Writer();
    inner.int32(-number - 1);
    const innerChunks = inner.finish();
    outer.int32(number + 1);
    return [...outer.finish(), ...innerChunks];
  });
  const numbersIn = (bytes) => [0, 4, 8].map((at) => bytes.readInt32BE(at));
  expect(written.map((chunks) => numbersIn(Buffer.concat(chunks)))).toEqual(
    written.map((_, number) => [number, number + 1, -number - 1]),
  );
});

it.each([
  ['int8', 128],
  ['int16', -32_769],
  ['int32', 2 ** 31],
])('refuses an %s of %i', (type, value) => {
  expect(() => new Writer()[type](value)).toThrow(RangeError);
});

it('ignores the fields that a version lacks, and decodes them to their defaults', () => {
  const { responses, nodeEndpoints } = decodeResponse(Produce, 7, reply(Produce, 7));
  expect(nodeEndpoints).toEqual([]);
  expect(responses[0]).toMatchObject({ name: 'logs', topicId: null });
  expect(responses[0].partitionResponses[0]).toEqual({
    index: 1,
    errorCode: 6,
    baseOffset: 2 ** 40,
    logAppendTimeMs: -1,
    logStartOffset: -1,
    recordErrors: [],
    errorMessage: null,
    currentLeader: { leaderId: -1, leaderEpoch: -1 },
  });
});

it('skips unknown tags, in the header and in the body', () => {
  const frame = hex('00000005 01 0702abcd  01 00000009  02 000c 02 00000002 01 00002384 00 00  6301ff');
  expect(readCorrelationId(frame)).toBe(5);
  expect(decodeResponse(Produce, 10, frame)).toEqual({
    responses: [],
    throttleTimeMs: 9,
    nodeEndpoints: [{ nodeId: 2, host: '', port: 9092, rack: null }],
  });
});

it('reads the refusal of a too-new ApiVersions request in the layout of version 0', () => {
  expect(decodeResponse(ApiVersions, 4, hex('00000001 0023 00000001 0012 0000 0002'))).toMatchObject({
    errorCode: KafkaError.UNSUPPORTED_VERSION,
    apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 2 }],
  });
});

it.each(allApis)('refuses every truncation of a $name reply', (api) => {
  for (const version of versionsOf(api)) {
    const frame = reply(api, version);
    for (let length = 0; length < frame.length; length++) {
      expect(() => decodeResponse(api, version, frame.subarray(0, length))).toThrow(MalformedError);
    }
  }
});

it('refuses a reply of millions of empty elements before building them', () => {
  const frame = Buffer.concat([
    hex('00000001 00 81808001'),
    Buffer.alloc(3 * 2 ** 21, hex('010100')),
    hex('00000000 00'),
  ]);
  expect(() => decodeResponse(Produce, 9, frame)).toThrow(/more than 2000000 array elements/);
});

it('refuses to encode a version or a topic id that it cannot write correctly', () => {
  expect(() => encodeRequest(Metadata, 14, 1, null, { topics: [] })).toThrow('versions 1 to 13, not 14');
  expect(() => encodeRequest(Metadata, 12, 1, null, { topics: [{ name: null, topicId: 'abcd' }] })).toThrow(
    '16 bytes',
  );
});

it('names error codes, also those that it does not know', () => {
  expect([-1, 6, 45, 59, 9999].map(kafkaErrorName)).toEqual([
    'UNKNOWN_SERVER_ERROR',
    'NOT_LEADER_OR_FOLLOWER',
    'OUT_OF_ORDER_SEQUENCE_NUMBER',
    'UNKNOWN_PRODUCER_ID',
    'KAFKA_ERROR_9999',
  ]);
});
