import { readFileSync } from 'node:fs';
import type { Job, Limit, Settings } from '../protocol';

/** Records sent between looks at the clock, and between turns of the event loop. */
export const CHUNK = 1000;

/** Kafka refuses a transaction while the last is ending, and a peer's usual pause would then be all that we timed. */
export const RETRY_MS = 2;

export interface Driver {
  version: string;
  /** What a worker thread needs to use the same producer, if the client can share one. */
  handle?: unknown;
  /** Sends in the client's fastest style until the quota ends. Resolves once all of it is acknowledged. */
  stream(quota: Quota): Promise<void>;
  /** Sends one record, and resolves when it is acknowledged. */
  send(): Promise<unknown>;
  /** Sends this many records in one call, and resolves when all are acknowledged. */
  sendBatch?(count: number): Promise<unknown>;
  /** Sends one record in a transaction of its own, and commits. */
  transact?(): Promise<unknown>;
  close(): Promise<unknown>;
}

export type Options = Job & Settings;
export type OpenDriver = (options: Options, records: Records, handle?: unknown) => Promise<Driver>;

export class Quota {
  taken = 0;
  readonly #endMs: number;
  readonly #records: number;

  constructor({ ms, records = Number.POSITIVE_INFINITY }: Limit) {
    this.#endMs = performance.now() + ms;
    this.#records = records;
  }

  /** A run sends something even if the machine stalls for all of its time, so that every round has a rate. */
  get ended(): boolean {
    return this.taken >= this.#records || (this.taken > 0 && performance.now() >= this.#endMs);
  }

  /** True: the caller must now send `count` records. */
  take(count: number): boolean {
    if (this.ended) return false;
    this.taken += count;
    return true;
  }
}

export interface Message {
  key?: string;
  value: string | Buffer;
  headers?: Record<string, string | Buffer>;
}

const CONSTANT_HEADERS = { source: 'checkout' };

/** The records of a job's data file, round and round. */
export class Records {
  readonly #keys: string[] = [];
  readonly #traceIds: string[] = [];
  readonly #values: (string | Buffer)[] = [];
  readonly #text: boolean;
  readonly #constantHeader: boolean;
  #index = 0;

  constructor({ data, text = false, header }: Pick<Job, 'data' | 'text' | 'header'>) {
    this.#text = text;
    this.#constantHeader = header === 'constant';
    const file = readFileSync(data);
    let start = 0;
    function field(terminator: string): Buffer {
      const bytes = file.subarray(start, file.indexOf(terminator, start));
      start += bytes.length + 1;
      return bytes;
    }
    while (start < file.length) {
      const [key, traceId, value] = [field('\t'), field('\t'), field('\n')];
      this.#values.push(text ? value.toString() : value);
      if (!text) continue;
      this.#keys.push(key.toString());
      this.#traceIds.push(traceId.toString());
    }
  }

  /** A new object each time, as an application would make. */
  next(): Message {
    const index = this.#index;
    this.#index = index + 1 === this.#values.length ? 0 : index + 1;
    const value = this.#values[index];
    if (!this.#text) return { value };
    const headers = this.#constantHeader ? CONSTANT_HEADERS : { 'trace-id': this.#traceIds[index] };
    return { key: this.#keys[index], value, headers };
  }
}

/** For the clients whose producer has the methods of KafkaJS. */
export function kafkaJsCalls(
  // biome-ignore lint/suspicious/noExplicitAny: The peers are installed without their types.
  producer: any,
  options: Options,
  records: Records,
): Omit<Driver, 'version'> {
  const { topic } = options;
  const next = (): Message => records.next();
  const send = (messages: Message[]): Promise<unknown> => producer.send({ topic, messages });
  return {
    stream: (quota) => streamArrays(options, quota, next, send),
    send: () => send([next()]),
    sendBatch: (count) => send(arrayOf(count, next)),
    async transact() {
      const transaction = await producer.transaction();
      await transaction.send({ topic, messages: [next()] });
      await transaction.commit();
    },
    close: () => producer.disconnect(),
  };
}

/** A new id if the job has transactions. */
export function transactionalIdOf({ transactionMs, awaited }: Options): string | undefined {
  return transactionMs || awaited === 'transaction' ? `bench-${process.pid}-${Date.now()}` : undefined;
}

export function arrayOf<T>(length: number, next: () => T): T[] {
  const array: T[] = [];
  for (let i = 0; i < length; i++) array.push(next());
  return array;
}

export async function inParallel(lanes: number, lane: () => Promise<void>): Promise<void> {
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** For clients that take arrays: keeps `lanes` calls of `arrayLength` records outstanding. */
export function streamArrays<T>(
  { lanes, arrayLength }: Settings,
  quota: Quota,
  next: () => T,
  send: (messages: T[]) => Promise<unknown>,
): Promise<void> {
  const length = Number(arrayLength);
  return inParallel(Number(lanes), async () => {
    while (quota.take(length)) await send(arrayOf(length, next));
  });
}
