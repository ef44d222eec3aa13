import type { ProducerOptions } from 'millrace';
import { LineProcess } from '../lib/line-process';
import { programFile } from '../lib/paths';
import type { Receiver } from '../lib/sink';
import { dataFile } from '../producers/data';
import type { Command, Reply, Setup } from './producer.program';

const SLOWEST_COMMAND_MS = 300_000;

/** A producer of 100-byte records in a process of its own. */
export class ProducerProcess {
  readonly #child: LineProcess;

  constructor(
    private readonly sink: Receiver,
    private readonly topic: string,
    options: Partial<ProducerOptions>,
  ) {
    const setup: Setup = {
      options: { brokers: sink.address, ...options },
      topic,
      data: dataFile('bytes100').file,
    };
    const program = programFile(import.meta.url, 'producer');
    this.#child = new LineProcess('The producer', [process.execPath, program, JSON.stringify(setup)]);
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

  stop(): Promise<void> {
    return this.#child.stop();
  }
}
