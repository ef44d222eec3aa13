import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProducerOptions } from 'millrace';
import { forgetOffsets, Running } from '../agent/running';
import { collectorWith, describePeers, rsyslogWith, type Shipper } from '../agent/shippers';
import { figure, table, withSpread } from '../lib/format';
import { programFile } from '../lib/paths';
import { type Sink, startSink } from '../lib/sink';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import { dataFile } from '../producers/data';
import { bareSyncMs, freshPath, plainWriteSeconds } from './disk';
import { ProducerProcess } from './producer-process';

const PARTITIONS = 12;
const RECORDS = 2_000_000;
/** A value of 100 bytes takes about this much in a batch. */
const RECORD_BYTES = 110;

async function start(sink: Sink, options: Partial<ProducerOptions>): Promise<ProducerProcess> {
  return new ProducerProcess(sink, await sink.createTopic(PARTITIONS), options);
}

/** Records through a spool, beside the two things that bound it: the producer without one, and the disk. */
export async function rate(sink: Sink, runs: number): Promise<string> {
  const producers = {
    'With a spool': await start(sink, { spool: { directory: freshPath('synced') } }),
    'With `sync: false`': await start(sink, { spool: { directory: freshPath('unsynced'), sync: false } }),
    'With no spool': await start(sink, {}),
  };
  let bytes = 0;
  for (const producer of Object.values(producers)) ({ bytes } = await producer.deliver(RECORDS));
  const titles = [...Object.keys(producers), 'A plain write of the same bytes, and one sync'];
  const rates = await interleave([...Object.values(producers), null], runs, async (producer) =>
    producer ? RECORDS / (await producer.deliver(RECORDS)).seconds : RECORDS / plainWriteSeconds(bytes),
  );
  for (const producer of Object.values(producers)) await producer.stop();
  return table(
    ['', 'Records/s', 'Ratio to the plain write'],
    titles.map((title, index) => [
      title,
      withSpread(summarize(rates[index])),
      withSpread(summarizeRatios(rates[index], rates[3])),
    ]),
  );
}

const CALLERS = 64;
const PERSIST_MS = 1000;

export async function persist(sink: Sink, runs: number): Promise<string> {
  const producer = await start(sink, { spool: { directory: freshPath('persist') } });
  const callersPersist = (callers: number) => producer.ask({ kind: 'persist', callers, ms: PERSIST_MS });
  await callersPersist(CALLERS);
  const samples = await interleave([CALLERS, 1, null], runs, async (callers) => {
    if (callers === null) return { medianMs: bareSyncMs(CALLERS * RECORD_BYTES, PERSIST_MS), rate: 0 };
    const { medianMs = 0, calls = 0, seconds } = await callersPersist(callers);
    return { medianMs, rate: calls / seconds };
  });
  await producer.stop();
  const medians = samples.map((series) => series.map(({ medianMs }) => medianMs));
  return table(
    ['', 'Median, ms', 'Ratio to the bare write', 'Calls/s'],
    [`${CALLERS} callers`, 'One caller', 'A bare write and sync'].map((title, index) => [
      title,
      withSpread(summarize(medians[index])),
      withSpread(summarizeRatios(medians[index], medians[2])),
      index === 2 ? '' : figure(summarize(samples[index].map((sample) => sample.rate)).median),
    ]),
  );
}

const BUFFER_BYTES = 8 * 2 ** 20;

