import { closeSync, fdatasyncSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDirectory } from '../lib/paths';
import { execute } from '../lib/peers';
import { summarize } from '../lib/statistics';

const folder = join(scratchDirectory, 'spool');
const WRITE_BYTES = 1 << 20;

export const removeFiles = (): void => rmSync(folder, { recursive: true, force: true });

/** A path, with nothing at it, on the disk under test. */
export function freshPath(name: string): string {
  const path = join(folder, name);
  rmSync(path, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return path;
}

export const fileSystem = (): string =>
  execute('findmnt', ['--noheadings', '--output', 'FSTYPE', '--target', scratchDirectory]).trim();

function withPlainFile<T>(use: (fd: number) => T): T {
  const path = freshPath('plain');
  const fd = openSync(path, 'w');
  try {
    return use(fd);
  } finally {
    closeSync(fd);
    rmSync(path);
  }
}

/** The seconds that it takes to write this many bytes in sequence, with one sync at the end. */
export function plainWriteSeconds(bytes: number): number {
  const block = Buffer.alloc(WRITE_BYTES, 'plain');
  return withPlainFile((fd) => {
    const startMs = performance.now();
    for (let left = bytes; left > 0; ) left -= writeSync(fd, block, 0, Math.min(left, WRITE_BYTES));
    fdatasyncSync(fd);
    return (performance.now() - startMs) / 1000;
  });
}

/** The median time that it takes to add this many bytes to a file and sync it. */
export function bareSyncMs(bytes: number, forMs: number): number {
  const block = Buffer.alloc(bytes, 'plain');
  return withPlainFile((fd) => {
    const timesMs: number[] = [];
    const endMs = performance.now() + forMs;
    for (let startMs = performance.now(); startMs < endMs; startMs = performance.now()) {
      writeSync(fd, block);
      fdatasyncSync(fd);
      timesMs.push(performance.now() - startMs);
    }
    return summarize(timesMs).median;
  });
}
