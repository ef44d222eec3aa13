import type { ProducerOptions } from 'millrace';
import { LineProcess } from '../lib/line-process';
import { programFile } from '../lib/paths';
import type { Receiver } from '../lib/sink';
import { dataFile } from '../producers/data';
import type { Command, Reply, Setup } from './producer.program';

const SLOWEST_COMMAND_MS = 300_000;

interface Plan {
  sink: Receiver;
  checkout: string;
  options: Partial<ProducerOptions>;
  /** The default is values of 100 bytes. Orders are keyed. */
  data?: 'bytes100' | 'bytes1024' | 'manyOrders';
  partitions?: number;
}

/** A producer in a process of its own, with a new topic. */
export class ProducerProcess {
  readonly #child: LineProcess;
  private readonly sink: Receiver;

  private constructor(
    { sink, checkout, options, data = 'bytes100' }: Plan,
    readonly topic: string,
  ) {
    this.sink = sink;
    const setup: Setup = {
      checkout,
      options: { brokers: sink.address, ...options },
      topic,
      data: dataFile(data).file,
      text: data === 'manyOrders',
    };
    const program = programFile(import.meta.url, 'producer');
    this.#child = new LineProcess('The producer', [process.execPath, program, JSON.stringify(setup)]);
  }

  static async use<T>(plan: Plan, work: (producer: ProducerProcess) => Promise<T>): Promise<T> {
    const producer = new ProducerProcess(plan, await plan.sink.createTopic(plan.partitions ?? 12));
    return work(producer).finally(() => producer.#child.stop());
  }

  ask(command: Command): Promise<Reply> {
    return this.#child.ask(JSON.stringify(command), SLOWEST_COMMAND_MS);
  }

  /** Sends records and flushes. It throws unless the sink got exactly those. */
  async deliver(records: number): Promise<{ seconds: number; bytes: number }> {
    const before = await this.sink.received(this.topic);
    const { seconds } = await this.ask({ kind: 'append', records, until: 'flush' });
    const after = await this.sink.received(this.topic);
    if (after.records - before.records !== records)
      throw new Error(`${records} records were acknowledged, but ${after.records - before.records} arrived.`);
    return { seconds, bytes: (after.bytes ?? 0) - (before.bytes ?? 0) };
  }

  get peakMegabytes(): number {
    return this.#child.peakBytes() / 1e6;
  }
}
