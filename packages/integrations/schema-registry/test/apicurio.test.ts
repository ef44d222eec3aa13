// A real registry, and Confluent's own deserializers as the readers.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { createProducer } from 'millrace';
import { createRegistry, type Registry } from 'millrace/schema-registry';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { startApicurio } from '../../../../test/support/apicurio.js';
import { describeKafka } from '../../../../test/support/kafka/describe.js';
import { installPackages } from '../../../../test/support/packages.js';
import { workerFile } from '../../../../test/support/worker-file';

const record = (name, fields) => ({ type: 'record', name, namespace: 'shop', fields });
const ORDER = record('Order', [
  { name: 'id', type: 'string' },
  { name: 'note', type: ['null', 'string'], default: null },
  { name: 'cents', type: { type: 'array', items: 'long' } },
]);
const order = { id: 'é1', note: 'gift', cents: [950, -1, 2 ** 40] };

const $schema = 'http://json-schema.org/draft-07/schema#';
const MONEY_PROTO = 'syntax = "proto3"; package shop; message Money { sint64 cents = 1; }';
const ORDER_PROTO = `
  syntax = "proto3";
  package shop;
  import "money.proto";
  import "google/protobuf/timestamp.proto";
  enum Channel { WEB = 0; TILL = 1; }
  message Ping { string from = 1; }
  message Order {
    map<string, int32> tags = 1;
    enum State { NEW = 0; }
    message Note { string text = 1; }
    message Line {
      string item_name = 1;
      Money price = 2;
      Channel channel = 3;
      repeated uint32 sizes = 4;
      google.protobuf.Timestamp at = 5;
      map<int64, bytes> blobs = 6;
      oneof source { string shelf = 7; uint64 bin = 8; }
    }
    repeated Line lines = 2;
  }`;

