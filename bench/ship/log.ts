import { closeSync, fsyncSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../lib/paths';
import { Random } from '../producers/data';

export const SERVICES = ['checkout', 'search', 'gateway', 'accounts', 'billing'];
export const THINGS = ['orders', 'users', 'carts', 'products', 'sessions'];
const NAMES = ['ann', 'björn', 'chloé', 'dmitri', 'emeka', '李娜', 'priya', 'tom'];
export const AGENTS = [
  'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0',
  'Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148',
  'curl/8.9.1',
  'okhttp/4.12.0',
];

export const user = (random: Random): string => `${random.pick(NAMES)}${random.below(1e4)}@example.com`;

const request = (random: Random): string =>
  `INFO ${random.pick(SERVICES)} ${random.pick(['GET', 'GET', 'POST', 'DELETE'])} ` +
  `/api/${random.pick(THINGS)}/${random.below(1e6)} status=${random.pick(['200', '200', '201', '404'])} ` +
  `ms=${random.below(900)} ip=10.${random.below(4)}.${random.below(256)}.${random.below(256)} ` +
  `trace=${random.hex(16)} agent="${random.pick(AGENTS)}"`;

const note = (random: Random): string =>
  `DEBUG ${random.pick(SERVICES)} ${random.pick(['cache hit', 'pool is idle', 'retrying', `${user(random)} signed in`])}`;

function payload(random: Random, itemCount: number): string {
  const items = Array.from({ length: itemCount }, () => ({ sku: random.hex(8), cents: random.below(1e5) }));
  return `INFO ${random.pick(SERVICES)} ${JSON.stringify({ order: random.hex(24), user: user(random), items })}`;
}

function stackTrace(random: Random): string {
  const frame = (): string =>
    `    at ${random.pick(THINGS)}.load (/srv/${random.pick(SERVICES)}/${random.hex(6)}.js:${random.below(900)}:7)`;
  const frames = Array.from({ length: 4 + random.below(12) }, frame);
  return [`ERROR ${random.pick(SERVICES)} TimeoutError: no reply for ${user(random)}`, ...frames].join('\n');
}

export function event(random: Random): string {
  const roll = random.below(1000);
  if (roll < 640) return request(random);
  if (roll < 860) return note(random);
  if (roll < 984) return payload(random, 1 + random.below(6));
  return roll < 999 ? stackTrace(random) : payload(random, 50 + random.below(400));
}

export interface Log {
  path: string;
  bytes: number;
  lines: number;
}

/** Events are drawn from this many, each time with a new timestamp. */
const DISTINCT_EVENTS = 50_000;
const MAX_SECOND_BYTES = 16 * 2 ** 20;

/** Writes whole seconds of a seeded application log until it has `minBytes`. It is removed at exit. */
export function writeLog(name: string, minBytes: number): Log {
  const random = new Random();
  const events = Array.from({ length: DISTINCT_EVENTS }, () => {
    const text = ` ${event(random)}\n`;
    return { bytes: Buffer.from(text), lines: text.split('\n').length - 1 };
  });
  const log = { path: join(scratchDirectory, name), bytes: 0, lines: 0 };
  mkdirSync(scratchDirectory, { recursive: true });
  process.once('exit', () => rmSync(log.path, { force: true }));
  const fd = openSync(log.path, 'w');
  const second = Buffer.alloc(MAX_SECOND_BYTES);
  for (let ms = 1.7e12; log.bytes < minBytes; ) {
    let length = 0;
    for (const endMs = ms + 1000; ms < endMs; ms += 10) {
      const stamp = Buffer.from(new Date(ms).toISOString());
      for (let count = random.below(40); count > 0; count--) {
        const { bytes, lines } = events[random.below(DISTINCT_EVENTS)];
        second.set(stamp, length);
        second.set(bytes, length + stamp.length);
        length += stamp.length + bytes.length;
        log.lines += lines;
      }
    }
    writeFileSync(fd, second.subarray(0, length));
    log.bytes += length;
  }
  // Otherwise the kernel would write it out during a measurement.
  fsyncSync(fd);
  closeSync(fd);
  return log;
}
