import { Console } from 'node:console';
import { type Chunk, type ChunkResult, type Job, Turn } from '@millrace/ship-contract';
import { workerData } from 'piscina';
import { Appender, emptyResult } from './append';
import { Preparer } from './prepare';
import { printTo } from './printer';
import { split } from './split';

// Standard output is for results, so what a transform logs goes to standard error.
globalThis.console = new Console(process.stderr);

const { recipe, target, turn: turnWord } = workerData as Job;
const turn = new Turn(turnWord);

async function join({ handle, topic }: NonNullable<Job['target']>) {
  const { attach } = await import('millrace');
  // The main thread's flush reports failed deliveries, so this thread need not.
  return (await attach(handle, { onError() {} })).topic(topic);
}

// Not awaited here: a failure to attach must not pass for a fault of the transform.
const joined = target && join(target);
joined?.catch(() => {});

let preparer: Promise<Preparer> | undefined;
let lastPreparation: Promise<unknown> = Promise.resolve();

/** Rejects if the transform cannot be loaded. */
export async function check(): Promise<void> {
  preparer ??= Preparer.load(recipe);
  await preparer;
}

async function prepare(chunk: Chunk, text: Buffer) {
  preparer ??= Preparer.load(recipe);
  const loaded = await preparer;
  const startedMs = performance.now();
  const spans = split(turn.isClosed ? text.subarray(0, 0) : text, recipe.eventStart);
  const prepared = await loaded.prepare(chunk, text, spans, turn);
  return { spans, prepared, prepareMs: performance.now() - startedMs };
}

export default async function ship(chunk: Chunk): Promise<ChunkResult> {
  const text = Buffer.from(chunk.memory, 0, chunk.length);
  // A thread holds several chunks, but an asynchronous transform sees one line at a time.
  const preparation = lastPreparation.then(() => prepare(chunk, text));
  lastPreparation = preparation;
  const { spans, prepared, prepareMs } = await preparation;

  const topic = await joined;
  if (recipe.ordered ? !(await turn.wait(chunk.sequence)) : turn.isClosed) return emptyResult();
  const printed: string[] = [];
  const result = await new Appender(recipe, topic ?? printTo(printed), chunk, text, spans, prepared).run();
  if (recipe.ordered) {
    chunk.linesBefore[0] += result.lines;
    if (result.doneBytes === chunk.length) turn.pass(chunk.sequence);
    else turn.close();
  }
  return { ...result, printed, prepareMs };
}
