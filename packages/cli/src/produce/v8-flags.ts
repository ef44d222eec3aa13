import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import type { Plan } from '@millrace/shipper';

/** How often a follower's load is judged. It is soon at first, since V8 compiles most in the first seconds. */
const PERIOD_MS = { first: 250, longest: 2000 };

/** A follower is busy above this rate, or if it takes more than this part of a core. */
const BUSY = { bytesPerMs: 300, core: 0.6 };

/** Any start takes about this much processor time at a stretch. */
const START_MS = 450;

/** From Node 24 on, V8 has a quick compiler between its interpreter and its thorough one. */
const hasMaglev = Number.parseInt(process.versions.node, 10) >= 24;

/** The command owns its process, so it may tell V8 what it needs. The flags hold for all threads. */
export function tuneV8({ threads, follow, inputs }: Plan, shippedBytes: () => number): void {
  // V8 doubles a busy thread's young heap now and then, so a long run would take ever more memory for the same
  // garbage. Growth can be turned off, and threads that start later are then given their full size at once.
  setFlagsFromString('--semi-space-growth-factor=1');
  const hasPool = threads > 1 || inputs.some(({ recipe }) => recipe.transform);
  setFlagsFromString(`--min-semi-space-size=${follow && !hasPool ? 1 : 4}`);
  // The collector's helpers shorten its pauses, but take more processor time in all. That does not pay with no core
  // to spare, nor for a follower, which shares its machine with the programs that write the logs.
  if (follow || threads >= availableParallelism()) setFlagsFromString('--no-parallel-scavenge');
  if (!follow) return;
  // Code that runs once for each chunk would take the thorough compiler longer than it ever saves.
  if (hasMaglev) setFlagsFromString('--invocation-count-for-turbofan=30000');
  // A slow transform is busy at any rate, and on other threads.
  setLoad(!hasPool);
  if (!hasPool) watchLoad(shippedBytes, PERIOD_MS.first, true);
}

function watchLoad(shippedBytes: () => number, ms: number, wasQuiet: boolean): void {
  const bytesBefore = shippedBytes();
  const cpuBefore = process.cpuUsage();
  setTimeout(() => {
    // Time in which other programs had the cores is no load of ours.
    const { user, system } = process.cpuUsage(cpuBefore);
    const isWorking = (user + system) / 1000 > Math.max(BUSY.core * ms, START_MS);
    const isQuiet = !isWorking && shippedBytes() - bytesBefore < BUSY.bytesPerMs * ms;
    if (isQuiet !== wasQuiet) setLoad(isQuiet);
    watchLoad(shippedBytes, Math.min(1.25 * ms, PERIOD_MS.longest), isQuiet);
  }, ms).unref();
}

function setLoad(isQuiet: boolean): void {
  // V8 would let garbage grow to several times the live heap. With thousands of files that is most of the memory.
  setFlagsFromString(`--heap-growing-percent=${isQuiet ? 25 : 60}`);
  // In this mode the quick compiler alone works, on the thread that needs it. Helper threads would compile hundreds
  // of functions while that one sleeps, and the C library never gives their 15 MB back.
  if (hasMaglev)
    setFlagsFromString(
      isQuiet ? '--efficiency-mode --efficiency-mode-disable-turbofan' : '--no-efficiency-mode',
    );
}
