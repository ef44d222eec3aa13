import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export function readJson<T>(file: string, ifAbsent: T): T {
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : ifAbsent;
}

/** Measurements are cut to four significant digits, which is already finer than their noise. */
export function writeJson(file: string, data: unknown): void {
  const shorten = (_: string, value: unknown): unknown =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(data, shorten, 2)}\n`);
}
