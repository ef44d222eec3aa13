// Runs on each of the pool's threads.
import { poolProducer } from 'millrace/piscina';
import { parseEvents } from './parse.js';
import { settings } from './settings.js';

const producer = await poolProducer();
const events = producer.topic(settings.topic);

/** Resolves once the messages are on disk. */
async function persist(messages) {
  let next = 0;
  try {
    for (
      next = events.tryAppendMany(messages);
      next < messages.length;
      next = events.tryAppendMany(messages, next)
    )
      await events.ready();
    await producer.persist({ timeoutMs: settings.timeoutMs });
    return { persisted: messages.length };
  } catch (error) {
    throw Object.assign(error, { written: next === 0 ? 'no' : 'maybe' });
  }
}

/** Returns a failure as plain data, because an error that crosses threads loses its `code`. */
export default async function ingest(body) {
  try {
    const messages = parseEvents(body);
    if (settings.spoolDirectory) return await persist(messages);
    const deliveries = await events.sendBatch(messages);
    return { acknowledged: deliveries.length };
  } catch (error) {
    if (!error.outcomes)
      return { code: error.code, message: error.message, written: error.written ?? 'maybe' };
    const { code, message } = error.outcomes.find((outcome) => outcome instanceof Error);
    const noneWritten = error.outcomes.every((outcome) => outcome.written === 'no');
    return { code, message, written: noneWritten ? 'no' : 'maybe' };
  }
}
