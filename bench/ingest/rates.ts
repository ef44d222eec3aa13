import { figure, table, withSpread } from '../lib/format';
import type { Receiver } from '../lib/sink';
import { interleave, percentile, summarize, summarizeRatios } from '../lib/statistics';
import { type Entrant, PARTITIONS } from './entrants';
import { Load } from './load';
import type { Service } from './service';

export const CONNECTIONS = 32;
export const RUN_MS = 1500;

const RATE_HEADER = [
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

/** Each entrant's samples, for requests of `lines` events. */
export interface Measured {
  lines: number;
  samples: Awaited<ReturnType<typeof measure>>[][];
}

export const ratesOf = ({ samples }: Measured, entrant: number): number[] =>
  samples[entrant].map(({ rate }) => rate);

/** millrace must be the first entrant. */
export function rateTable(entrants: Entrant[], sizes: Measured[]): string {
  const rows = sizes.flatMap((measured) =>
    entrants.map(({ name }, index) => [
      index === 0 ? String(measured.lines) : '',
      name,
      withSpread(summarize(ratesOf(measured, index))),
      index === 0 ? '' : `${figure(summarizeRatios(ratesOf(measured, 0), ratesOf(measured, index)).median)}×`,
      figure(summarize(measured.samples[index].map((sample) => sample.cpuMicroseconds)).median),
      figure(summarize(measured.samples[index].map((sample) => sample.p99Ms)).median),
    ]),
  );
  return table(RATE_HEADER, rows);
}

/** Every service runs throughout, so that it stays warm, but one has load at a time. */
export async function measureRates(
  entrants: Entrant[],
  receiver: Receiver,
  requestSizes: number[],
  runs: number,
): Promise<Measured[]> {
  const running: Running[] = [];
  try {
    for (const { name, start } of entrants) {
      const topic = await receiver.createTopic(PARTITIONS);
      running.push({ name, topic, service: await start(receiver.address, topic) });
    }
    const sizes: Measured[] = [];
    for (const lines of requestSizes) {
      const rounds = (count: number) => interleave(running, count, (one) => measure(one, receiver, lines));
      // The first round warms up.
      await rounds(1);
      sizes.push({ lines, samples: await rounds(runs) });
    }
    return sizes;
  } finally {
    await Promise.all(running.map(({ service }) => service.stop()));
    await receiver.stop();
  }
}
