import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from './support/eventually';
import { freePort } from './support/kafka/ports.js';

it('warns once of records that wait for a broker or a topic, unless there is a logger', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const broker = await startBroker({ autoCreateTopics: false });
  onTestFinished(() => broker.close());
  const away = `127.0.0.1:${await freePort()}`;
  const sendTo = (options, ...topics) => {
    const producer = createProducer({ ...options, deliveryTimeoutMs: 7500, requestTimeoutMs: 5000 });
    onTestFinished(() => producer.close({ timeoutMs: 0 }));
    return topics.map((topic) => producer.send({ topic, value: 'x' }));
  };
  await Promise.allSettled([
    ...sendTo({ brokers: away }, 'first', 'second'),
    ...sendTo({ brokers: away, logger() {} }, 'logged'),
    ...sendTo({ brokers: broker.address }, 'typo'),
  ]);
  await eventually(() =>
    expect(warning.mock.calls.map(([text]) => text).sort()).toEqual([
      expect.stringMatching(new RegExp(`"(first|second)" have waited 5 s.*${away}`)),
      expect.stringMatching(/"typo" have waited 5 s.*UNKNOWN_TOPIC_OR_PARTITION/),
    ]),
  );
});
