import { availableParallelism } from 'node:os';

const MIB = 2 ** 20;

function integer(name: string, fallback: number, least: number): number {
  const value = Number(process.env[name] || fallback);
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new Error(`${name} must be a whole number, ${least} or more.`);
}

/** Only listed tenants are served, so that a mistyped one neither makes a topic nor fills the spool. */
function tenants(): string[] {
  const names = (process.env.TENANTS ?? '').split(/[\s,]+/).filter((name) => name !== '');
  const bad = names.find((name) => !/^[\w-]{1,100}$/.test(name));
  if (bad) throw new Error(`TENANTS has "${bad}". A name has up to 100 ASCII letters, digits, "_" and "-".`);
  return names;
}

const maxBodyMib = integer('MAX_BODY_MIB', 64, 1);

export const settings = {
  brokers: process.env.BROKERS || 'localhost:9092',
  topic: process.env.TOPIC || 'events',
  tenants: tenants(),
  address: process.env.ADDRESS || '127.0.0.1',
  port: integer('PORT', 3000, 0),
  threads: integer('THREADS', availableParallelism(), 1),
  maxBodyBytes: maxBodyMib * MIB,
  admittedBytes: integer('ADMITTED_MIB', 4 * maxBodyMib, 2 * maxBodyMib) * MIB,
  bufferBytes: integer('BUFFER_MIB', 32, 8) * MIB,
  spoolDirectory: process.env.SPOOL || null,
  timeoutMs: integer('TIMEOUT_SECONDS', 10, 1) * 1000,
};
