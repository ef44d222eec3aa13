// One producer, which answers each line of its input, a JSON `Command`, with one line of JSON.
import { createInterface } from 'node:readline';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createProducer, type ProducerOptions } from 'millrace';
import { CHUNK, inParallel, Records } from '../clients/node/driver';
import { summarize } from '../lib/statistics';

export interface Setup {
  options: ProducerOptions;
  topic: string;
  data: string;
}

export type Command =
  /** Appends this many records, and then waits for them in the given way. */
  | { kind: 'append'; records: number; until: 'flush' | 'persist' | 'accepted' }
  /** Each caller appends a record and awaits `persist()`, again and again. */
  | { kind: 'persist'; callers: number; ms: number };

export interface Reply {
  seconds: number;
  /** The time since the producer was created. */
  ageSeconds: number;
  calls?: number;
  medianMs?: number;
}

const setup: Setup = JSON.parse(process.argv[2]);
const records = new Records(setup);
const createdMs = performance.now();
const producer = createProducer(setup.options);
const topic = producer.topic(setup.topic);

async function append(count: number): Promise<void> {
  for (let index = 1; index <= count; index++) {
    const message = records.next();
    while (!topic.tryAppend(message)) await topic.ready();
    if (index % CHUNK === 0) await nextTurn();
  }
}

async function persistEach(callers: number, ms: number): Promise<Partial<Reply>> {
  const endMs = performance.now() + ms;
  const latenciesMs: number[] = [];
  await inParallel(callers, async () => {
    for (let calledMs = performance.now(); calledMs < endMs; calledMs = performance.now()) {
      await append(1);
      await producer.persist();
      latenciesMs.push(performance.now() - calledMs);
    }
  });
  return { calls: latenciesMs.length, medianMs: summarize(latenciesMs).median };
}

async function obey(command: Command): Promise<Partial<Reply>> {
  if (command.kind === 'persist') return persistEach(command.callers, command.ms);
  await append(command.records);
  if (command.until !== 'accepted') await producer[command.until]();
  return {};
}

for await (const line of createInterface(process.stdin)) {
  const startMs = performance.now();
  const figures = await obey(JSON.parse(line));
  const [seconds, ageSeconds] = [startMs, createdMs].map((fromMs) => (performance.now() - fromMs) / 1000);
  console.log(JSON.stringify({ seconds, ageSeconds, ...figures }));
}
await producer.close({ timeoutMs: 100 });
