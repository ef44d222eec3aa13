import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseCheckpoint } from '../../packages/shipper/src/checkpoint/format';
import { scratchDirectory } from '../lib/paths';
import type { Receiver } from '../lib/sink';
import { sum } from '../lib/statistics';
import type { Log } from './log';

const PARTITIONS = 12;
const TIMEOUT_MS = 600_000;
const MEMORY_POLL_MS = 25;
const CLOCK_TICKS_PER_SECOND = 100;

export interface Entrant {
  title: string;
  /** The program and its flags, without brokers, topic and files. */
  command: string[];
  logs: Log[];
  /** If set, each run has a new checkpoint. */
  guarantee?: 'at least once' | 'exactly once';
}

export interface Sample {
  megabytesPerSecond: number;
  cpuSeconds: number;
  peakMegabytes: number;
}

/** User and system time of the children that have ended. */
function childCpuSeconds(): number {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ');
  return (Number(fields[13]) + Number(fields[14])) / CLOCK_TICKS_PER_SECOND;
}

/** 0 once the process is ending. */
function peakBytes(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024;
}

/** Brings a file into the page cache, so that no run waits for the disk. */
function readThrough({ path }: Log): void {
  const fd = openSync(path, 'r');
  const block = Buffer.allocUnsafe(2 ** 18);
  while (readSync(fd, block) > 0);
  closeSync(fd);
}

/** Times a whole command, from its start to its exit, and checks that every line arrived once. */
export async function measure(
  { title, command, logs, guarantee }: Entrant,
  receiver: Receiver,
): Promise<Sample> {
  const topic = await receiver.createTopic(PARTITIONS);
  const [program, ...flags] = command;
  const folder = mkdtempSync(join(scratchDirectory, 'checkpoint-'));
  const checkpoint = join(folder, 'checkpoint');
  if (guarantee) flags.push('--checkpoint', checkpoint);
  if (guarantee === 'exactly once') flags.push('--exactly-once', topic);
  const args = [...flags, '-b', receiver.address, '-t', topic, ...logs.map(({ path }) => path)];
  new Set(logs).forEach(readThrough);
  const cpuBefore = childCpuSeconds();
  const startedMs = performance.now();
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  let peak = 0;
  const poll = setInterval(() => {
    peak = Math.max(peak, peakBytes(child.pid));
    if (performance.now() - startedMs > TIMEOUT_MS) kill();
  }, MEMORY_POLL_MS);
  const [code, signal] = await once(child, 'exit');
  const seconds = (performance.now() - startedMs) / 1000;
  clearInterval(poll);
  process.off('exit', kill);
  if (code !== 0) throw new Error(`${title} ended with ${signal ?? `exit code ${code}`}.`);

  const total = (field: 'bytes' | 'lines'): number => sum(logs.map((log) => log[field]));
  // Every transaction but the first, which has no records, ends with one offset in each partition that it wrote to.
  const marker = guarantee && parseCheckpoint(readFileSync(checkpoint, 'utf8')).exactlyOnce?.committed;
  const mostEndings = marker ? (JSON.parse(marker).number - 1) * PARTITIONS : 0;
  rmSync(folder, { recursive: true });
  const { records: offsets, outOfSequence } = await receiver.received(topic);
  const records = total('lines');
  if (offsets < records || offsets > records + mostEndings)
    throw new Error(`${title} sent ${offsets} of ${records} lines.`);
  if (outOfSequence) throw new Error(`${title} sent ${outOfSequence} batches out of sequence.`);
  return {
    megabytesPerSecond: total('bytes') / 1e6 / seconds,
    cpuSeconds: childCpuSeconds() - cpuBefore,
    peakMegabytes: peak / 1e6,
  };
}
