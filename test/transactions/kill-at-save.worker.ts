// Loaded into a shipper, which it kills before, inside or after the write of one kind of checkpoint line.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { isMainThread } from 'node:worker_threads';

const { line, when, nth } = Object.fromEntries(new URL(import.meta.url).searchParams);
let isPending = false;

function kindOf(text: Buffer) {
  const state = String(text).startsWith('{"generation"') && JSON.parse(String(text)).exactlyOnce;
  if (!state) return undefined;
  const wasPending = isPending;
  isPending = state.pending !== null;
  return isPending ? 'pending' : wasPending && 'committed';
}

if (isMainThread) {
  const { writeFileSync } = fs;
  let left = Number(nth);
  fs.writeFileSync = (file, text, options) => {
    if (kindOf(text) !== line || --left > 0) return writeFileSync(file, text, options);
    const share = { before: 0, inside: 0.5, after: 1 }[when];
    writeFileSync(file, text.subarray(0, text.length * share));
    process.kill(process.pid, 'SIGKILL');
  };
  syncBuiltinESMExports();
}
