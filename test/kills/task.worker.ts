import { attach } from 'millrace';
import { appendNumbered } from './numbered';

/** A piscina task. */
export default async function append({ handle, topic, accepted, writer, count }) {
  const producer = await attach(handle);
  appendNumbered(producer.topic(topic), accepted, writer, count);
}
