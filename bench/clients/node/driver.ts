import { readFileSync } from 'node:fs';
import type { Job, Limit, Settings } from '../protocol';

/** Records sent between looks at the clock, and between turns of the event loop. */
export const CHUNK = 1000;

export interface Driver {
  version: string;
  /** What a worker thread needs to use the same producer, if the client can share one. */
  handle?: unknown;
  /** Sends in the client's fastest style until the quota ends. Resolves once all of it is acknowledged. */
  stream(quota: Quota): Promise<void>;
  /** Sends one record, and resolves when it is acknowledged. */
  send(): Promise<unknown>;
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

  get ended(): boolean {
    return this.taken >= this.#records || performance.now() >= this.#endMs;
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
  headers?: Record<string, string>;
}

export class Records {
  readonly #keys: string[] = [];
  readonly #values: (string | Buffer)[] = [];
  readonly #headers: Message['headers'];
  #index = 0;

  constructor({ data, text }: Pick<Job, 'data' | 'text'>) {
    const file = readFileSync(data);
    this.#headers = text ? { source: 'checkout' } : undefined;
    for (let start = 0; start < file.length; ) {
      const tab = file.indexOf('\t', start);
      const end = file.indexOf('\n', tab);
      if (text) this.#keys.push(file.toString('utf8', start, tab));
      this.#values.push(text ? file.toString('utf8', tab + 1, end) : file.subarray(tab + 1, end));
      start = end + 1;
    }
  }

  /** A new object each time, as an application would make. */
  next(): Message {
    const index = this.#index;
    this.#index = index + 1 === this.#values.length ? 0 : index + 1;
    const value = this.#values[index];
    return this.#headers ? { key: this.#keys[index], value, headers: this.#headers } : { value };
  }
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
    while (quota.take(length)) {
      const messages: T[] = [];
      for (let i = 0; i < length; i++) messages.push(next());
      await send(messages);
    }
  });
}
