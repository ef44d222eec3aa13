import { createAppender } from './appender';
import { createPoster } from './owner';
import { recordsOf } from './records';
import { Phase, Signal, type Task, type Written } from './task';

/** Reading the clock costs about as much as an append, so one in this many is timed. A prime follows no batch's size. */
const SAMPLE_EVERY = 31;
/** A long run keeps its latest samples. */
const samples = new Float32Array(2 ** 18);

/** Returns the work of a thread that appends as fast as it can until the run ends. */
export async function prepareToWrite(task: Task): Promise<() => Written> {
  const { signals } = task;
  const { append, finish } = task.design.kind === 'owner' ? createPoster(task) : await createAppender(task);
  const recordNumbered = recordsOf(task.thread, task.keys);
  let records = 0;

  /** Every thread writes at least one record, so that a run always has a wait to report. */
  function write(count: number): void {
    const end = records + count;
    // A plain read is enough to see the end soon, and an atomic one would be a tenth of what is measured.
    while (records < end && (signals[Signal.phase] === Phase.running || records === 0))
      if (append(recordNumbered(records))) records++;
  }

  return () => {
    records = 0;
    let sampled = 0;
    let longestMs = 0;
    let nowMs = performance.now();
    do {
      const startMs = nowMs;
      write(1);
      samples[sampled++ % samples.length] = performance.now() - startMs;
      write(SAMPLE_EVERY - 1);
      nowMs = performance.now();
      // The longest wait is rarely a sampled one, so it is taken from whole groups. That adds a few microseconds.
      longestMs = Math.max(longestMs, nowMs - startMs);
    } while (Atomics.load(signals, Signal.phase) === Phase.running);
    finish?.();
    return { records, sampledMs: samples.slice(0, sampled), longestMs };
  };
}
