import { percentile } from '../lib/statistics';
import { Pods } from './pods';
import { type Figures, PARTITIONS, type Setting } from './row';
import { forgetOffsets, Running } from './running';
import { verify } from './verify';

/** The most that a kubelet runs by default. */
const PODS = 110;
const LINES_PER_SECOND = [500, 50];

/** Lines are written for this many periods before the first that counts. */
const WARM_UP_PERIODS = 3;

/** What an ordinary node costs. The shippers follow the same files at the same time, each into its own topic. */
export async function quiet({ sink, shippers, runs, seconds }: Setting): Promise<Figures> {
  await verify(shippers, 'cri');
  const figures: Figures = {};
  const [slowest, peaks] = [0, 1].map(() => shippers.map(() => [0]));
  for (const rate of LINES_PER_SECOND) {
    const pods = new Pods(PODS, ['app']);
    for (const file of pods.files) pods.fill(file, 1);
    forgetOffsets();
    const all: Running[] = [];
    for (const shipper of shippers) {
      const topic = await sink.createTopic(PARTITIONS);
      all.push(new Running(shipper, sink, { glob: pods.glob, topic }));
    }
    const write = async (periods: number) => {
      pods.lines += await pods.writeSteadily(pods.files, rate, 1000 * periods * seconds);
    };
    const caughtUp = () => Promise.all(all.map((running) => running.deliveredAll(pods.lines)));
    await caughtUp();
    await write(WARM_UP_PERIODS);
    await caughtUp();
    for (const { job } of all) await sink.timeLines(job.topic);
    const millicores = all.map((): number[] => []);
    for (let run = 0; run < runs; run++) {
      const before = all.map(({ cpuSeconds }) => cpuSeconds);
      await write(1);
      for (const [index, { cpuSeconds }] of all.entries())
        millicores[index].push((1000 * (cpuSeconds - before[index])) / seconds);
    }
    await caughtUp();
    for (const [index, running] of all.entries()) {
      const delays = Float64Array.from(await sink.delays(running.job.topic)).sort();
      slowest[index][0] = Math.max(slowest[index][0], percentile(delays, 0.99));
      peaks[index][0] = Math.max(peaks[index][0], running.peakMegabytes);
      await running.stop();
    }
    figures[`${rate} lines/s, millicores`] = millicores;
  }
  return { ...figures, 'There, p99 ms': slowest, 'There, peak MB': peaks };
}
