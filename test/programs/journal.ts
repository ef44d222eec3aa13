import { openSync, readFileSync, writeSync } from 'node:fs';

/** Returns a function that appends an event. Each is one write, so it survives its thread and keeps its order. */
export function openJournal(path, thread) {
  const file = openSync(path, 'a');
  return (event, details) => writeSync(file, `${JSON.stringify({ event, thread, ...details })}\n`);
}

export function readJournal(path) {
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
  return lines.map((line, at) => ({ ...JSON.parse(line), at }));
}

/** A record's value begins with its id. */
export const idOf = (value) => Buffer.from(value).toString('latin1', 0, 32).split(' ')[0];

export const describeError = ({ code, written, message }) => ({ code, written, message });
