import { expect, it } from 'vitest';
import { declarations } from '../../../scripts/declarations.js';
import { sampleErrors } from '../../../scripts/samples.js';

const text = `
  import type { ErrorCode, Producer as Millrace, ProducerError } from 'millrace';
  import { json } from 'millrace/serializers';
  interface Order { id: string }
  export function send(sender: Millrace, error: ProducerError, traceparent: string | undefined): ErrorCode {
    // @ts-expect-error A value that is an object needs a serializer.
    sender.topic<Order>('orders');
    // @ts-expect-error So does a key.
    sender.topic<Order, number>('orders', { valueSerializer: json });
    // @ts-expect-error Without a serializer, a value is text or bytes.
    sender.topic('orders').send({ value: { id: 'a' } });
    // @ts-expect-error There is no such code.
    if (error.code === 'BUFER_FULL') throw error;
    const typed = sender.topic<Order>('orders', { valueSerializer: json });
    typed.send({ key: 'a', value: null });
    typed.send({ key: null, value: { id: 'a' }, headers: { traceparent } });
    typed.send({ key: traceparent, value: { id: 'a' }, headers: [['traceparent', traceparent]] });
    // @ts-expect-error A tombstone must be meant.
    typed.send({ value: undefined });
    sender.topic('any', { valueSerializer: json }).send({ key: 'a', value: { id: 1 } });
    sender.topic('keyed', { keySerializer: (id: number) => String(id) }).send({ key: 1, value: 'text' });
    sender.topic('both', { keySerializer: json, valueSerializer: json }).send({ key: 1, value: 2 });
    sender.topic<string>('text', { compression: 'gzip' }).send({ value: 'text' });
    return error.code;
  }`;

it('has types that accept what works, and reject what cannot', { timeout: 180_000 }, async () => {
  expect(await sampleErrors([{ page: 'types', extension: 'mts', text }], await declarations())).toBe('');
});
