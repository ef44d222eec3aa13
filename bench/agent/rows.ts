import { appendFileSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, table, withSpread } from '../lib/format';
import type { Sink } from '../lib/sink';
import { interleave, percentile, summarize, summarizeRatios } from '../lib/statistics';
import { Pods } from './pods';
import { type Delivered, forgetOffsets, maxOpenFiles, Running } from './running';
import { millrace, millraceOnce, millracePlain, rsyslog, type Shipper } from './shippers';

export interface Setting {
  sink: Sink;
  peers: Shipper[];
  runs: number;
  backlogBytes: number;
  lines: number;
  seconds: number;
}

export const PARTITIONS = 12;
const FILES = 10_000;
const OPEN_FILES = 1024;
const SETTLE_MS = 2000;

/** By this time a runtime has collected the garbage of the start. */
const IDLE_FROM_MS = 40_000;

/** Long enough to include a round of every shipper's slowest timer, which is millrace's rescan. */
const IDLE_MS = 65_000;

const BUSY_FILES = 100;
const LINES_PER_SECOND = 10_000;
const WRITE_MS = 5000;
const GRACE_MS = 3000;

export const median = (values: number[]) => figure(summarize(values).median);

async function startAfresh(
  shipper: Shipper,
  { sink }: Setting,
  { glob }: Pods,
  openFiles?: number,
): Promise<Running> {
  forgetOffsets();
  return new Running(shipper, sink, { glob, topic: await sink.createTopic(PARTITIONS) }, openFiles);
}

function oneLineFiles(): Pods {
  const pods = new Pods(FILES);
  for (const file of pods.files) pods.fill(file, 1);
  return pods;
}

/** rsyslog keeps every file and folder open, so beside many files it is not held to the limit. */
const neededBy = (shipper: Shipper) => (shipper === rsyslog ? 4 * FILES : OPEN_FILES);
const limitOf = (shipper: Shipper) => Math.min(neededBy(shipper), maxOpenFiles);

/** The first line of each of many files, and then the cost of following them while nothing happens. */
export async function files(setting: Setting): Promise<string> {
  const pods = oneLineFiles();
  const entrants = [millraceOnce, millrace, ...setting.peers].flatMap((shipper) =>
    [...new Set([OPEN_FILES, limitOf(shipper)])].map((limit) => ({
      shipper,
      limit,
      idlePercent: Number.NaN,
      peaks: [] as number[],
      shortfall: undefined as Delivered | undefined,
    })),
  );
  const samples = await interleave(entrants, setting.runs, async (entrant) => {
    // Each run that falls short ends in a long wait, so there is only one.
    if (entrant.shortfall) return entrant.shortfall;
    const running = await startAfresh(entrant.shipper, setting, pods, entrant.limit);
    const sample = await running.delivered(FILES);
    if (sample.records < FILES) entrant.shortfall = sample;
    if (entrant.shipper !== millraceOnce && sample.records >= FILES) {
      await sleep(SETTLE_MS);
      if (Number.isNaN(entrant.idlePercent)) {
        await sleep(IDLE_FROM_MS - SETTLE_MS);
        const before = running.cpuSeconds;
        await sleep(IDLE_MS);
        entrant.idlePercent = (100 * (running.cpuSeconds - before)) / (IDLE_MS / 1000);
      }
      entrant.peaks.push(running.peakMegabytes);
    }
    await running.stop();
    return sample;
  });
  const secondsOf = (index: number) => samples[index].map(({ seconds }) => seconds);
  const rows = entrants.map(({ shipper, limit, idlePercent, peaks }, index) => {
    const records = summarize(samples[index].map((sample) => sample.records)).median;
    const times =
      records < FILES
        ? ['', '']
        : [median(secondsOf(index)), withSpread(summarizeRatios(secondsOf(index), secondsOf(0)))];
    const idle = peaks.length === 0 ? ['', ''] : [withSpread(summarize(peaks)), figure(idlePercent)];
    return [shipper.title, `${limit}`, `${records}`, ...times, ...idle];
  });
  const header = [
    'Shipper',
    '`ulimit -n`',
    'Lines',
    'Seconds',
    'Ratio to the first',
    'Peak memory, MB',
    'Idle, % of a core',
  ];
  return table(header, rows);
}

