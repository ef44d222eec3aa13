// `npm start` shows the shipper at work. With arguments it is `millrace produce`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundle } from './bundle.js';
import { root } from './files.js';

const LINES = 500_000;
const PARTITIONS = 6;
const THREADS = 4;
const TOPIC = 'access-log';

/** Resolves to the exit code. npm runs scripts in the project's root, but files are named from where the user is. */
async function produce(args) {
  const options = { stdio: 'inherit', cwd: process.env.INIT_CWD };
  const shipper = spawn(process.execPath, [join(root, 'dist/cli.js'), 'produce', ...args], options);
  // Ctrl-C reaches the shipper by itself, and it needs time to drain.
  process.on('SIGINT', () => {}).on('SIGTERM', () => shipper.kill());
  const [code] = await once(shipper, 'exit');
  return code ?? 1;
}

function lineAt(index) {
  const status = index % 50 === 0 ? 500 : 200;
  return `${index} user-${index % 997} "GET /orders/${(index * 7919) % 100_000} HTTP/1.1" ${status} ${index % 4096} "millrace demo"`;
}

/** Returns what is wrong with the stored records, if anything. */
function findFault(records) {
  const arrived = new Set();
  const latest = new Array(PARTITIONS).fill(-1);
  for (const { partition, value } of records) {
    const line = value.toString();
    const index = Number.parseInt(line, 10);
    if (line !== lineAt(index)) return `A line was altered: ${JSON.stringify(line)}.`;
    if (arrived.has(index)) return `Line ${index} arrived twice.`;
    if (index < latest[partition]) return `Line ${index} is out of order.`;
    arrived.add(index);
    latest[partition] = index;
  }
  if (arrived.size !== LINES) return `Only ${arrived.size} of ${LINES} lines arrived.`;
}

async function demonstrate() {
  const { startBroker } = await import('millrace/testing');
  const broker = await startBroker({ partitions: PARTITIONS });
  const directory = mkdtempSync(join(tmpdir(), 'millrace-'));
  try {
    const file = join(directory, 'access.log');
    const count = LINES.toLocaleString('en-US');
    writeFileSync(file, Array.from({ length: LINES }, (_, index) => `${lineAt(index)}\n`).join(''));
    console.error(`Shipping ${count} generated lines from ${THREADS} threads to the embedded broker.`);
    const code = await produce(['-b', broker.address, '-t', TOPIC, '--threads', String(THREADS), file]);
    if (code !== 0) return code;

    const fault = findFault(broker.records(TOPIC));
    console.log(fault ?? `All ${count} lines arrived once, intact and in file order within each partition.`);
    console.error('To ship a file of your own: npm start -- -b HOST:PORT -t TOPIC FILE');
    return fault ? 1 : 0;
  } finally {
    rmSync(directory, { recursive: true, force: true });
    await broker.close();
  }
}

await bundle();
const args = process.argv.slice(2);
process.exitCode = await (args.length > 0 ? produce(args) : demonstrate());
