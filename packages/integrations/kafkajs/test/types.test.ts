import { expect, it } from 'vitest';
import { declarations } from '../../../../scripts/declarations.js';
import { sampleErrors } from '../../../../scripts/samples.js';

const program = (library) => `
  import type * as kafkajs from 'kafkajs';
  import * as library from '${library}';
  export const shared = (client: kafkajs.KafkaConfig, config: kafkajs.ProducerConfig): kafkajs.Producer =>
    new library.Kafka(client).producer(config);
  export const send = (producer: library.Producer, one: kafkajs.ProducerRecord, many: kafkajs.ProducerBatch) =>
    [producer.send(one), producer.sendBatch(many)];
  export const why = (error: library.KafkaJSError) => error.cause?.message ?? error.helpUrl;
  export const where = (error: library.KafkaJSConnectionError | library.KafkaJSRequestTimeoutError) => error.broker;
  export const mocks = [
    new library.KafkaJSProtocolError(new Error('down')),
    new library.KafkaJSProtocolError('down'),
    new library.KafkaJSConnectionError('down', { broker: 'k:9092', code: 'ECONNRESET' }),
    new library.KafkaJSNumberOfRetriesExceeded('down'),
  ];`;

it("compiles with KafkaJS's own types what KafkaJS compiles", { timeout: 180_000 }, async () => {
  const samples = ['kafkajs', 'millrace/kafkajs'].map((page) => ({
    page,
    extension: 'mts',
    text: program(page),
  }));
  expect(await sampleErrors(samples, await declarations())).toBe('');
});
