import { availableParallelism } from 'node:os';

function integer(name, fallback, least) {
  const value = Number(process.env[name] || fallback);
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new Error(`${name} must be a whole number, ${least} or more.`);
}

export const settings = {
  brokers: process.env.BROKERS || 'localhost:9092',
  topic: process.env.TOPIC || 'events',
  address: process.env.ADDRESS || '127.0.0.1',
  port: integer('PORT', 3000, 0),
  threads: integer('THREADS', availableParallelism(), 1),
  bufferBytes: integer('BUFFER_MIB', 16, 8) * 2 ** 20,
  spoolDirectory: process.env.SPOOL || null,
  timeoutMs: integer('TIMEOUT_SECONDS', 10, 1) * 1000,
};
