// Loaded into a shipper, which it kills before, inside or after the write of one kind of checkpoint line.
import { open } from 'node:fs/promises';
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
  const handle = await open(process.execPath);
  const prototype = Object.getPrototypeOf(handle);
  await handle.close();
  const { writeFile } = prototype;
  let left = Number(nth);
  prototype.writeFile = async function (text) {
    if (kindOf(text) !== line || --left > 0) return writeFile.call(this, text);
    const share = { before: 0, inside: 0.5, after: 1 }[when];
    await writeFile.call(this, text.subarray(0, text.length * share));
    process.kill(process.pid, 'SIGKILL');
  };
}
