import { refusal, type Settings } from '@millrace/contract';
import { LAYOUT_VERSION } from '@millrace/shared-memory';
import type { Session } from '../thread/session';
import type { Producer, ProducerHandle, ThreadOptions } from '../types';

export interface HandleData {
  layoutVersion: number;
  buffer: SharedArrayBuffer;
  settings: Settings;
  senderThreadId: number;
  /** A transaction's number, or a `NoTransaction`. */
  transaction: number;
}

export function handleOf({ arena, settings, senderThreadId }: Session, transaction: number): ProducerHandle {
  const data: HandleData = {
    layoutVersion: LAYOUT_VERSION,
    buffer: arena.buffer,
    settings: structuredClone(settings),
    senderThreadId,
    transaction,
  };
  return { millrace: data };
}

export function readHandle(handle: ProducerHandle): HandleData {
  const data = handle?.millrace as HandleData | undefined;
  if (Object.prototype.toString.call(data?.buffer) !== '[object SharedArrayBuffer]') {
    throw refusal(
      'INVALID_OPTION',
      'attach takes producer.handle, passed through workerData or postMessage. A handle does not survive JSON, or reach another process.',
    );
  }
  if (data?.layoutVersion !== LAYOUT_VERSION) {
    throw refusal(
      'INVALID_OPTION',
      'This handle comes from another version of millrace, which lays memory out differently. Load one version in all threads.',
    );
  }
  return data;
}

/** Makes a new reference on this thread's session. */
export type Opener = (transaction: number, options: ThreadOptions) => Producer;

const OPENERS = Symbol.for('millrace.openers');

/** By sender thread. It is global, so that the ESM and CommonJS builds share one session on a thread. */
export function openers(): Map<number, Promise<Opener>> {
  const shared = globalThis as { [OPENERS]?: Map<number, Promise<Opener>> };
  shared[OPENERS] ??= new Map();
  return shared[OPENERS];
}
