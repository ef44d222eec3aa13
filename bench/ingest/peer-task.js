import { createRequire } from 'node:module';
import { parseEvents } from '../../examples/ingest/parse.js';
import { settings } from '../../examples/ingest/settings.js';

const { Producer, ProduceAcks, stringSerializers } = createRequire(import.meta.url)(process.env.PEER_MODULE);

const producer = new Producer({
  clientId: 'ingest',
  bootstrapBrokers: settings.brokers.split(','),
  idempotent: process.env.PEER_IDEMPOTENT === 'true',
  acks: ProduceAcks.ALL,
  serializers: stringSerializers,
});
if (process.env.PEER_IDEMPOTENT === 'true') await producer.initIdempotentProducer({});

/** Gives the same promise as the example: a reply within the timeout. */
export default function ingest(body) {
  const messages = parseEvents(body);
  const acknowledged = messages.length;
  for (const message of messages) message.topic = settings.topic;
  return withDeadline(producer.send({ messages }), acknowledged);
}

function withDeadline(sending, acknowledged) {
  return new Promise((resolve) => {
    const fail = (message) => resolve({ code: 'NOT_ACKNOWLEDGED', message, written: 'maybe' });
    const timer = setTimeout(fail, settings.timeoutMs, 'Kafka did not answer in time.');
    sending
      .then(
        () => resolve({ acknowledged }),
        (error) => fail(error.message),
      )
      .finally(() => clearTimeout(timer));
  });
}
