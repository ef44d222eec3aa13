import type { ProducerOptions } from 'millrace';
import type { Sink } from '../lib/sink';
import { bareSyncMs, freshPath, plainWriteSeconds } from './disk';
import { ProducerProcess } from './producer-process';

export interface Line {
  title: string;
  value: number;
  /** The same figure of something else, measured in the same round. */
  beside?: { title: string; value: number };
}

/** One round of a measurement, with the millrace of this checkout. */
export type Row = (sink: Sink, checkout: string) => Promise<Line[]>;

const RECORDS = 2_000_000;
const CALLERS = 64;
const RUN_MS = 700;
/** A value of 100 bytes takes about this much in a batch. */
const RECORD_BYTES = 110;

const spooled = (name = 'spool'): Partial<ProducerOptions> => ({
  spool: { directory: freshPath(name), maxBytes: 2 ** 32 },
});

/** Records through a spool, beside the two things that bound it: the producer without one, and the disk. */
export const rate: Row = async (sink, checkout) => {
  const timed = (options: Partial<ProducerOptions>) =>
    ProducerProcess.use({ sink, checkout, options }, async (producer) => {
      await producer.deliver(RECORDS / 2);
      return producer.deliver(RECORDS);
    });
  const { seconds, bytes } = await timed(spooled());
  return Object.entries({
    'No spool': (await timed({})).seconds,
    'A plain write': plainWriteSeconds(bytes),
  }).map(([title, otherSeconds]) => ({
    title: 'Records/s',
    value: RECORDS / seconds,
    beside: { title, value: RECORDS / otherSeconds },
  }));
};

export const persist: Row = (sink, checkout) =>
  ProducerProcess.use({ sink, checkout, options: spooled() }, async (producer) => {
    const command = { kind: 'persist', callers: CALLERS, records: 1, ms: RUN_MS } as const;
    await producer.ask(command);
    const { medianMs = 0 } = await producer.ask(command);
    const beside = { title: 'A bare sync', value: bareSyncMs(CALLERS * RECORD_BYTES, RUN_MS / 2) };
    return [{ title: `\`persist()\` by ${CALLERS} callers, median ms`, value: medianMs, beside }];
  });

/** A checkout that has no `persistBatch` appends and calls `persist()` on both sides. */
export const persistBatch: Row = (sink, checkout) =>
  ProducerProcess.use({ sink, checkout, options: spooled() }, async (producer) => {
    const records = 100;
    async function rateOf(asBatch: boolean): Promise<number> {
      const { calls = 0, seconds } = await producer.ask({
        kind: 'persist',
        callers: CALLERS,
        records,
        asBatch,
        ms: RUN_MS,
      });
      return (calls * records) / seconds;
    }
    // The first two runs warm up.
    for (const asBatch of [true, false]) await rateOf(asBatch);
    const title = `\`persistBatch\` of ${records} by ${CALLERS} callers, records/s`;
    return [
      { title, value: await rateOf(true), beside: { title: '`persist()`', value: await rateOf(false) } },
    ];
  });

/** The sink stands still while the records are persisted. The reply times their delivery, from when it goes on. */
async function drainAfterOutage(sink: Sink, producer: ProducerProcess, records: number, quietTopic?: string) {
  await producer.deliver(1);
  // The quiet topic's metadata is known before the outage, as a running service's would be.
  if (quietTopic) await producer.ask({ kind: 'drain', quietTopic });
  sink.pause();
  await producer.ask({ kind: 'append', records, until: 'persist' }).finally(() => sink.resume());
  const reply = await producer.ask({ kind: 'drain', quietTopic });
  const arrived = (await sink.received(producer.topic)).records;
  if (arrived !== records + 1) throw new Error(`${arrived} of ${records + 1} records arrived.`);
  return reply;
}

export const backlog: Row = (sink, checkout) =>
  ProducerProcess.use({ sink, checkout, options: spooled(), data: 'bytes1024' }, async (producer) => {
    const { seconds, p99Ms = 0 } = await drainAfterOutage(
      sink,
      producer,
      1_000_000,
      await sink.createTopic(12),
    );
    return [
      { title: 'Draining 1 GB, MB/s', value: 1024 / seconds },
      { title: 'A send to another topic meanwhile, 99th percentile ms', value: p99Ms },
      { title: 'Peak memory meanwhile, MB', value: producer.peakMegabytes },
    ];
  });

export const partitions: Row = async (sink, checkout) => {
  const records = 1_000_000;
  const rateOf = (count: number): Promise<number> =>
    ProducerProcess.use(
      { sink, checkout, options: spooled(`${count}`), data: 'manyOrders', partitions: count },
      async (producer) => records / (await drainAfterOutage(sink, producer, records)).seconds,
    );
  const beside = { title: '12 partitions', value: await rateOf(12) };
  return [{ title: 'Draining 5,000 partitions, records/s', value: await rateOf(5000), beside }];
};
