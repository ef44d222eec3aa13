// One producer, which answers each line of its input, a JSON `Command`, with one line of JSON.
import { createInterface } from 'node:readline';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { ProducerOptions } from 'millrace';
import { importEntry } from '../clients/node/checkout';
import { arrayOf, CHUNK, inParallel, Records } from '../clients/node/driver';
import { percentile, summarize } from '../lib/statistics';

export interface Setup {
  checkout: string;
  options: ProducerOptions;
  topic: string;
  data: string;
  text: boolean;
}

export type Command =
  /** Appends this many records, and then waits for them in the given way. */
  | { kind: 'append'; records: number; until: 'flush' | 'persist' }
  /** Each caller persists this many records, again and again. */
  | { kind: 'persist'; callers: number; records: number; asBatch?: boolean; ms: number }
  /** Flushes the topic, and meanwhile times sends to the quiet one. */
  | { kind: 'drain'; quietTopic?: string };

export interface Reply {
  seconds: number;
  calls?: number;
  medianMs?: number;
  p99Ms?: number;
}

const setup: Setup = JSON.parse(process.argv[2]);
const records = new Records(setup);
const { createProducer }: typeof import('millrace') = await importEntry(setup, 'index');
const producer = createProducer(setup.options);
const topic = producer.topic(setup.topic);

async function append(count: number): Promise<void> {
  for (let index = 1; index <= count; index++) {
    const message = records.next();
    while (!topic.tryAppend(message)) await topic.ready();
    if (index % CHUNK === 0) await nextTurn();
  }
}

async function persistEach(command: Command & { kind: 'persist' }): Promise<Partial<Reply>> {
  const { callers, records: count, asBatch, ms } = command;
  const endMs = performance.now() + ms;
  const latenciesMs: number[] = [];
  await inParallel(callers, async () => {
    for (let calledMs = performance.now(); calledMs < endMs; calledMs = performance.now()) {
      if (asBatch && topic.persistBatch) await topic.persistBatch(arrayOf(count, () => records.next()));
      else {
        await append(count);
        await producer.persist();
      }
      latenciesMs.push(performance.now() - calledMs);
    }
  });
  return { calls: latenciesMs.length, medianMs: summarize(latenciesMs).median };
}

const QUIET_GAP_MS = 2;

/** The sends keep their pace whatever the answers do, so that a stall counts for all that it would delay. */
async function drain(quietTopic: string | undefined): Promise<Partial<Reply>> {
  let isDrained = false;
  const drained = topic.flush().then(() => {
    isDrained = true;
  });
  const sends: Promise<number>[] = [];
  while (quietTopic && !isDrained) {
    const calledMs = performance.now();
    sends.push(producer.send({ topic: quietTopic, value: 'fresh' }).then(() => performance.now() - calledMs));
    await sleep(QUIET_GAP_MS);
  }
  await drained;
  return { p99Ms: percentile(Float64Array.from(await Promise.all(sends)).sort(), 0.99) };
}

async function obey(command: Command): Promise<Partial<Reply>> {
  if (command.kind === 'persist') return persistEach(command);
  if (command.kind === 'drain') return drain(command.quietTopic);
  await append(command.records);
  await producer[command.until]();
  return {};
}

for await (const line of createInterface(process.stdin)) {
  const startMs = performance.now();
  const figures = await obey(JSON.parse(line));
  console.log(JSON.stringify({ seconds: (performance.now() - startMs) / 1000, ...figures }));
}
await producer.close({ timeoutMs: 100 });
