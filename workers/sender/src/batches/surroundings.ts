import type { BufferPool } from '@millrace/codecs';
import type { Failure, LogEntry, SenderMessage, ThreadMessage } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import type { Disk } from '@millrace/spool';
import type { Host } from '../core/host';
import type { SenderCore } from '../core/sender-core';

/** The sender's end of a thread's `MessagePort`. */
export interface Port {
  postMessage(message: SenderMessage, transfer?: ArrayBuffer[]): void;
  on(event: 'message', listener: (message: ThreadMessage) => void): void;
  on(event: 'close', listener: () => void): void;
  close(): void;
}

export interface CompressionJob {
  /** The codec's number in a batch's attributes. */
  codec: number;
  /** Returns null if the job is no longer wanted. */
  input(): Uint8Array[] | null;
  /** The parts are valid during the call. */
  onDone(compressed: Uint8Array[]): void;
  onError(failure: Failure): void;
}

/** It calls back later, and then asks for a step. */
export interface Compressor {
  compress(job: CompressionJob): void;
  decompress(
    codec: number,
    bytes: Uint8Array,
    onDone: (plain: Buffer) => void,
    onError: (failure: Failure) => void,
  ): void;
}

export interface StatusSink {
  readonly hasLog: boolean;
  note(failure: Failure, level: 'warn' | 'error'): void;
  log(level: LogEntry['level'], message: string): void;
  publish(core: SenderCore, fatal: Failure | null): void;
}

/** All that the sender needs of the world. `io/driver.ts` provides the real thing, and the simulation a model. */
export interface Surroundings {
  readonly crc: Crc32c;
  readonly compressor: Compressor;
  readonly status: StatusSink;
  /** The spool's directory, if there is a spool. */
  readonly disk: Disk | null;
  /** Recycled memory for what is read from it. */
  readonly buffers: Pick<BufferPool, 'take' | 'copy' | 'giveBack'>;
  readonly connect: Host['connect'];
  /** A clock that never goes back. */
  nowMs(): number;
  /** Milliseconds since 1970, for the times that other threads read. */
  dateMs(): number;
  random(): number;
  /** Asks for a step soon, but not from within this call. */
  wake(): void;
  /** The same for a broker's answer, which a caller may be waiting for. */
  wakeNow(): void;
  /** Runs the action after the events that are already pending, such as the closing of a dead thread's port. */
  afterPendingEvents(action: () => void): void;
  onSecret(message: Extract<ThreadMessage, { kind: 'secret' }>): void;
  exit(): void;
}
