import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../lib/paths';

/** Xorshift with a fixed seed, so that every run sends the same records. */
export class Random {
  #state = 0x2545f491;

  below(bound: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) % bound;
  }

  pick(choices: ArrayLike<string>): string {
    return choices[this.below(choices.length)];
  }

  hex(length: number): string {
    return Array.from({ length }, () => this.pick('0123456789abcdef')).join('');
  }
}

function order(random: Random): [string, string] {
  const event = {
    order: random.hex(24),
    customer: random.below(1e7),
    status: random.pick(['created', 'paid', 'packed', 'shipped', 'returned']),
    cents: random.below(1e5),
    currency: random.pick(['EUR', 'USD', 'JPY']),
    note: '',
  };
  event.note = random.hex(200 - JSON.stringify(event).length);
  return [random.hex(16), JSON.stringify(event)];
}

function logLine(random: Random, index: number): [string, string] {
  const fields = [
    new Date(1.7e12 + index * 7 + random.below(7)).toISOString(),
    random.pick(['INFO', 'INFO', 'INFO', 'DEBUG', 'WARN', 'ERROR']),
    `${random.pick(['checkout', 'search', 'gateway', 'accounts'])}-${random.below(12)}`,
    random.pick(['GET', 'GET', 'POST', 'PUT', 'DELETE']),
    `/api/${random.pick(['orders', 'users', 'carts', 'products', 'sessions'])}/${random.below(1e6)}`,
    `status=${random.pick(['200', '200', '200', '201', '404', '503'])}`,
    `ms=${random.below(900)}`,
    `ip=10.${random.below(4)}.${random.below(256)}.${random.below(256)}`,
    `trace=${random.hex(16)}`,
    random.pick(['request done', 'served from cache', 'upstream was slow', 'retried once', 'ok']),
  ];
  return ['', fields.join(' ')];
}

interface DataSet {
  count: number;
  make(random: Random, index: number): [key: string, value: string];
}

/** Each is far longer than lz4's window of 64 KiB, so going round again does not help compression. */
const dataSets = {
  bytes100: { count: 16_384, make: (random) => ['', random.hex(100)] },
  bytes1024: { count: 2048, make: (random) => ['', random.hex(1024)] },
  orders: { count: 16_384, make: order },
  /** Enough keys to reach all of 10,000 partitions. */
  manyOrders: { count: 131_072, make: order },
  logLines: { count: 16_384, make: logLine },
} satisfies Record<string, DataSet>;

export type DataName = keyof typeof dataSets;

export function generate(name: DataName): [key: string, value: string][] {
  const random = new Random();
  const { count, make }: DataSet = dataSets[name];
  return Array.from({ length: count }, (_, index) => make(random, index));
}

const written = new Map<DataName, { file: string; meanBytes: number }>();

/** Writes the records where every client reads them. `meanBytes` counts key and value. */
export function dataFile(name: DataName): { file: string; meanBytes: number } {
  let data = written.get(name);
  if (data) return data;
  const records = generate(name);
  const text = records.map(([key, value]) => `${key}\t${value}\n`).join('');
  data = { file: join(scratchDirectory, `${name}.tsv`), meanBytes: text.length / records.length - 2 };
  mkdirSync(scratchDirectory, { recursive: true });
  writeFileSync(data.file, text);
  written.set(name, data);
  return data;
}
