import { expect } from 'vitest';
import { hexValues } from './workload';

const placeOf = ({ partition, offset }) => `${partition}:${offset}`;

/** The topic holds these records and no others, each where its delivery says. */
export async function expectStored(kafka, topic, records, deliveries) {
  const stored = new Map((await kafka.read(topic)).map((record) => [placeOf(record), record]));
  expect([...stored.keys()].sort()).toEqual(deliveries.map(placeOf).sort());
  expect(hexValues(deliveries.map((delivery) => stored.get(placeOf(delivery))))).toEqual(hexValues(records));
}
