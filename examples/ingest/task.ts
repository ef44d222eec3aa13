// Runs on each of the pool's threads.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { poolProducer } from 'millrace/piscina';
import type { Task } from './app.ts';
import { hasOnePiece, parseEvents } from './parse.ts';
import { failureOf, type Result } from './result.ts';
import { settings } from './settings.ts';

const producer = await poolProducer();

export default async function ingest({ topic, body }: Task): Promise<Result> {
  let accepted = 0;
  try {
    // Every line is checked before the first is written. Parsing twice costs less than keeping all the messages.
    if (!hasOnePiece(body)) for (const _ of parseEvents(body)) await nextTurn();
    for (const messages of parseEvents(body)) {
      await producer.topic(topic).persistBatch(messages, { timeoutMs: settings.timeoutMs });
      accepted += messages.length;
    }
    return { accepted };
  } catch (error) {
    return failureOf(error, accepted);
  }
}
