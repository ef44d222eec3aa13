import {
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  type TextMapGetter,
  trace,
} from '@opentelemetry/api';
import type { Bytes, Message } from 'millrace';

type Headers = Message['headers'];
type HeaderList = readonly (readonly [string, Bytes])[];

/** Returns null for malformed headers, which pass unchanged for the producer to refuse. */
function listOf(headers: Headers): HeaderList | null {
  if (headers === undefined || headers === null) return [];
  if (Array.isArray(headers)) return headers.every(Array.isArray) ? headers : null;
  return Object.prototype.toString.call(headers) === '[object Object]' ? Object.entries(headers) : null;
}

/** Of a repeated header it gives the last, as Kafka's Java client does. */
const getter: TextMapGetter<HeaderList> = {
  keys: (list) => list.map(([name]) => name),
  get(list, wanted) {
    const value = list.findLast(([name]) => name === wanted)?.[1];
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return typeof value === 'string' ? value : undefined;
  },
};

/** The valid trace context that a record carries, as the global propagator reads it. */
export function contextIn(headers: Headers): SpanContext | undefined {
  const list = listOf(headers);
  if (!list?.length) return undefined;
  const found = trace.getSpanContext(propagation.extract(ROOT_CONTEXT, list, getter));
  return found && isSpanContextValid(found) ? found : undefined;
}

/** Adds a span's context. It replaces an unreadable one, so that a consumer finds exactly one. */
export function withContext(headers: Headers, span: Span): Headers {
  const carrier: Record<string, string> = {};
  propagation.inject(trace.setSpan(context.active(), span), carrier);
  const added = Object.entries(carrier);
  const list = listOf(headers);
  if (added.length === 0 || list === null) return headers;
  const isReplaced = (name: string) =>
    Object.hasOwn(carrier, name) || (name === 'tracestate' && 'traceparent' in carrier);
  return [...list.filter(([name]) => !isReplaced(name)), ...added];
}
