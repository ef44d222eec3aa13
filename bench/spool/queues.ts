import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { forgetOffsets, Running } from '../agent/running';
import { collectorWith, rsyslogWith, type Shipper } from '../agent/shippers';
import { programFile } from '../lib/paths';
import type { Sink } from '../lib/sink';
import { dataFile } from '../producers/data';
import { freshPath } from './disk';
import type { Line } from './rows';

const PARTITIONS = 12;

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
export async function queues(sink: Sink): Promise<Line[]> {
  const peers = [rsyslogWith('spool/rsyslog.conf'), collectorWith('spool/collector.yaml')];
  const block = readFileSync(dataFile('bytes100').file, 'utf8').replaceAll('\t', '');
  const file = freshPath('lines.log');
  const blockLines = block.split('\n').length - 1;
  let lines = 0;
  for (; lines < FILE_LINES; lines += blockLines) appendFileSync(file, block, { flush: true });
  const value = await linesPerSecond(sink, millrace, file, lines);
  const compared: Line[] = [];
  for (const peer of peers) {
    const beside = { title: peer.title, value: await linesPerSecond(sink, peer, file, lines) };
    compared.push({ title: 'Lines/s through a synced queue', value, beside });
  }
  return compared;
}
