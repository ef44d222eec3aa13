import {
  context,
  metrics,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { registerMetrics, telemetry } from 'millrace/opentelemetry';
import { afterEach, expect, it, vi } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';

const SEND = {
  'messaging.system': 'kafka',
  'messaging.operation.name': 'send',
  'messaging.operation.type': 'send',
  'messaging.destination.name': 'orders',
};

function startTracing() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  return () => exporter.getFinishedSpans();
}

async function setUp(...laterInterceptors) {
  const { broker, producer } = await brokerAndProducer({ interceptors: [telemetry(), ...laterInterceptors] });
  const headers = () =>
    broker.records('orders').map((record) => record.headers.map(([name, value]) => [name, `${value}`]));
  return { broker, producer, orders: producer.topic('orders'), headers };
}

afterEach(() => {
  for (const api of [trace, context, propagation, metrics]) api.disable();
});

it('makes a producer span under the active one, and a consumer can continue from the headers', async () => {
  const spans = startTracing();
  const { orders, headers } = await setUp();
  const parent = trace.getTracer('test').startSpan('request');
  const message = Object.freeze({ key: 'k', value: null, headers: Object.freeze({ own: 'kept' }) });
  await context.with(trace.setSpan(context.active(), parent), () => orders.send(message));

  const [span] = spans();
  expect(span).toMatchObject({
    name: 'send orders',
    kind: SpanKind.PRODUCER,
    parentSpanContext: parent.spanContext(),
  });
  expect(span.attributes).toEqual({
    ...SEND,
    'messaging.destination.partition.id': '0',
    'messaging.kafka.offset': 0,
    'messaging.kafka.message.key': 'k',
    'messaging.kafka.message.tombstone': true,
  });
  const received = Object.fromEntries(headers()[0]);
  expect(received.own).toBe('kept');
  const { traceId, spanId } = span.spanContext();
  expect(trace.getSpanContext(propagation.extract(ROOT_CONTEXT, received))).toMatchObject({
    traceId,
    spanId,
  });
});

it('replaces an unreadable context, keeps repeated headers, and traces each use of one object', async () => {
  const spans = startTracing();
  const { producer, orders, headers } = await setUp({ onSend: (record) => ({ ...record }) });
  const message = {
    value: 'v',
    headers: [
      ['a', '1'],
      ['traceparent', 'old'],
      ['tracestate', 'old=1'],
      ['a', '2'],
    ],
  };
  await orders.sendBatch([message, message]);
  orders.tryAppend(message);
  await producer.flush();

  await expect.poll(spans, { timeout: 30_000 }).toHaveLength(3);
  const parents = spans().map((span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`);
  expect(headers()).toEqual(
    parents.map((parent) => [
      ['a', '1'],
      ['a', '2'],
      ['traceparent', parent],
    ]),
  );
});

it('marks failures, and reports the metrics to a provider that is registered late', async () => {
  const spans = startTracing();
  const { broker, orders } = await setUp();
  const reader = new (class extends MetricReader {})();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  await orders.sendBatch([{ value: 'a' }, { value: 'b' }]);
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  await expect(orders.send({ value: 'c' })).rejects.toThrow();

  const failed = { ...SEND, 'error.type': 'TOPIC_AUTHORIZATION_FAILED' };
  expect(spans()[2]).toMatchObject({ status: { code: SpanStatusCode.ERROR }, attributes: failed });
  expect((await reader.collect()).resourceMetrics.scopeMetrics[0].metrics).toMatchObject([
    {
      descriptor: { name: 'messaging.client.sent.messages' },
      dataPoints: [
        { value: 2, attributes: SEND },
        { value: 1, attributes: failed },
      ],
    },
    {
      descriptor: { name: 'messaging.client.operation.duration', unit: 's' },
      dataPoints: [{ value: { count: 2 } }, { value: { count: 1 } }],
    },
  ]);
});

it('leaves malformed headers for the producer to refuse, and ends the span', async () => {
  const spans = startTracing();
  const { orders } = await setUp();
  for (const headers of ['text', ['name', 'value']]) {
    await expect(orders.send({ value: 'v', headers })).rejects.toMatchObject({ code: 'INVALID_RECORD' });
  }
  expect(spans().map(({ attributes }) => attributes['error.type'])).toEqual([
    'INVALID_RECORD',
    'INVALID_RECORD',
  ]);
});

it('changes no record while no SDK is registered', async () => {
  const { orders, headers } = await setUp();
  await orders.sendBatch([{ value: 'a' }, { value: 'b', headers: { traceparent: 'forwarded' } }]);
  expect(headers()).toEqual([[], [['traceparent', 'forwarded']]]);
});

it("keeps a record's own context, as text or as bytes, and links to it", async () => {
  const spans = startTracing();
  const { orders, headers } = await setUp();
  const origin = { traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8) };
  const own = { traceparent: `00-${origin.traceId}-${origin.spanId}-01`, tracestate: 'vendor=1' };
  const asBytes = Object.entries(own).map(([name, value]) => [name, new TextEncoder().encode(value)]);
  const relay = trace.getTracer('test').startSpan('relay');
  await context.with(trace.setSpan(context.active(), relay), () =>
    orders.sendBatch([own, asBytes].map((given) => ({ value: 'v', headers: given }))),
  );
  expect(headers()).toEqual([Object.entries(own), Object.entries(own)]);
  const linked = { parentSpanContext: relay.spanContext(), links: [{ context: origin }] };
  expect(spans()).toMatchObject([linked, linked]);
});

it('publishes the outcomes of stats(), refused records included, until told to stop', async () => {
  const { producer } = await brokerAndProducer();
  const reader = new (class extends MetricReader {})();
  const stats = vi.spyOn(producer, 'stats');
  const stop = registerMetrics(producer, {
    meterProvider: new MeterProvider({ readers: [reader] }),
    name: 'shop',
  });
  await producer.topic('t').sendBatch([{ value: 'a' }, { value: 'b' }]);
  expect(() => producer.topic('t').tryAppend({ value: 5 })).toThrow();
  await producer.close();

  const [scope] = (await reader.collect()).resourceMetrics.scopeMetrics;
  const points = scope.metrics.flatMap(({ descriptor, dataPoints }) =>
    dataPoints.map(({ attributes, value }) =>
      [descriptor.name, ...Object.values(attributes), value].join(' '),
    ),
  );
  expect(points).toEqual([
    'millrace.records shop delivered 2',
    'millrace.records shop failed 0',
    'millrace.records shop unknown 0',
    'millrace.records shop refused 1',
    'millrace.records.pending shop 0',
    'millrace.oldest_record.age shop 0',
  ]);
  stop();
  stats.mockClear();
  await reader.collect();
  expect(stats).not.toHaveBeenCalled();
});
