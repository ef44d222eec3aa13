// Runs one job, given as a line of JSON, and answers with a line of JSON.
import { createInterface } from 'node:readline';
import { Quota } from '../clients/node/driver';
import { clients, type Job } from './clients';
import { ordersOf } from './orders';

export interface Result {
  /** With those of the warm-up. */
  allRecords: number;
  recordsPerSecond: number;
  cpuMicrosecondsPerRecord: number;
}

async function run(job: Job): Promise<Result> {
  const stream = await clients[job.client](job, ordersOf(job.size));
  const warmUp = new Quota({ ms: job.warmUpMs });
  await stream(warmUp);

  const [startMs, startCpu] = [performance.now(), process.cpuUsage()];
  const quota = new Quota({ ms: job.ms });
  await stream(quota);
  const { user, system } = process.cpuUsage(startCpu);
  return {
    allRecords: warmUp.taken + quota.taken,
    recordsPerSecond: (quota.taken * 1000) / (performance.now() - startMs),
    cpuMicrosecondsPerRecord: (user + system) / quota.taken,
  };
}

for await (const line of createInterface(process.stdin))
  console.log(JSON.stringify(await run(JSON.parse(line))));
process.exit();
