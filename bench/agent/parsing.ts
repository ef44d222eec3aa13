import { writeFileSync } from 'node:fs';
import { interleave } from '../lib/statistics';
import { Random } from '../producers/data';
import { withApiServer } from './api-server';
import { accessLine, jsonLine } from './lines';
import { Pods } from './pods';
import { type Figures, PARTITIONS, type Setting } from './row';
import { forgetOffsets, Running } from './running';
import type { Job } from './shippers';
import { verify } from './verify';

const FILES = 100;

/** The JSON lines are drawn from this many, and the access log repeats this many. */
const DISTINCT_LINES = 50_000;

/** Lines read for each second of processor time, start-up included. */
async function linesPerCpuSecond(
  { sink, shippers, runs }: Setting,
  kind: Job['kind'],
  pods: Pods,
  records: number,
) {
  return withApiServer(pods.files, (kubeconfig) =>
    interleave(shippers, runs, async (shipper) => {
      forgetOffsets();
      const topic = await sink.createTopic(PARTITIONS);
      const running = new Running(shipper, sink, { glob: pods.glob, kind, kubeconfig, topic });
      await running.deliveredAll(records);
      const { cpuSeconds } = running;
      await running.stop();
      return pods.lines / cpuSeconds;
    }),
  );
}

/** Text lines of containers become JSON with their source. */
export async function cri(setting: Setting): Promise<Figures> {
  await verify(setting.shippers, 'cri');
  const pods = new Pods(FILES);
  for (const file of pods.files) pods.fill(file, Math.ceil(setting.lines / FILES));
  return { 'CRI text, lines/CPU-s': await linesPerCpuSecond(setting, 'cri', pods, pods.lines) };
}

/** JSON lines of containers are parsed, get their pod's labels, and pass a drop and a redaction. */
export async function json(setting: Setting): Promise<Figures> {
  await verify(setting.shippers, 'json');
  const pods = new Pods(FILES);
  const random = new Random();
  pods.contents = Array.from({ length: DISTINCT_LINES }, () => jsonLine(random));
  const written = pods.files.map((file) => pods.fill(file, Math.ceil(setting.lines / FILES)));
  const dropped = written.reduce((sum, text) => sum + text.split('"level":"debug"').length - 1, 0);
  return { 'CRI JSON, lines/CPU-s': await linesPerCpuSecond(setting, 'json', pods, pods.lines - dropped) };
}

export async function access(setting: Setting): Promise<Figures> {
  await verify(setting.shippers, 'access');
  const pods = new Pods(1);
  const random = new Random();
  const block = Array.from({ length: DISTINCT_LINES }, (_, index) => `${accessLine(random, index)}\n`).join(
    '',
  );
  for (; pods.lines < setting.lines; pods.lines += DISTINCT_LINES)
    writeFileSync(pods.files[0], block, { flag: 'a', flush: true });
  return { 'Access log, lines/CPU-s': await linesPerCpuSecond(setting, 'access', pods, pods.lines) };
}
