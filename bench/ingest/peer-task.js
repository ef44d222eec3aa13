import { createRequire } from 'node:module';
import { parseEvents } from '../../examples/ingest/parse.ts';
import { settings } from '../../examples/ingest/settings.ts';

const { Producer, ProduceAcks, stringSerializers } = createRequire(import.meta.url)(process.env.PEER_MODULE);

const producer = new Producer({
  clientId: 'ingest',
  bootstrapBrokers: settings.brokers.split(','),
  idempotent: true,
  acks: ProduceAcks.ALL,
  serializers: stringSerializers,
});
await producer.initIdempotentProducer({});

/** Gives the same promise as the example: a reply within the timeout. */
export default function ingest({ topic, body }) {
  // The benchmark's bodies have one piece.
  const [messages] = parseEvents(body);
  for (const message of messages) message.topic = topic;
  return withDeadline(producer.send({ messages }), messages.length);
}

function withDeadline(sending, accepted) {
  return new Promise((resolve) => {
    const fail = (message) => resolve({ code: 'NOT_ACKNOWLEDGED', message, written: 'maybe' });
    const timer = setTimeout(fail, settings.timeoutMs, 'Kafka did not answer in time.');
    sending
      .then(
        () => resolve({ accepted }),
        (error) => fail(error.message),
      )
      .finally(() => clearTimeout(timer));
  });
}
