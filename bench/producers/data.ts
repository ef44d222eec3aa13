import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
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

/** An order with a dozen items, which comes to about 1 KiB of JSON. */
function largeOrder(random: Random): Fields {
  const [key, traceId, head] = order(random);
  const items = Array.from({ length: 12 }, () => ({
    sku: `SKU-${random.below(1e5)}`,
    kind: random.pick(['book', 'cable', 'lamp', 'kettle', 'jacket', 'tent']),
    quantity: 1 + random.below(4),
    cents: random.below(1e5),
    tax: random.below(3),
  }));
  return [key, traceId, JSON.stringify({ ...JSON.parse(head), items })];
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
  largeOrders: { count: 16_384, make: largeOrder },
  logLines: { count: 16_384, make: logLine },
} satisfies Record<string, DataSet>;

/** A generated set, or the lines of the files in a folder. */
export type Data = keyof typeof dataSets | { folder: string };

function generate(name: keyof typeof dataSets): Fields[] {
  const random = new Random();
  const { count, make }: DataSet = dataSets[name];
  return Array.from({ length: count }, (_, index) => make(random, index));
}

/** As many as the C driver holds. */
const MAX_LINES = 2 ** 17;
/** With less, a batch would hold the same lines twice, and compress as no real log does. */
const MIN_LOG_BYTES = 2 * 2 ** 20;

function readLines(folder: string): Fields[] {
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const lines = files
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => new TextDecoder().decode(readFileSync(join(folder, name))).split(/[\r\n\0]+/))
    .filter((line) => line !== '')
    .slice(0, MAX_LINES);
  if (sum(lines.map((line) => line.length)) < MIN_LOG_BYTES) {
    throw new Error(
      `The files in ${folder} hold less than 2 MiB of lines, so batches would repeat them. Add more.`,
    );
  }
  return lines.map((line) => ['', '', line]);
}

const written = new Map<Data, { file: string; meanBytes: number }>();

/** Writes the records where every client reads them. `meanBytes` counts key, trace id and value. */
export function dataFile(source: Data): { file: string; meanBytes: number } {
  let data = written.get(source);
  if (data) return data;
  const [name, records] =
    typeof source === 'string' ? [source, generate(source)] : ['files', readLines(source.folder)];
  const text = records.map((fields) => `${fields.join('\t')}\n`).join('');
  const meanBytes = sum(records.flat().map((field) => Buffer.byteLength(field))) / records.length;
  data = { file: join(scratchDirectory, `${name}.tsv`), meanBytes };
  mkdirSync(scratchDirectory, { recursive: true });
  writeFileSync(data.file, text);
  written.set(source, data);
  return data;
}
