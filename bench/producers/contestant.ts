import { type ClientName, clients } from '../clients/clients';
import { formatCommand, type Job, type Limit, type Run, type Settings } from '../clients/protocol';
import { LineProcess } from '../lib/line-process';
import type { Received, Receiver } from '../lib/sink';
import { percentile } from '../lib/statistics';
import { dataFile } from './data';
import { firstSend } from './first-send';
import { postUntil } from './http-load';
import { receiverFor } from './receivers';
import type { Entrant } from './rows';

/** What one run showed. A figure that does not apply is absent. */
export interface Sample {
  recordsPerSecond?: number;
  recordsPerCpuSecond?: number;
  /** Percent of one core. */
  cpuPercent?: number;
  senderCpuPercent?: number;
  receiverCpuPercent?: number;
  peakMegabytes?: number;
  latencyP50Ms?: number;
  latencyP99Ms?: number;
  loopDelayMs?: number;
  /** Bytes of keys and values for each byte of batches sent. */
  compressionRatio?: number;
  requestsPerSecond?: number;
  /** Of batches as they were sent, after any compression. */
  bytesPerRecord?: number;
  batchKilobytes?: number;
  connections?: number;
}

/** A JVM needs this long to finish compiling while it shares two cores. Go and C only connect and fill their heaps. */
const WARM_UP_MS: Partial<Record<ClientName, number>> = { java: 7000, 'franz-go': 500, librdkafka: 500 };
const NODE_WARM_UP_MS = 1200;

const COUNTS_OF_A_TOPIC = ['records', 'bytes', 'batches', 'requests', 'outOfSequence'] as const;

/** Throws unless the receiver got exactly what the client says was acknowledged. */
export function toSample(run: Run, before: Received, after: Received, meanBytes?: number): Sample {
  const gained = (name: keyof Received): number => (after[name] ?? 0) - (before[name] ?? 0);
  if (gained('records') !== run.acknowledged) {
    throw new Error(`${run.acknowledged} records were acknowledged, but ${gained('records')} arrived.`);
  }
  if (gained('outOfSequence') > 0)
    throw new Error(`${gained('outOfSequence')} batches were out of sequence.`);
  const cpuPercent = (100 * run.cpuSeconds) / run.seconds;
  if (run.acknowledged === 0) return { cpuPercent };
  const latencies = Float64Array.from(run.latenciesMs ?? []).sort();
  return {
    recordsPerSecond: run.acknowledged / run.seconds,
    recordsPerCpuSecond: run.acknowledged / run.cpuSeconds,
    cpuPercent,
    senderCpuPercent: run.senderCpuSeconds && (100 * run.senderCpuSeconds) / run.seconds,
    loopDelayMs: run.loopDelayMs,
    ...(latencies.length > 0 && {
      latencyP50Ms: percentile(latencies, 0.5),
      latencyP99Ms: percentile(latencies, 0.99),
    }),
    ...(after.bytes !== undefined && {
      receiverCpuPercent: (100 * gained('cpuSeconds')) / run.seconds,
      requestsPerSecond: gained('requests') / run.seconds,
      bytesPerRecord: gained('bytes') / run.acknowledged,
      batchKilobytes: gained('bytes') / gained('batches') / 1e3,
      connections: after.openConnections,
      compressionRatio: meanBytes && (meanBytes * run.acknowledged) / gained('bytes'),
    }),
  };
}

/** An entrant's running process, with the receiver that it sends to. */
export class Contestant {
  version = '';
  #topics: string[] = [];
  #job!: Job;
  #httpPort?: number;

  private constructor(
    readonly entrant: Entrant,
    private readonly child: LineProcess,
    private readonly receiver: Receiver,
  ) {}

  static async start(entrant: Entrant, nodeFlags: string[] = []): Promise<Contestant> {
    const command = clients[entrant.client].command(nodeFlags);
    const receiver = await receiverFor(entrant.workload);
    return new Contestant(entrant, new LineProcess(entrant.title, command), receiver);
  }

  /** Makes a new producer, for new topics. The process keeps its compiled code. */
  async open(settings: Settings): Promise<void> {
    const { data, job, partitions = 12, topics = 1 } = this.entrant.workload;
    const { address: brokers, caFile } = this.receiver;
    this.#topics = [];
    while (this.#topics.length < topics) this.#topics.push(await this.receiver.createTopic(partitions));
    this.#job = {
      brokers,
      caFile,
      topic: this.#topics.join(','),
      data: dataFile(data).file,
      ...job,
    };
    const command = formatCommand('open', { ...this.#job, ...settings });
    const opened = await this.child.ask<{ version: string; port?: number }>(command);
    this.version = opened.version;
    this.#httpPort = opened.port;
  }

  async warmUp(): Promise<void> {
    const { client, workload } = this.entrant;
    const ms = WARM_UP_MS[client] ?? NODE_WARM_UP_MS;
    // An idle producer sends one record, and its warm-up is then the time to settle.
    if (workload.job?.rate === 0) await this.run({ ms, records: 1 });
    await this.run({ ms: workload.receiver === 'cluster' ? ms + NODE_WARM_UP_MS : ms });
  }

  async #received(): Promise<Received> {
    const total = await this.receiver.received(this.#topics[0]);
    for (const topic of this.#topics.slice(1)) {
      const received = await this.receiver.received(topic);
      for (const name of COUNTS_OF_A_TOPIC) total[name] = (total[name] ?? 0) + (received[name] ?? 0);
    }
    const { receiver, job } = this.entrant.workload;
    // In Kafka each transaction's marker takes an offset too, and the last may not be written yet.
    if (receiver === 'kafka' && job?.awaited === 'transaction') total.records = Math.ceil(total.records / 2);
    return total;
  }

  async #send(limit: Limit): Promise<Run> {
    if (this.entrant.workload.coldStart) return firstSend(this.entrant.client, this.#job);
    const reply = this.child.ask<Run>(formatCommand('run', limit), limit.ms);
    return (await Promise.all([reply, this.#httpPort && postUntil(this.#httpPort, limit.ms)]))[0];
  }

  async run(limit: Limit): Promise<Sample> {
    const { data, job } = this.entrant.workload;
    const before = await this.#received();
    const run = await this.#send(limit);
    const after = await this.#received();
    const sample = toSample(run, before, after, job?.compression && dataFile(data).meanBytes);
    return { ...sample, peakMegabytes: this.child.peakBytes() / 1e6 };
  }

  async stop(): Promise<void> {
    await this.child.stop();
    await this.receiver.stop();
  }
}
