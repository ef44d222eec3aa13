import { figure, withSpread } from '../lib/format';
import type { Receiver } from '../lib/sink';
import { interleave, percentile, summarize } from '../lib/statistics';
import { type Entrant, PARTITIONS } from './entrants';
import { Load } from './load';
import type { Service } from './service';

export const CONNECTIONS = 32;
export const RUN_MS = 1500;

export const RATE_HEADER = [
  'Events a request',
  'Producer',
  'Acknowledged records/s',
  "millrace's lead",
  'Service CPU per record, µs',
  'Reply p99, ms',
];

interface Running {
  name: string;
  topic: string;
  service: Service;
}

async function measure({ name, topic, service }: Running, receiver: Receiver, lines: number) {
  const load = new Load(service.url, lines);
  const before = await receiver.received(topic);
  const [startMs, startCpuSeconds] = [performance.now(), service.cpuSeconds()];
  await load.saturate(CONNECTIONS, RUN_MS).finally(() => load.close());
  const seconds = (performance.now() - startMs) / 1000;
  const cpuSeconds = service.cpuSeconds() - startCpuSeconds;

  const received = (await receiver.received(topic)).records - before.records;
  if (received !== load.acknowledged || load.statuses.size !== 1 || received === 0) {
    throw new Error(
      `${name} acknowledged ${load.acknowledged} records and ${received} arrived. Replies: ${load.describeReplies()}.`,
    );
  }
  return {
    rate: received / seconds,
    cpuMicroseconds: (cpuSeconds * 1e6) / received,
    p99Ms: percentile(Float64Array.from(load.latenciesMs).sort(), 0.99),
  };
}

async function compare(running: Running[], receiver: Receiver, lines: number, runs: number) {
  const round = (count: number) => interleave(running, count, (one) => measure(one, receiver, lines));
  await round(1);
  const samples = await round(runs);
  const summary = (index: number, field: keyof (typeof samples)[0][0]) =>
    summarize(samples[index].map((sample) => sample[field]));
  return running.map(({ name }, index) => [
    index === 0 ? String(lines) : '',
    name,
    withSpread(summary(index, 'rate')),
    index === 0 ? '' : `${figure(summary(0, 'rate').median / summary(index, 'rate').median)}×`,
    figure(summary(index, 'cpuMicroseconds').median),
    figure(summary(index, 'p99Ms').median),
  ]);
}

/** Rows under `RATE_HEADER`. Every service runs throughout, so that it stays warm, but one has load at a time. */
export async function compareRates(
  entrants: Entrant[],
  receiver: Receiver,
  requestSizes: number[],
  runs: number,
): Promise<string[][]> {
  const running: Running[] = [];
  try {
    for (const { name, start } of entrants) {
      const topic = await receiver.createTopic(PARTITIONS);
      running.push({ name, topic, service: await start(receiver.address, topic) });
    }
    const rows = [];
    for (const lines of requestSizes) rows.push(...(await compare(running, receiver, lines, runs)));
    return rows;
  } finally {
    await Promise.all(running.map(({ service }) => service.stop()));
    await receiver.stop();
  }
}
