import { figure, table, withSpread } from '../lib/format';
import type { Receiver } from '../lib/sink';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import { type Entrant, PARTITIONS } from './entrants';
import { Load } from './load';
import type { Service } from './service';

export const CONNECTIONS = 32;
export const RUN_MS = 1000;

interface Running {
  name: string;
  topic: string;
  service: Service;
}

async function measure({ name, topic, service }: Running, receiver: Receiver, lines: number) {
  const load = new Load(service.url, lines);
  const before = await receiver.received(topic);
  const startMs = performance.now();
  await load.saturate(CONNECTIONS, RUN_MS).finally(() => load.close());
  const seconds = (performance.now() - startMs) / 1000;

  const received = (await receiver.received(topic)).records - before.records;
  if (received !== load.acknowledged || load.statuses.size !== 1 || received === 0) {
    throw new Error(
      `${name} acknowledged ${load.acknowledged} records and ${received} arrived. Replies: ${load.describeReplies()}.`,
    );
  }
  return received / seconds;
}

/** Each entrant's records a second, for requests of `lines` events. */
export interface Measured {
  lines: number;
  samples: number[][];
}

export const ratesOf = ({ samples }: Measured, entrant: number): number[] => samples[entrant];

/** millrace is the first entrant, and its peer the second. */
export function rateTable(entrants: Entrant[], sizes: Measured[]): string {
  const lines = sizes.map((measured) => {
    const [ours, theirs] = [ratesOf(measured, 0), ratesOf(measured, 1)];
    const rates = [ours, theirs].map((series) => `${figure(summarize(series).median)}/s`);
    return [String(measured.lines), ...rates, withSpread(summarizeRatios(ours, theirs))];
  });
  return table(['Events a request', ...entrants.map(({ name }) => name), 'Lead'], lines);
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
