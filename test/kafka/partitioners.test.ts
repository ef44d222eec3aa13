import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { producerFor } from './producer-for';

const digest = (index) => createHash('sha256').update(String(index)).digest();
/** Every length up to 32, so that each way for a hash to end is met. */
const binaryKey = (index) => digest(index).subarray(0, index % 33);
const textKey = (index) => `${index}${['', 'é', '水', '🌊'][index % 4]}${'k'.repeat(index % 23)}`;

async function partitionsOf(producer, topic, keys) {
  const deliveries = await producer.topic(topic).sendBatch(keys.map((key) => ({ key, value: 'millrace' })));
  return deliveries.map(({ partition }) => partition);
}

describeKafka('the default partitioner', (kafka) => {
  it.each([12, 7])('puts 10,000 keys where the Java producer does, of %i partitions', async (partitions) => {
    const topic = await kafka.createTopic({ partitions });
    const keys = Array.from({ length: 10_000 }, (_, index) =>
      index % 2 ? textKey(index >> 1) : binaryKey(index),
    );
    const java = await kafka.produce(
      topic,
      keys.map((key) => ({ key, value: 'java' })),
    );
    expect(await partitionsOf(producerFor(kafka), topic, keys)).toEqual(
      java.map(({ partition }) => partition),
    );
  });
});

describeKafka('the crc32 partitioner', { needs: ['kcat'] }, (kafka) => {
  it('puts 10,000 keys where kcat does', async () => {
    const topic = await kafka.createTopic({ partitions: 12 });
    const keys = Array.from({ length: 10_000 }, (_, index) => textKey(index));
    const input = keys.map((key) => `${key}=kcat\n`).join('');
    execFileSync('kcat', ['-P', '-b', kafka.brokers, '-t', topic, '-K', '='], { input, timeout: 50_000 });
    const placed = new Map(
      (await kafka.read(topic)).map(({ key, partition }) => [key.toString(), partition]),
    );

    const producer = producerFor(kafka, { partitioner: 'crc32' });
    expect(await partitionsOf(producer, topic, keys)).toEqual(keys.map((key) => placed.get(key)));
  });
});
