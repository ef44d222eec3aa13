import { createRequire } from 'node:module';
import { CODECS, createCodecs } from '@millrace/codecs';
import { InitProducerId, Produce } from '@millrace/protocol';
import { describe, expect, it } from 'vitest';
import { setUp } from './fixture';
import { batchOf, bodyOf, produceRequest } from './raw-client';

const sequenced = (baseSequence, producerEpoch = 0, values = ['a', 'b']) =>
  batchOf(values, { producerId: 7n, producerEpoch, baseSequence });

it('gives back every part of a record, as a copy', async () => {
  const { broker, client } = await setUp({ partitions: 2 });
  const parts = {
    key: Buffer.from('k'),
    value: Buffer.alloc(0),
    headers: [
      ['é', null],
      ['é', Buffer.from('h')],
    ],
  };
  await client.produce(batchOf(['first', { ...parts, timestampDelta: 2 ** 40 }]), { partition: 1 });
  broker.records('logs')[1].key.fill(0);
  expect(broker.records('logs')[1]).toEqual({ partition: 1, offset: 1, timestamp: 1000 + 2 ** 40, ...parts });
  expect(broker.records('absent')).toEqual([]);
});

it.each(CODECS.slice(1))('decodes %s batches', async (codec) => {
  const { client, values } = await setUp();
  const body = await createCodecs(createRequire(import.meta.url)).compress(
    codec,
    [bodyOf(['a', 'b'])],
    Buffer.concat,
  );
  await client.produce(batchOf(['a', 'b'], { body, attributes: CODECS.indexOf(codec) }));
  expect(values()).toEqual(['a', 'b']);
});

it.each([
  ['a wrong CRC', batchOf(['a']).fill(1, 67), {}, 'CORRUPT_MESSAGE'],
  ['a cut body', batchOf(['a']).subarray(0, -1), {}, 'CORRUPT_MESSAGE'],
  ['a cut header', batchOf(['a']).subarray(0, 30), {}, 'CORRUPT_MESSAGE'],
  ['two batches', Buffer.concat([batchOf(['a']), batchOf(['b'])]), {}, 'INVALID_RECORD'],
  ['no records', batchOf([]), {}, 'INVALID_RECORD'],
  ['a base offset', batchOf(['a']).fill(1, 7, 8), {}, 'INVALID_RECORD'],
  ['an id without a sequence', sequenced(-1), {}, 'INVALID_RECORD'],
  ['a control batch', batchOf(['a'], { attributes: 0x20 }), {}, 'INVALID_RECORD'],
  ['an unknown codec', batchOf(['a'], { attributes: 5 }), {}, 'UNSUPPORTED_COMPRESSION_TYPE'],
  ['too many bytes', batchOf(['a'.repeat(200)]), {}, 'MESSAGE_TOO_LARGE'],
  ['acks 2', batchOf(['a']), { acks: 2 }, 'INVALID_REQUIRED_ACKS'],
  ['an unknown topic', batchOf(['a']), { topic: 'absent' }, 'UNKNOWN_TOPIC_OR_PARTITION'],
  ['an unknown partition', batchOf(['a']), { partition: 1 }, 'UNKNOWN_TOPIC_OR_PARTITION'],
  ['an unknown topic id', batchOf(['a']), { version: 13, topicId: 'ab'.repeat(16) }, 'UNKNOWN_TOPIC_ID'],
])('refuses %s, and carries on', async (_, batch, where, error) => {
  const { client } = await setUp({ maxMessageBytes: 200 });
  expect(await client.produce(batch, where)).toBe(error);
  expect(await client.produce(batchOf(['good']))).toBe(0);
});

it('does not pass off a batch that holds other records than it claims', async () => {
  const { broker, client } = await setUp();
  await client.produce(batchOf(['a'], { recordCount: 2 }));
  expect(() => broker.records('logs')).toThrow('does not hold the 2 consecutive records');
});

it('never answers acks 0, and signals its errors by closing', async () => {
  const { client, values } = await setUp();
  client.tell(Produce, 12, produceRequest(batchOf(['a']), { acks: 0 }));
  expect(await client.produce(batchOf(['b']))).toBe(1);
  client.tell(Produce, 12, produceRequest(batchOf(['c']), { acks: 0, partition: 5 }));
  await client.closed;
  expect(values()).toEqual(['a', 'b']);
});

it('keeps what a client sent with acks 0 just before it hung up', async () => {
  const { broker, client } = await setUp();
  for (let i = 0; i < 200; i++)
    client.tell(Produce, 12, produceRequest(batchOf(['a'.repeat(2000)]), { acks: 0 }));
  client.socket.end();
  await client.closed;
  expect(broker.stats().appendedRecords).toBe(200);
});

describe('idempotence', () => {
  it('answers a repeat of the last five batches with its first offset, and no older one', async () => {
    const { client, values } = await setUp();
    for (let sequence = 0; sequence < 12; sequence += 2) await client.produce(sequenced(sequence));
    expect(await client.produce(sequenced(2))).toBe(2);
    expect(await client.produce(sequenced(10))).toBe(10);
    expect(await client.produce(sequenced(0))).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
    expect(await client.produce(sequenced(10, 0, ['a']))).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
    expect(await client.produce(sequenced(13))).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
    expect(values()).toHaveLength(12);
  });

  it('accepts any first sequence, and wraps inside a batch', async () => {
    const { client } = await setUp();
    expect(await client.produce(sequenced(2 ** 31 - 1))).toBe(0);
    expect(await client.produce(sequenced(1))).toBe(2);
  });

  it('starts a new epoch at 0, and then refuses the old', async () => {
    const { client } = await setUp();
    await client.produce(sequenced(0));
    expect(await client.produce(sequenced(2, 1))).toBe('OUT_OF_ORDER_SEQUENCE_NUMBER');
    expect(await client.produce(sequenced(0, 1))).toBe(2);
    expect(await client.produce(sequenced(2, 0))).toBe('INVALID_PRODUCER_EPOCH');
  });

  it('stores a repeat again once the producer is forgotten', async () => {
    const { client, faults } = await setUp();
    await client.produce(sequenced(0));
    faults.forgetProducers();
    expect(await client.produce(sequenced(0))).toBe(2);
  });

  it('gives each producer its own id', async () => {
    const { client } = await setUp();
    const init = () => client.ask(InitProducerId, 5, { transactionalId: null, transactionTimeoutMs: 1 });
    expect((await init()).producerId).not.toBe((await init()).producerId);
  });
});
