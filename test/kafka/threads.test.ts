import { expect, it } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { audit } from './audit';
import { producerFor } from './producer-for';
import { startWriters } from './writers';

const METHODS = ['send', 'sendBatch', 'tryAppend', 'tryAppendWithCallback', 'appendSync'];
const RECORDS = 1_000_000;

describeKafka('4 threads, 1,000,000 keyed records, 12 partitions, a 4 MiB buffer', (kafka) => {
  it.each([...METHODS.map((name) => [name, [name]]), ['a mix of them', METHODS]])(
    '%s: each record once, intact, in order and where reported',
    { timeout: 240_000 },
    async (_name, methodNames) => {
      const topic = await kafka.createTopic({ partitions: 12 });
      const producer = producerFor(kafka, { bufferBytes: 4 << 20 });
      const writers = startWriters(producer, topic, {
        threads: 4,
        recordsPerThread: RECORDS / 4,
        methodNames,
      });
      await writers.finished;

      expect(await producer.close()).toEqual({ delivered: RECORDS, failed: 0, unknown: 0 });
      expect(await audit(kafka, topic, writers.ledgers)).toMatchObject({
        problems: [],
        stored: RECORDS,
        acknowledged: RECORDS,
        withoutOffset: 0,
      });
      expect(await kafka.endOffsets(topic)).not.toContain(0);
      await kafka.deleteTopic(topic);
    },
  );
});
