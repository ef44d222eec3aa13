import { expect, it, onTestFinished } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { freePort } from '../support/kafka/index.js';
import { startProxy } from '../support/kafka/proxy.js';
import { sharedKafka } from '../support/kafka/shared.js';
import { expectStored } from './expect-stored';
import { producerFor } from './producer-for';
import { numbered } from './workload';

const portOf = (kafka) => Number(kafka.brokers.split(':')[1]);
const properties = { 'producer.id.expiration.ms': 500, 'producer.id.expiration.check.interval.ms': 100 };

describeKafka('a broker that forgets producers, or is replaced', { properties }, (kafka) => {
  it('takes later records once and in order after it has forgotten the producer', async () => {
    const name = await kafka.createTopic();
    const topic = producerFor(kafka, { batchBytes: 16 << 10 }).topic(name);
    const [before, after] = [numbered(3000), numbered(3000, 3000)];
    const deliveries = await topic.sendBatch(before);
    await expect.poll(() => kafka.rememberedProducers(name), { timeout: 30_000 }).toBe(0);
    deliveries.push(...(await topic.sendBatch(after)));

    expect(deliveries.map(({ offset }) => offset)).toEqual(deliveries.map((_, index) => index));
    await expectStored(kafka, name, [...before, ...after], deliveries);
  });

  it.each(['pause', 'kill'])(
    'gives way to another cluster behind the seed address after a %s',
    { timeout: 180_000 },
    async (fault) => {
      const [node] = kafka.nodes;
      const successor = await sharedKafka();
      const name = await kafka.createTopic({ partitions: 3 });
      await successor.createTopic({ name, partitions: 3 });
      const seedPort = await freePort();
      const seed = await startProxy(seedPort, portOf(kafka));
      onTestFinished(() => seed.close());
      onTestFinished(() => node.resume());
      const topic = producerFor({ brokers: `127.0.0.1:${seedPort}` }, { requestTimeoutMs: 3000 }).topic(name);
      await topic.sendBatch(numbered(300));

      await node[fault]();
      seed.redirect(portOf(successor));
      const records = numbered(300, 300);
      await expectStored(successor, name, records, await topic.sendBatch(records));
    },
  );
});
