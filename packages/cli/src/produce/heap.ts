import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import type { Plan } from '@millrace/shipper';

/**
 * V8 doubles a busy thread's young heap now and then, so a long run would take ever more memory for
 * the same garbage. The main thread's limit cannot be set once it runs, but growth can be turned off.
 * That holds for the whole process, so threads that start later are given their full size at once.
 */
export function fixYoungHeaps(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--min-semi-space-size=4');
}

/**
 * The collector's helpers shorten its pauses, but take more processor time in all. That does not pay with no core
 * to spare, nor for a follower, which shares its machine with the programs that write the logs.
 */
export function collectAloneIfCrowded({ threads, follow }: Plan): void {
  if (follow || threads >= availableParallelism()) setFlagsFromString('--no-parallel-scavenge');
}

/**
 * V8 lets garbage grow to several times the live heap. With thousands of files that is
 * most of a follower's memory.
 */
export function collectOldGarbageSooner(): void {
  setFlagsFromString('--heap-growing-percent=25');
}