describeKafka('Schema Registry', (kafka) => {
  let apicurio: { url: string; stop(): Promise<void> };
  let registry: Registry;
  let load: NodeJS.Require;
  let confluent: ReturnType<NodeJS.Require>;

  beforeAll(async () => {
    const packages = { '@confluentinc/schemaregistry': '1.10.1', '@bufbuild/buf': '1.57.0' };
    load = await installPackages(packages);
    apicurio = await startApicurio();
    confluent = load('@confluentinc/schemaregistry');
    registry = createRegistry({ url: apicurio.url, timeoutMs: 50_000 });
  }, 400_000);
  afterAll(() => apicurio?.stop());

  const subjects = async () => (await fetch(`${apicurio.url}/subjects`)).json();

  function reader(format, client = new confluent.SchemaRegistryClient({ baseURLs: [apicurio.url] })) {
    const settings = { subjectNameStrategyType: confluent.SubjectNameStrategyType.TOPIC };
    const deserializer = new confluent[`${format}Deserializer`](client, confluent.SerdeType.VALUE, settings);
    return (bytes) => deserializer.deserialize('any', Buffer.from(bytes));
  }

  /** Confluent's reader asks for Protobuf schemas as descriptors, which Apicurio cannot give. buf compiles them. */
  function protobufReader() {
    const client = new confluent.SchemaRegistryClient({ baseURLs: [apicurio.url] });
    const { fromBinary, toBinary } = load('@bufbuild/protobuf');
    const { FileDescriptorProtoSchema, FileDescriptorSetSchema } = load('@bufbuild/protobuf/wkt');
    const folder = mkdtempSync(join(tmpdir(), 'millrace-proto-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [byId, byVersion] = [client.getBySubjectAndId.bind(client), client.getSchemaMetadata.bind(client)];

    async function compiled(stored) {
      writeFileSync(join(folder, 'main.proto'), stored.schema);
      for (const { name, subject, version } of stored.references ?? []) {
        writeFileSync(join(folder, name), (await byVersion(subject, version)).schema);
      }
      const args = ['build', 'main.proto', '--as-file-descriptor-set', '--exclude-imports', '-o', '-'];
      const set = execFileSync(process.execPath, [load.resolve('@bufbuild/buf/bin/buf'), ...args], {
        cwd: folder,
      });
      for (const { name } of stored.references ?? []) rmSync(join(folder, name));
      const descriptor = toBinary(
        FileDescriptorProtoSchema,
        fromBinary(FileDescriptorSetSchema, set).file[0],
      );
      return { ...stored, schema: Buffer.from(descriptor).toString('base64') };
    }
    client.getBySubjectAndId = async (subject, id) => compiled(await byId(subject, id));
    client.getSchemaMetadata = async (subject, version) => compiled(await byVersion(subject, version));
    return reader('Protobuf', client);
  }

  it('writes Avro keys and values from two threads to Kafka, where Confluent reads them', async () => {
    const topic = await kafka.createTopic({ partitions: 1 });
    const producer = createProducer({ brokers: kafka.brokers });
    onTestFinished(() => producer.close());
    const orders = producer.topic(topic, {
      keySerializer: await registry.avro({ topic, key: true, schema: 'string', register: true }),
      valueSerializer: await registry.avro({ topic, schema: ORDER, register: true }),
    });
    await orders.sendBatch([
      { key: 'a', value: order },
      { key: 'a', value: null },
    ]);
    const workerData = { handle: producer.handle, url: apicurio.url, topic, value: { id: 'w', cents: [] } };
    await new Promise((resolve, reject) =>
      new Worker(workerFile(import.meta.url, 'latest'), { workerData })
        .on('exit', resolve)
        .on('error', reject),
    );
    await expect(orders.send({ value: { ...order, cents: [1, '2'] } })).rejects.toMatchObject({
      code: 'INVALID_RECORD',
      message: expect.stringContaining('cents[1]'),
      cause: { code: 'SCHEMA_MISMATCH', path: ['cents', 1] },
    });

    const read = reader('Avro');
    const [first, tombstone, fromWorker, ...more] = await kafka.read(topic);
    expect([await read(first.key), await read(first.value)]).toEqual(['a', order]);
    expect(tombstone.value).toBeNull();
    expect(await read(fromWorker.value)).toEqual({ id: 'w', note: null, cents: [] });
    expect(more).toEqual([]);
    expect(await subjects()).toEqual(expect.arrayContaining([`${topic}-key`, `${topic}-value`]));
  });

  it('pins a version or an id, looks a schema up, and otherwise takes the latest', async () => {
    const subject = 'versions';
    const second = { ...ORDER, fields: [...ORDER.fields, { name: 'rush', type: 'boolean', default: true }] };
    const { id: firstId } = await registry.avro({ subject, schema: ORDER, register: true });
    const { id: secondId } = await registry.avro({ subject, schema: second, register: true });
    expect(secondId).not.toBe(firstId);
    const read = reader('Avro');
    for (const [options, id] of [
      [{ subject }, secondId],
      [{ subject, version: 1 }, firstId],
      [{ subject, id: firstId }, firstId],
      [{ id: secondId }, secondId],
      [{ subject, schema: ORDER }, firstId],
      [{ subject, schema: ORDER, register: true }, firstId],
    ]) {
      const serialize = await registry.avro(options);
      expect(serialize.id).toBe(id);
      expect(await read(serialize(order))).toEqual(id === firstId ? order : { ...order, rush: true });
    }
  });

  it('follows Avro references through several levels, and writes bytes as Confluent does', async () => {
    const register = (subject, schema, references) =>
      registry.avro({ subject, schema, references, register: true });
    await register('cents', record('Cents', [{ name: 'n', type: 'int' }]));
    const cents = { name: 'shop.Cents', subject: 'cents', version: 1 };
    await register('price', record('Price', [{ name: 'net', type: 'shop.Cents' }]), [cents]);
    await register('sale', record('Sale', [{ name: 'price', type: 'shop.Price' }]), [
      { name: 'shop.Price', subject: 'price' },
    ]);
    const sale = { price: { net: { n: 5 } } };
    expect(await reader('Avro')((await registry.avro({ subject: 'price' }))(sale.price))).toEqual(sale.price);
    // Confluent's reader cannot follow a reference's own references, so these bytes are spelled out.
    expect([...(await registry.avro({ subject: 'sale' }))(sale).subarray(5)]).toEqual([10]);
    expect(await reader('Avro')((await register('raw', 'bytes'))(Buffer.from('abc')))).toEqual(
      Buffer.from('abc'),
    );
  });

  it('writes the first, a later and a nested Protobuf message, with a reference', async () => {
    await registry.protobuf({ subject: 'money', schema: MONEY_PROTO, register: true });
    const references = [{ name: 'money.proto', subject: 'money', version: 1 }];
    const ping = await registry.protobuf({ topic: 'pb', schema: ORDER_PROTO, references, register: true });
    const whole = await registry.protobuf({ topic: 'pb', message: 'shop.Order' });
    const line = await registry.protobuf({ topic: 'pb', message: 'Order.Line' });
    expect([...ping({}).subarray(5)]).toEqual([0]);
    expect([...whole({}).subarray(5)]).toEqual([2, 2]);
    expect([...line({}).subarray(5)]).toEqual([4, 2, 2]);

    const read = protobufReader();
    expect(await read(ping({ from: 'é' }))).toEqual({ $typeName: 'shop.Ping', from: 'é' });
    expect(await read(whole({ tags: { a: -1 }, lines: [{ item_name: 'tea' }] }))).toMatchObject({
      $typeName: 'shop.Order',
      tags: { a: -1 },
      lines: [{ itemName: 'tea' }],
    });
    const bytes = line({
      itemName: 'tea',
      price: { cents: -(2n ** 63n) },
      channel: 'TILL',
      sizes: [0, 2 ** 32 - 1],
      at: new Date(-1),
      blobs: new Map([[12345678, Uint8Array.of(7)]]),
      bin: '18446744073709551615',
    });
    const { blobs, ...rest } = await read(bytes);
    expect(rest).toMatchObject({
      $typeName: 'shop.Order.Line',
      itemName: 'tea',
      price: { cents: -(2n ** 63n) },
      channel: 1,
      sizes: [0, 2 ** 32 - 1],
      at: { seconds: -1n, nanos: 999_000_000 },
      source: { case: 'bin', value: 2n ** 64n - 1n },
    });
    expect([...blobs[12345678]]).toEqual([7]);
  });

  it('writes JSON under a schema with a reference', async () => {
    const amount = {
      $schema,
      type: 'object',
      properties: { cents: { type: 'integer' } },
      required: ['cents'],
    };
    await registry.jsonSchema({ subject: 'amount', schema: amount, register: true });
    const schema = {
      $schema,
      type: 'object',
      properties: { total: { $ref: 'amount.json' }, at: { type: 'string' } },
    };
    const references = [{ name: 'amount.json', subject: 'amount', version: 1 }];
    await registry.jsonSchema({ topic: 'js', schema, references, register: true });
    const serialize = await registry.jsonSchema({ topic: 'js' });
    const read = reader('Json');
    expect(await read(serialize({ total: { cents: 5 }, at: new Date(0) }))).toEqual({
      total: { cents: 5 },
      at: '1970-01-01T00:00:00.000Z',
    });
    expect(() => serialize({ total: {} })).toThrow(/total\.cents is missing/);
  });

  it('names subjects after records, and keeps odd characters in a subject', async () => {
    const register = true;
    await registry.avro({ subjectStrategy: 'record', schema: ORDER, register });
    await registry.protobuf({ topic: 't', subjectStrategy: 'topic-record', schema: MONEY_PROTO, register });
    await registry.jsonSchema({
      topic: 't',
      subjectStrategy: 'topic-record',
      schema: { $schema, title: 'Tip' },
      register,
    });
    const subject = 'a/b c?d#e';
    const { id } = await registry.avro({ subject, schema: 'int', register });
    expect((await registry.avro({ subject })).id).toBe(id);
    expect(await subjects()).toEqual(
      expect.arrayContaining(['shop.Order', 't-shop.Money', 't-Tip', subject]),
    );
  });

  it('gives each refusal its code, and registers nothing by a look-up or a broken schema', async () => {
    const subject = 'strict';
    await registry.avro({ subject, schema: ORDER, register: true });
    await fetch(`${apicurio.url}/config/${subject}`, {
      method: 'PUT',
      headers: { 'content-type': 'application/json' },
      body: '{"compatibility":"BACKWARD"}',
    });
    const incompatible = { ...ORDER, fields: [{ name: 'other', type: 'int' }] };
    const codeOf = (resolving) =>
      resolving.then(
        () => 'no error',
        (error) => error.code,
      );
    expect(await codeOf(registry.avro({ subject, schema: incompatible, register: true }))).toBe(
      'INCOMPATIBLE_SCHEMA',
    );
    expect(await codeOf(registry.avro({ subject: 'absent' }))).toBe('SUBJECT_NOT_FOUND');
    expect(await codeOf(registry.avro({ subject: 'absent', schema: ORDER }))).toBe('SUBJECT_NOT_FOUND');
    expect(await codeOf(registry.avro({ subject: 'absent', schema: 'Nothing', register: true }))).toBe(
      'INVALID_SCHEMA',
    );
    expect(await codeOf(registry.avro({ subject, version: 9 }))).toBe('SCHEMA_NOT_FOUND');
    expect(await codeOf(registry.avro({ id: 99_999 }))).toBe('SCHEMA_NOT_FOUND');
    expect(await codeOf(registry.protobuf({ subject }))).toBe('INVALID_SCHEMA');
    // An Avro schema is also JSON, but no JSON Schema.
    expect(await codeOf(registry.jsonSchema({ subject }))).toBe('INVALID_SCHEMA');
    expect(await subjects()).not.toContain('absent');
    const misdirected = createRegistry({ url: `${apicurio.url}/wrong` });
    await expect(misdirected.avro({ subject })).rejects.toThrow(/Check url/);
  });
});
