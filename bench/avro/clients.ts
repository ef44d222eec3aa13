import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { importEntry } from '../clients/node/checkout';
import { arrayOf, inParallel, type Quota } from '../clients/node/driver';
import { confluentAddon, npmPackages, npmPeers } from '../lib/peers';
import { type Format, type Order, SCHEMAS, SIZES, type Size } from './orders';

export interface Job {
  client: keyof typeof clients;
  /** The built millrace to load, if not this one. */
  checkout?: string;
  format: Format;
  size: Size;
  brokers: string;
  registryUrl: string;
  /** Its subject has the schema already. */
  topic: string;
  /** For a peer's asynchronous serializer: await a chunk's records together, and not one after another. */
  together: boolean;
  warmUpMs: number;
  ms: number;
}

/** Serializes and sends orders until the quota ends, and resolves once all are acknowledged. */
type Stream = (quota: Quota) => Promise<void>;
type Open = (job: Job, orders: Order[]) => Promise<Stream>;

const REGISTRY_PEERS = {
  '@confluentinc/schemaregistry': '1.10.1',
  '@kafkajs/confluent-schema-registry': '4.1.0',
};

export const registryPeers = (): NodeJS.Require => npmPackages('registry-peers', REGISTRY_PEERS);

const FLUSH_TIMEOUT_MS = 60_000;
const KAFKAJS_CALLS_IN_FLIGHT = 2;

function roundAndRound<T>(items: T[]): () => T {
  let taken = 0;
  return () => items[taken++ % items.length];
}

async function serializeAll(
  job: Job,
  orders: Order[],
  serialize: (order: Order) => Promise<Buffer>,
): Promise<Buffer[]> {
  if (job.together) return Promise.all(orders.map(serialize));
  const values: Buffer[] = [];
  for (const order of orders) values.push(await serialize(order));
  return values;
}

const millrace: Open = async (job, values) => {
  const { brokers, registryUrl, topic, format, size } = job;
  const [nextOrder, { chunk }] = [roundAndRound(values), SIZES[size]];
  const { createProducer }: typeof import('millrace') = await importEntry(job, 'index');
  const { createRegistry }: typeof import('millrace/schema-registry') = await importEntry(
    job,
    'schema-registry',
  );
  const valueSerializer = await createRegistry({ url: registryUrl })[format]<Order>({ topic });
  const producer = createProducer({ brokers });
  const orders = producer.topic(topic, { valueSerializer });
  return async (quota) => {
    while (quota.take(chunk)) {
      for (let i = 0; i < chunk; i++) {
        const value = nextOrder();
        while (!orders.tryAppend({ key: value.id, value })) await orders.ready();
      }
      await nextTurn();
    }
    await producer.flush();
  };
};

/** Confluent's serializer takes only messages of protobuf-es. They are made beforehand, which costs it nothing. */
async function toMessages(orders: Order[], registry: { add(type: unknown): void }): Promise<Order[]> {
  const { default: protobufjs } = await import('protobufjs');
  const { createFileRegistry, fromJson } = registryPeers()('@bufbuild/protobuf');
  const { FileDescriptorSetSchema } = registryPeers()('@bufbuild/protobuf/wkt');
  const root = protobufjs.parse(SCHEMAS.protobuf.schema).root.resolveAll();
  const messageType = ['Order', 'Line'].map((name) => ({
    name,
    field: root.lookupType(name).fieldsArray.map(({ name, id, type, repeated, resolvedType }) => ({
      ...{ name, jsonName: name, number: id, label: repeated ? 'LABEL_REPEATED' : 'LABEL_OPTIONAL' },
      type: `TYPE_${{ State: 'ENUM', Line: 'MESSAGE' }[type] ?? type.toUpperCase()}`,
      ...(resolvedType && { typeName: resolvedType.fullName }),
    })),
  }));
  const value = Object.entries(root.lookupEnum('State').values).map(([name, number]) => ({ name, number }));
  const file = {
    name: 'order.proto',
    package: 'shop',
    syntax: 'proto3',
    messageType,
    enumType: [{ name: 'State', value }],
  };
  const type = createFileRegistry(fromJson(FileDescriptorSetSchema, { file: [file] })).getMessage(
    'shop.Order',
  );
  registry.add(type);
  return orders.map((order) => fromJson(type, order));
}

/** By the API that follows node-rdkafka, with reports of failures only, which is its fastest. */
const confluent: Open = async (job, values) => {
  const library = registryPeers()('@confluentinc/schemaregistry');
  const name = { avro: 'Avro', protobuf: 'Protobuf', jsonSchema: 'Json' }[job.format];
  const serializer = new library[`${name}Serializer`](
    new library.SchemaRegistryClient({ baseURLs: [job.registryUrl] }),
    library.SerdeType.VALUE,
    {
      useLatestVersion: true,
      subjectNameStrategyType: library.SubjectNameStrategyType.TOPIC,
      // Without this, it would write JSON that it has not checked.
      ...(job.format === 'jsonSchema' && { validate: true }),
    },
  );
  const nextOrder = roundAndRound(
    job.format === 'protobuf' ? await toMessages(values, serializer.registry) : values,
  );
  const { chunk } = SIZES[job.size];
  const { Producer, CODES } = confluentAddon()('@confluentinc/kafka-javascript');
  const producer = new Producer({
    'bootstrap.servers': job.brokers,
    'enable.idempotence': true,
    'socket.nagle.disable': true,
    'batch.num.messages': 1_000_000,
    dr_cb: true,
    'delivery.report.only.error': true,
  });
  producer.on('delivery-report', (error: Error) => {
    throw error;
  });
  await promisify(producer.connect).call(producer, {});
  producer.setPollInBackground(true);

  function tryProduce(key: string, value: Buffer): boolean {
    try {
      producer.produce(job.topic, null, value, key);
      return true;
    } catch (error) {
      if ((error as { code?: number }).code === CODES.ERRORS.ERR__QUEUE_FULL) return false;
      throw error;
    }
  }

  return async (quota) => {
    while (quota.take(chunk)) {
      const orders = arrayOf(chunk, nextOrder);
      const values = await serializeAll(job, orders, (order) => serializer.serialize(job.topic, order));
      for (let i = 0; i < chunk; i++) while (!tryProduce(orders[i].id, values[i])) await sleep(1);
      await nextTurn();
    }
    await promisify(producer.flush).call(producer, FLUSH_TIMEOUT_MS);
  };
};

const kafkajs: Open = async (job, values) => {
  const [nextOrder, { chunk }] = [roundAndRound(values), SIZES[job.size]];
  const { SchemaRegistry } = registryPeers()('@kafkajs/confluent-schema-registry');
  const registry = new SchemaRegistry({ host: job.registryUrl });
  const id = await registry.getLatestSchemaId(`${job.topic}-value`);
  await registry.getSchema(id);
  const { Kafka, Partitioners, logLevel } = npmPeers()('kafkajs');
  const kafka = new Kafka({ brokers: [job.brokers], logLevel: logLevel.ERROR });
  const producer = kafka.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  return (quota) =>
    inParallel(KAFKAJS_CALLS_IN_FLIGHT, async () => {
      while (quota.take(chunk)) {
        const orders = arrayOf(chunk, nextOrder);
        const values = await serializeAll(job, orders, (order) => registry.encode(id, order));
        const messages = orders.map((order, index) => ({ key: order.id, value: values[index] }));
        await producer.send({ topic: job.topic, messages });
      }
    });
};

export const clients = { millrace, confluent, kafkajs };
