import {
  type Attributes,
  type MeterProvider,
  metrics,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import type { Interceptor } from 'millrace';
import { contextIn, withContext } from './headers';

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
      // A record that has a context already, as from an outbox, keeps it: consumers must find where it began.
      const own = contextIn(record.headers);
      const links = own ? [{ context: own }] : [];
      const span = tracer.startSpan(`send ${record.topic}`, { kind: SpanKind.PRODUCER, attributes, links });
      // Always a copy: the caller's object stays as it was, and may be in several sends at once.
      const traced = { ...record, headers: own ? record.headers : withContext(record.headers, span) };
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

/** Unlike a tracer, a meter ignores a global provider that is registered later, so each use checks for one. */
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
