import { tryLock, unlock, waitForLock } from '@millrace/atomics-lock';
import { Deque, dequeAt, MAX_TOPICS } from '@millrace/shared-memory';
import { Signal, type Task } from './task';

/** The locks around an append, by the address of the partition's deque. */
export interface Locks {
  lock(deque: number): void;
  unlock(deque: number): void;
}

/** What the file of `--lock` exports. */
interface UserLock {
  words: number;
  lock(state: Int32Array, thread: number): void;
  unlock(state: Int32Array, thread: number): void;
}

/** This many words fill two cache lines, so that no two locks share one. */
const LINE_WORDS = 32;
const MAX_WORDS = 4096;

export const dequeOf = (partition: number): number => dequeAt(MAX_TOPICS + partition);

/** Loads and checks the user's file. `words` is rounded up to whole cache lines. */
export async function loadLock(url: string): Promise<UserLock> {
  const module = await import(url).catch((error) => {
    throw new Error(`It cannot be loaded: ${error}`);
  });
  const { lock, unlock, words = LINE_WORDS } = module.lock ? module : (module.default ?? module);
  for (const [name, exported] of Object.entries({ lock, unlock })) {
    if (typeof exported !== 'function') throw new Error(`It must export a function ${name}(state, thread).`);
    if (exported.constructor !== Function)
      throw new Error(`Its ${name} must be a plain function that blocks, not an async one or a generator.`);
  }
  if (!Number.isInteger(words) || words < 1 || words > MAX_WORDS)
    throw new Error(`Its export "words" must be a whole number from 1 to ${MAX_WORDS}.`);
  return { lock, unlock, words: Math.ceil(words / LINE_WORDS) * LINE_WORDS };
}

/** The locks that the task's design puts in place of the accumulator's, or null if it keeps those. */
export async function locksFor(task: Task): Promise<Locks | null> {
  const { design, signals, thread } = task;
  if (design.kind === 'lock') return userLocks(await loadLock(design.url), task);
  if (design.kind !== 'global') return null;
  return {
    lock() {
      if (!tryLock(signals, Signal.globalLock, thread))
        waitForLock(signals, Signal.globalLock, thread, Infinity);
    },
    unlock: () => unlock(signals, Signal.globalLock),
  };
}

function userLocks({ lock, unlock, words }: UserLock, { lockStates, partitions, thread }: Task): Locks {
  const states = Array.from({ length: partitions }, (_, at) =>
    lockStates.subarray(at * words, (at + 1) * words),
  );
  const first = dequeOf(0);
  return {
    lock: (deque) => lock(states[(deque - first) / Deque.size], thread),
    unlock: (deque) => unlock(states[(deque - first) / Deque.size], thread),
  };
}

/** For the `held` design: a lock that has been taken stays taken until `release`, or until another is needed. */
export function keptLocks({ lock, unlock }: Locks): Locks & { release(): void } {
  let held = 0;
  function release(): void {
    if (held !== 0) unlock(held);
    held = 0;
  }
  return {
    lock(deque) {
      if (deque === held) return;
      release();
      lock(deque);
      held = deque;
    },
    unlock() {},
    release,
  };
}
