import { createHash } from 'node:crypto';

const noise = (seed, bytes) => createHash('shake256', { outputLength: bytes }).update(seed).digest();

/** Mostly log lines, with now and then a tombstone, noise, or a value longer than an lz4 block. */
export function messageOf(writer, number) {
  const name = `${writer}:${number}`;
  const line = `${name} INFO façade 注文 GET /api/orders/${(number * 7919) % 100_003} status=200 served from cache`;
  const special = { 100: () => null, 200: () => noise(name, 3000), 300: () => line.repeat(900) };
  return {
    key: name,
    value: Object.hasOwn(special, number % 1000) ? special[number % 1000]() : line,
    headers: [['writer', String(writer)]],
    timestamp: 1.7e12 - number,
  };
}

export const incompressible = (number) => ({ value: noise(String(number), 500) });