/** The sink goes away, a backlog builds up, and the next process delivers it to another sink. */
async function outage(sink: Sink, buffers: number): Promise<number[]> {
  const records = Math.round((buffers * BUFFER_BYTES) / RECORD_BYTES);
  const options = { bufferBytes: BUFFER_BYTES, spool: { directory: freshPath('backlog') } };
  const topic = await sink.createTopic(PARTITIONS);
  const doomed = await startSink();
  const first = new ProducerProcess(doomed, topic, options);
  await first.deliver(1);
  await doomed.stop();
  await first.ask({ kind: 'append', records, until: 'persist' });
  const fillingMegabytes = first.peakMegabytes;
  await first.stop();

  const second = new ProducerProcess(sink, topic, options);
  const accepted = await second.ask({ kind: 'append', records: 1, until: 'persist' });
  const drained = await second.ask({ kind: 'append', records: 0, until: 'flush' });
  const drainingMegabytes = second.peakMegabytes;
  await second.stop();
  const arrived = (await sink.received(topic)).records;
  if (arrived !== records + 1) throw new Error(`${arrived} of ${records + 1} records arrived.`);

  const unspooled = await start(sink, { bufferBytes: BUFFER_BYTES });
  const { seconds } = await unspooled.deliver(records);
  await unspooled.stop();
  return [
    fillingMegabytes,
    1000 * accepted.ageSeconds,
    drainingMegabytes,
    records / drained.ageSeconds,
    seconds / drained.ageSeconds,
  ];
}

export async function backlog(sink: Sink, runs: number): Promise<string> {
  const sizes = [10, 100];
  const samples = await interleave(sizes, runs, (buffers) => outage(sink, buffers));
  const columns = [
    'Peak memory in the outage, MB',
    'From a restart to the first `persist()`, ms',
    'Peak memory while it drains, MB',
    'Drained, records/s',
    'Ratio to sending them with no spool',
  ];
  return table(
    ['Backlog', ...columns],
    sizes.map((buffers, index) => [
      `${buffers} times a buffer of ${BUFFER_BYTES / 2 ** 20} MiB`,
      ...columns.map((_, at) => figure(summarize(samples[index].map((sample) => sample[at])).median)),
    ]),
  );
}

const millrace: Shipper = {
  title: 'millrace',
  command: ({ brokers, topic, state, glob }) => [
    process.execPath,
    programFile(import.meta.url, 'lines'),
    ...[brokers, topic, join(state, 'spool'), glob],
  ],
};

const LINES_MS = 4000;
const FILE_LINES = 10_000_000;

/** Counts from a shipper's first delivery, so that its start is left out, until the file or the time ends. */
async function linesPerSecond(sink: Sink, shipper: Shipper, glob: string, lines: number): Promise<number> {
  forgetOffsets();
  const topic = await sink.createTopic(PARTITIONS);
  const running = new Running(shipper, sink, { glob, topic });
  const first = await running.delivered(1);
  let last = first;
  while (last.records > 0 && last.records < lines && last.seconds < first.seconds + LINES_MS / 1000) {
    const next = await running.delivered(last.records + 1);
    if (next.records <= last.records) break;
    last = next;
    await sleep(20);
  }
  await running.stop();
  if (last === first) throw new Error(`${shipper.title} stopped after ${first.records} lines.`);
  return (last.records - first.records) / (last.seconds - first.seconds);
}

/** The same lines through each program's queue on disk, with syncs. */
export async function queues(sink: Sink, runs: number): Promise<string> {
  const peers = [rsyslogWith('spool/rsyslog.conf'), collectorWith('spool/collector.yaml')];
  const versions = describePeers(peers);
  const block = readFileSync(dataFile('bytes100').file, 'utf8').replaceAll('\t', '');
  const file = freshPath('lines.log');
  const blockLines = block.split('\n').length - 1;
  let lines = 0;
  for (; lines < FILE_LINES; lines += blockLines) appendFileSync(file, block, { flush: true });
  const shippers = [millrace, ...peers];
  const rates = await interleave(shippers, runs, (shipper) => linesPerSecond(sink, shipper, file, lines));
  const rows = shippers.map(({ title }, index) => [
    title,
    withSpread(summarize(rates[index])),
    index === 0 ? '' : withSpread(summarizeRatios(rates[0], rates[index])),
  ]);
  return `${table(['', 'Lines/s', "millrace's ratio"], rows)}\n\n${versions.trim()}`;
}