/** The time from a line's write to its acknowledgement, while a large backlog goes to the same topic. */
export async function latency(setting: Setting): Promise<string> {
  const pods = oneLineFiles();
  const busy = pods.files.filter((_, index) => index % (FILES / BUSY_FILES) === 1);
  pods.addBacklog(pods.files[FILES / 2], setting.backlogBytes);
  const leftOut = setting.peers.filter((peer) => neededBy(peer) > maxOpenFiles);
  const shippers = [millrace, ...setting.peers.filter((peer) => !leftOut.includes(peer))];
  const samples = await interleave(shippers, setting.runs, async (shipper) => {
    for (const file of busy) {
      truncateSync(file);
      appendFileSync(file, pods.line());
    }
    const running = await startAfresh(shipper, setting, pods, limitOf(shipper));
    const { topic } = running.job;
    await setting.sink.timeLines(topic);
    // By then the shipper has begun on the backlog.
    await running.delivered(2 * FILES);
    await sleep(SETTLE_MS);
    const before = await setting.sink.received(topic);
    const written = await pods.writeSteadily(busy, LINES_PER_SECOND, WRITE_MS);
    const after = await setting.sink.received(topic);
    if (after.records >= pods.lines)
      throw new Error(`${shipper.title} finished the backlog. Raise --gigabytes.`);
    let delays = await setting.sink.delays(topic);
    for (let waitedMs = 0; delays.length < written && waitedMs < GRACE_MS; waitedMs += 250) {
      await sleep(250);
      delays = await setting.sink.delays(topic);
    }
    await running.stop();
    const all = new Float64Array(written).fill(Infinity);
    all.set(delays.slice(0, written));
    all.sort();
    const rate = (after.records - before.records) / (WRITE_MS / 1000);
    return [(100 * delays.length) / written, percentile(all, 0.5), percentile(all, 0.99), rate];
  });
  const rows = shippers.map(({ title }, index) => [
    title,
    ...[0, 1, 2, 3].map((column) => {
      const { median } = summarize(samples[index].map((sample) => sample[column]));
      return median === Infinity ? `over ${figure(GRACE_MS)}` : figure(median);
    }),
  ]);
  const notes = leftOut.map(
    ({ title }) =>
      `${title} is left out: it needs more descriptors for these files than the ${maxOpenFiles} that the machine allows.`,
  );
  const header = ['Shipper', 'Arrived, %', 'Median, ms', '99th percentile, ms', 'All lines/s meanwhile'];
  return [table(header, rows), ...notes].join('\n\n');
}

/** The processor time that it takes to turn CRI lines into JSON with Kubernetes names, start-up included. */
export async function cri(setting: Setting): Promise<string> {
  const pods = new Pods(BUSY_FILES);
  for (const file of pods.files) pods.fill(file, Math.ceil(setting.lines / BUSY_FILES));
  const shippers = [millrace, ...setting.peers];
  const samples = await interleave(shippers, setting.runs, async (shipper) => {
    const running = await startAfresh(shipper, setting, pods);
    const seconds = await running.deliveredAll(pods.lines);
    const { cpuSeconds, peakMegabytes } = running;
    const { bytes = 0 } = await setting.sink.received(running.job.topic);
    await running.stop();
    return [pods.lines / cpuSeconds, pods.lines / seconds, bytes / pods.lines, peakMegabytes];
  });
  const column = (index: number, at: number) => samples[index].map((sample) => sample[at]);
  const rows = shippers.map(({ title }, index) => [
    title,
    withSpread(summarize(column(index, 0))),
    index === 0 ? '' : withSpread(summarizeRatios(column(0, 0), column(index, 0))),
    ...[1, 2, 3].map((at) => median(column(index, at))),
  ]);
  return table(
    ['Shipper', 'Lines per CPU second', "millrace's ratio", 'Lines/s', 'Bytes a record', 'Peak memory, MB'],
    rows,
  );
}

/** What a restart reads before it ships the next line of a large file. The peers would need minutes to get there. */
export async function restart(setting: Setting): Promise<string> {
  const pods = new Pods(1);
  pods.addBacklog(pods.files[0], setting.backlogBytes);
  const first = await startAfresh(millracePlain, setting, pods);
  await first.deliveredAll(pods.lines);
  await first.stop('SIGTERM');
  const samples = await interleave([millracePlain], setting.runs, async (shipper) => {
    pods.fill(pods.files[0], 1);
    const running = new Running(shipper, setting.sink, first.job);
    const seconds = await running.deliveredAll(pods.lines);
    await sleep(SETTLE_MS / 4);
    const { readMegabytes } = running;
    await running.stop('SIGTERM');
    return [readMegabytes, seconds];
  });
  const cells = [0, 1].map((at) => median(samples[0].map((sample) => sample[at])));
  return table(
    ['Shipper', 'Shipped before, GB', 'Read, MB', 'Seconds to the next line'],
    [[millrace.title, figure(setting.backlogBytes / 1e9), ...cells]],
  );
}
