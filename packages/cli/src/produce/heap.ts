import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';

/**
 * V8 doubles a busy thread's young heap now and then, so a long run would take ever more memory for
 * the same garbage. The main thread's limit cannot be set once it runs, but growth can be turned off.
 * That holds for the whole process, so threads that start later are given their full size at once.
 */
export function fixYoungHeaps(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--min-semi-space-size=4');
}

/** With no core to spare, the collector's helpers only take time from the threads that they would help. */
export function collectAloneIfCrowded(threads: number): void {
  if (threads >= availableParallelism()) setFlagsFromString('--no-parallel-scavenge');
}
