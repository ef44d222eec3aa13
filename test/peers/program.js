// Uses one optional peer as the manual does, and prints the result as JSON.
import { createProducer } from 'millrace';
import { createRegistry } from 'millrace/schema-registry';

const [peer, brokers] = process.argv.slice(2);
const serializer = (format, schema, options) => createRegistry()[format]({ id: 1, schema, ...options });

async function sendOne(producer) {
  await producer.send({ topic: 't', value: 'a' });
  return producer;
}

const USES = {
  async '@opentelemetry/api'() {
    const { metrics } = await import('@opentelemetry/api');
    const { MeterProvider, MetricReader } = await import('@opentelemetry/sdk-metrics');
    const sdk = await import('@opentelemetry/sdk-trace-node');
    const { registerMetrics, telemetry } = await import('millrace/opentelemetry');
    const [tracing, exporter] = [new sdk.NodeTracerProvider(), new sdk.InMemorySpanExporter()];
    tracing.addSpanProcessor(new sdk.SimpleSpanProcessor(exporter));
    tracing.register();
    const [metering, reader] = [new MeterProvider(), new MetricReader()];
    metering.addMetricReader(reader);
    metrics.setGlobalMeterProvider(metering);
    registerMetrics(await sendOne(createProducer({ brokers, interceptors: [telemetry()] })));
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    return {
      spans: exporter.getFinishedSpans().map(({ name }) => name),
      metrics: scopeMetrics.flatMap((scope) => scope.metrics.map(({ descriptor }) => descriptor.name)),
    };
  },

  async ajv() {
    const results = [];
    const prices = {
      properties: { price: { multipleOf: 0.01 }, code: { pattern: 'a\\-' } },
      additionalProperties: false,
    };
    const draft = (name) => ({
      $schema: `https://json-schema.org/draft/${name}/schema`,
      items: { const: 1 },
    });
    for (const [schema, good, bad] of [
      [prices, { price: 4.35, other: 1 }, { price: 4.351 }],
      [draft('2019-09'), [1], [2]],
      [draft('2020-12'), [1], [2]],
    ]) {
      const serialize = await serializer('jsonSchema', schema, { ajv: { removeAdditional: true } });
      results.push(serialize(good).toString('utf8', 5));
      try {
        serialize(bad);
      } catch (error) {
        results.push(error.path);
      }
    }
    return results;
  },

  async avsc() {
    const { default: avsc } = await import('avsc');
    class Seconds extends avsc.types.LogicalType {
      _toValue(date) {
        return date.getTime() / 1000;
      }
    }
    const at = ['null', { type: 'long', logicalType: 'seconds' }];
    const schema = { type: 'record', name: 'a.R', fields: [{ name: 'at', type: at }] };
    const serialize = await serializer('avro', schema, { avsc: { logicalTypes: { seconds: Seconds } } });
    return [null, new Date(1000)].map((at) => serialize({ at }).toString('hex', 5));
  },

  async pino() {
    const { default: pino } = await import('pino');
    const { destination } = await import('millrace/pino');
    const producer = createProducer({ brokers });
    pino(destination(producer, { topic: 't', key: 'k' })).info('direct');
    await producer.flush();
    // The transport delivers this line as the process exits.
    const options = { topic: 't', key: 'k', producer: { brokers } };
    pino({ transport: { target: 'millrace/pino', options } }).info('transported');
    return 'flushed';
  },

  async 'prom-client'() {
    const { register } = await import('prom-client');
    const { registerMetrics } = await import('millrace/prometheus');
    registerMetrics(await sendOne(createProducer({ brokers })), { topics: true });
    return register.metrics();
  },

  async protobufjs() {
    const group = await serializer(
      'protobuf',
      'message A { optional group Code = 1 { optional int32 n = 2; } }',
    );
    const edition = await serializer(
      'protobuf',
      `edition = "2023";
      import "google/protobuf/descriptor.proto";
      message A {
        message B { int32 constructor = 1 [(meta) = { params: [{ key: "scale" }] }]; }
        B b = 1 [features.message_encoding = DELIMITED];
        google.protobuf.FieldDescriptorProto field = 2;
      }`,
    );
    const records = [group({ code: { n: 1 } }), edition({ b: { constructor: 1 }, field: { number: 1 } })];
    return records.map((bytes) => bytes.toString('hex', 5));
  },
};

console.log(JSON.stringify(await USES[peer]().catch((error) => `${error.code}: ${error.message}`)));
