// Runs on each of the pool's threads.
import { poolProducer } from 'millrace/piscina';
import { parseEvents } from './parse.js';
import { settings } from './settings.js';

const events = (await poolProducer()).topic(settings.topic);

/** Returns a failure as plain data, because an error that crosses threads loses its `code`. */
export default async function ingest(body) {
  try {
    const deliveries = await events.sendBatch(parseEvents(body));
    return { acknowledged: deliveries.length };
  } catch (error) {
    if (!error.outcomes)
      return { code: error.code, message: error.message, written: error.written ?? 'maybe' };
    const { code, message } = error.outcomes.find((outcome) => outcome instanceof Error);
    const noneWritten = error.outcomes.every((outcome) => outcome.written === 'no');
    return { code, message, written: noneWritten ? 'no' : 'maybe' };
  }
}
