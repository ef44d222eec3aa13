import { appendFileSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { interleave, percentile } from '../lib/statistics';
import { Pods } from './pods';
import { type Figures, PARTITIONS, type Setting } from './row';
import { forgetOffsets, Running } from './running';
import { rsyslog, type Shipper, syslogNg } from './shippers';
import { verify } from './verify';

const FILES = 10_000;
const OPEN_FILES = 1024;
const SETTLE_MS = 2000;

const BUSY_FILES = 100;
const LINES_PER_SECOND = 10_000;
const WRITE_MS = 5000;
const GRACE_MS = 3000;

/** These two keep every file open, so the usual limit on descriptors stops them. */
const takesPart = (shipper: Shipper) => shipper !== rsyslog && shipper !== syslogNg;

async function oneLineFiles({ shippers }: Setting): Promise<Pods> {
  await verify(shippers.filter(takesPart), 'cri');
  const pods = new Pods(FILES);
  for (const file of pods.files) pods.fill(file, 1);
  return pods;
}

/** Starts each shipper afresh for each run, and stops it after `measure`. */
async function measureEach(
  { sink, shippers, runs }: Setting,
  { glob }: Pods,
  measure: (start: () => Running, topic: string) => Promise<number>,
): Promise<number[][]> {
  const entrants = shippers.filter(takesPart);
  const samples = await interleave(entrants, runs, async (shipper) => {
    forgetOffsets();
    const topic = await sink.createTopic(PARTITIONS);
    let running: Running | undefined;
    const start = () => {
      running = new Running(shipper, sink, { glob, topic }, OPEN_FILES);
      return running;
    };
    return measure(start, topic).finally(() => running?.stop());
  });
  return shippers.map((shipper) => samples[entrants.indexOf(shipper)] ?? []);
}

/** From the start of the process to the acknowledgement of each file's one line. */
export async function files(setting: Setting): Promise<Figures> {
  const pods = await oneLineFiles(setting);
  return { '10,000 files, s': await measureEach(setting, pods, (start) => start().deliveredAll(FILES)) };
}

/** From a line's write to its acknowledgement, while one of the many files is a large backlog for the same topic. */
export async function latency(setting: Setting): Promise<Figures> {
  const { sink } = setting;
  const pods = await oneLineFiles(setting);
  const busy = pods.files.filter((_, index) => index % (FILES / BUSY_FILES) === 1);
  pods.fill(pods.files[FILES / 2], 100_000, setting.backlogBytes);
  const samples = await measureEach(setting, pods, async (start, topic) => {
    for (const file of busy) {
      truncateSync(file);
      appendFileSync(file, pods.line());
    }
    await sink.timeLines(topic);
    // By then the shipper has begun on the backlog.
    await start().delivered(2 * FILES);
    await sleep(SETTLE_MS);
    const written = await pods.writeSteadily(busy, LINES_PER_SECOND, WRITE_MS);
    if ((await sink.received(topic)).records >= pods.lines)
      throw new Error('The backlog was too small. Raise --gigabytes.');
    let delays = await sink.delays(topic);
    for (let waitedMs = 0; delays.length < written && waitedMs < GRACE_MS; waitedMs += 250) {
      await sleep(250);
      delays = await sink.delays(topic);
    }
    const all = new Float64Array(written).fill(Infinity);
    all.set(delays.slice(0, written));
    return percentile(all.sort(), 0.99);
  });
  return { 'Beside backlog, p99 ms': samples };
}
