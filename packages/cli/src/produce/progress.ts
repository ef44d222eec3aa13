import type { WriteStream } from 'node:tty';
import { grouped, type Run, size } from '@millrace/shipper';

const REFRESH_MS = 200;
const RATE_SAMPLES = 15;
const BAR_CELLS = 16;

export interface Sample {
  atMs: number;
  bytes: number;
  records: number;
}

function clock(seconds: number): string {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const twoDigits = (count: number) => String(count).padStart(2, '0');
  return `${hours > 0 ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(seconds % 60)}`;
}

/** The rate is that since `earlier`, so a stall shows. */
export function progressLine(earlier: Sample, now: Sample, totalBytes: number | undefined): string {
  const seconds = (now.atMs - earlier.atMs) / 1000;
  const bytesPerSecond = (now.bytes - earlier.bytes) / seconds;
  const figures = `${size(bytesPerSecond)}/s  ${grouped(now.records)} records`;
  if (!totalBytes) return `${size(now.bytes)}  ${figures}`;
  const share = Math.min(1, now.bytes / totalBytes);
  const bar = '#'.repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, '-');
  const left = bytesPerSecond > 0 ? clock(Math.ceil(((1 - share) * totalBytes) / bytesPerSecond)) : '-:--';
  return `[${bar}] ${Math.floor(share * 100)}%  ${left} left  ${figures}`;
}

/** Draws on a terminal and nowhere else. Returns a function that erases the bar. */
export function showProgress(run: Run, terminal: WriteStream): () => void {
  if (!terminal.isTTY || process.env.TERM === 'dumb') return () => {};
  const sample = () => ({ atMs: performance.now(), bytes: run.reading.bytes(), records: run.totals.records });
  const samples = [sample()];
  const timer = setInterval(() => {
    const now = sample();
    const line = progressLine(samples[0], now, run.reading.total);
    if (samples.push(now) > RATE_SAMPLES) samples.shift();
    terminal.write(`\r${line.slice(0, (terminal.columns || 80) - 1)}\x1b[K`);
  }, REFRESH_MS).unref();
  return () => {
    clearInterval(timer);
    terminal.write('\r\x1b[K');
  };
}
