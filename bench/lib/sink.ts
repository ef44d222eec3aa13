import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LineProcess } from './line-process';
import { scratchDirectory } from './paths';
import { goProgram } from './peers';

export interface Received {
  records: number;
  /** Of record batches as they came, after any compression. */
  bytes?: number;
  batches?: number;
  /** Produce requests that named the topic. */
  requests?: number;
  /** How many connections have carried records. */
  connections?: number;
  /** Batches that were not numbered as an idempotent producer must. */
  outOfSequence?: number;
  /** Of any kind, for all topics. */
  openConnections?: number;
  /** The receiver's own processor time so far, for all topics. */
  cpuSeconds?: number;
}

export interface Receiver {
  address: string;
  /** The PEM file that a client must trust, if the receiver speaks TLS. */
  caFile?: string;
  /** Returns the name of a new, empty topic. */
  createTopic(partitions: number): Promise<string>;
  received(topic: string): Promise<Received>;
  stop(): Promise<void>;
}

export interface Sink extends Receiver {
  /** From now on, the sink looks in the topic's records for `@written=` and a time in milliseconds. */
  timeLines(topic: string): Promise<void>;
  /** For each such record, the milliseconds from that time to its acknowledgement. */
  delays(topic: string): Promise<number[]>;
  /** The process stands still until it is resumed, and answers nothing. */
  pause(): void;
  resume(): void;
}

/** Starts a process that acknowledges and counts records, and keeps none. Any topic exists, with 12 partitions. */
export async function startSink({ tls = false, roundTripMs = 0 } = {}): Promise<Sink> {
  const sink = new LineProcess('the sink', [
    goProgram('sink'),
    `-tls=${tls}`,
    `-round-trip-ms=${roundTripMs}`,
  ]);
  const { address, certificate } = await sink.ask<{ address: string; certificate: string }>('describe');
  const caFile = tls ? join(scratchDirectory, `${randomUUID()}.pem`) : undefined;
  if (caFile) {
    mkdirSync(scratchDirectory, { recursive: true });
    writeFileSync(caFile, certificate);
  }
  let topics = 0;
  return {
    address,
    caFile,
    async createTopic(partitions) {
      const topic = `bench-${topics++}`;
      await sink.ask(`create ${topic} ${partitions}`);
      return topic;
    },
    received: (topic) => sink.ask(`count ${topic}`),
    timeLines: (topic) => sink.ask(`time ${topic}`),
    delays: (topic) => sink.ask(`delays ${topic}`),
    pause: () => sink.signal('SIGSTOP'),
    resume: () => sink.signal('SIGCONT'),
    async stop() {
      await sink.stop();
      if (caFile) rmSync(caFile);
    },
  };
}
