import {
  type Attributes,
  context,
  type MeterProvider,
  metrics,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import type { Interceptor, Message } from 'millrace';

export interface TelemetryOptions {
  /** The defaults are the global providers. */
  tracerProvider?: TracerProvider;
  meterProvider?: MeterProvider;
}

const SCOPE = 'millrace';
/** The boundaries that the messaging conventions advise, in seconds. */
const DURATION_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];

/**
 * An interceptor that follows OpenTelemetry's messaging conventions: a producer span from each send to its
 * outcome, that span's context in the record's headers, and the two producer metrics.
 */
export function telemetry(options: TelemetryOptions = {}): Interceptor {
  const tracer = (options.tracerProvider ?? trace).getTracer(SCOPE);
  const instruments = instrumentsOf(options.meterProvider);
  const sends = new WeakMap<object, { span: Span; startedAtMs: number }>();

  return {
    onSend(record) {
      const attributes = sendAttributes(record.topic);
      if (typeof record.key === 'string') attributes['messaging.kafka.message.key'] = record.key;
      if (record.value === null) attributes['messaging.kafka.message.tombstone'] = true;
      const span = tracer.startSpan(`send ${record.topic}`, { kind: SpanKind.PRODUCER, attributes });
      const carrier: Record<string, string> = {};
      propagation.inject(trace.setSpan(context.active(), span), carrier);
      // Always a copy: the caller's object stays as it was, and may be in several sends at once.
      const traced = { ...record, headers: mergeHeaders(record.headers, carrier) };
      sends.set(traced, { span, startedAtMs: performance.now() });
      return traced;
    },

    onOutcome({ record, error, delivery }) {
      const send = sends.get(record);
      if (!send) return;
      const { span, startedAtMs } = send;
      const attributes = sendAttributes(record.topic);
      if (delivery) attributes['messaging.destination.partition.id'] = String(delivery.partition);
      if (error) attributes['error.type'] = error.kafkaError ?? error.code;

      const { sent, duration } = instruments();
      // The conventions count only messages that were on their way to a broker.
      if (error?.code !== 'BUFFER_FULL') sent.add(1, attributes);
      duration.record((performance.now() - startedAtMs) / 1000, attributes);

      span.setAttributes(attributes);
      if (typeof delivery?.offset === 'number') span.setAttribute('messaging.kafka.offset', delivery.offset);
      if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
      span.end();
    },
  };
}

function sendAttributes(topic: string): Attributes {
  return {
    'messaging.system': 'kafka',
    'messaging.operation.name': 'send',
    'messaging.operation.type': 'send',
    'messaging.destination.name': topic,
  };
}

/** Unlike a tracer, a meter does not follow a global provider that is registered later, so this does. */
function instrumentsOf(chosen: MeterProvider | undefined) {
  let current = createInstruments(chosen ?? metrics.getMeterProvider());
  return () => {
    const provider = chosen ?? metrics.getMeterProvider();
    if (provider !== current.provider) current = createInstruments(provider);
    return current;
  };
}

function createInstruments(provider: MeterProvider) {
  const meter = provider.getMeter(SCOPE);
  return {
    provider,
    sent: meter.createCounter('messaging.client.sent.messages', {
      unit: '{message}',
      description: 'Records that the producer tried to deliver.',
    }),
    duration: meter.createHistogram('messaging.client.operation.duration', {
      unit: 's',
      description: 'Time from a send to its outcome.',
      advice: { explicitBucketBoundaries: DURATION_BUCKETS },
    }),
  };
}

/** A forwarded record may bring an older context. It is replaced, so that a consumer finds exactly one. */
function mergeHeaders(headers: Message['headers'], carrier: Record<string, string>): Message['headers'] {
  const added = Object.entries(carrier);
  if (added.length === 0) return headers;
  if (headers === undefined || headers === null) return added;
  const isList = Array.isArray(headers);
  // Malformed headers pass unchanged, for the producer to refuse.
  if (isList ? !headers.every(Array.isArray) : Object.prototype.toString.call(headers) !== '[object Object]')
    return headers;
  const isStale = (name: string) =>
    Object.hasOwn(carrier, name) || (name === 'tracestate' && 'traceparent' in carrier);
  return [...(isList ? headers : Object.entries(headers)).filter(([name]) => !isStale(name)), ...added];
}
