import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../lib/paths';
import { sum } from '../lib/statistics';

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

type Fields = [key: string, traceId: string, value: string];

/** A JSON string of `length` characters, with a key and a trace id of the size that W3C Trace Context gives. */
function order(random: Random, address = {}, length = 200): Fields {
  const event = {
    order: random.hex(24),
    customer: random.below(1e7),
    status: random.pick(['created', 'paid', 'packed', 'shipped', 'returned']),
    cents: random.below(1e5),
    currency: random.pick(['EUR', 'USD', 'JPY']),
    ...address,
    note: '',
  };
  event.note = random.hex(length - JSON.stringify(event).length);
  return [random.hex(16), random.hex(32), JSON.stringify(event)];
}

function logLine(random: Random, index: number): Fields {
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
  return ['', '', fields.join(' ')];
}

/** V8 keeps a string in one byte a character if it fits Latin-1, and otherwise in two. These give both kinds. */
const CITIES = ['Zürich', 'São Paulo', 'Łódź', '東京'];

interface DataSet {
  count: number;
  make(random: Random, index: number): Fields;
}

/** Each is longer than a batch, so going round again does not help compression. */
const dataSets = {
  bytes100: { count: 16_384, make: (random) => ['', '', random.hex(100)] },
  bytes1024: { count: 2048, make: (random) => ['', '', random.hex(1024)] },
  bytes16384: { count: 128, make: (random) => ['', '', random.hex(16_384)] },
  orders: { count: 16_384, make: (random) => order(random) },
  /** Few, so that they hardly count in a process's memory. */
  fewOrders: { count: 2048, make: (random) => order(random, {}, 190) },
  foreignOrders: { count: 16_384, make: (random) => order(random, { city: random.pick(CITIES) }) },
  /** Enough keys to reach all of 10,000 partitions. */
  manyOrders: { count: 131_072, make: (random) => order(random) },
  logLines: { count: 16_384, make: logLine },
} satisfies Record<string, DataSet>;

export type DataName = keyof typeof dataSets;

function generate(name: DataName): Fields[] {
  const random = new Random();
  const { count, make }: DataSet = dataSets[name];
  return Array.from({ length: count }, (_, index) => make(random, index));
}

const written = new Map<DataName, { file: string; meanBytes: number }>();

/** Writes the records where every client reads them. `meanBytes` counts key, trace id and value. */
export function dataFile(name: DataName): { file: string; meanBytes: number } {
  let data = written.get(name);
  if (data) return data;
  const records = generate(name);
  const text = records.map((fields) => `${fields.join('\t')}\n`).join('');
  const meanBytes = sum(records.flat().map((field) => Buffer.byteLength(field))) / records.length;
  data = { file: join(scratchDirectory, `${name}.tsv`), meanBytes };
  mkdirSync(scratchDirectory, { recursive: true });
  writeFileSync(data.file, text);
  written.set(name, data);
  return data;
}
