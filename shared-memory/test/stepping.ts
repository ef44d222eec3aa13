import { Arena } from '@millrace/shared-memory';
import { afterAll, beforeAll } from 'vitest';

const ATOMIC_WRITES = ['add', 'and', 'compareExchange', 'exchange', 'notify', 'or', 'store', 'sub'];
const BULK_WRITES = ['fill', 'set', 'setFloat64', 'setInt32', 'setUint16', 'setUint8', 'utf8Write', 'write'];
const watched = new WeakMap();

/** `Atomics` refuses a proxy, so for this file's tests it unwraps ours. The product's code is unchanged. */
export function allowStepping() {
  const originals = ['load', 'wait', ...ATOMIC_WRITES].map((name) => [name, Atomics[name]]);
  beforeAll(() => {
    for (const [name, original] of originals) {
      Atomics[name] = (view, ...rest) => {
        const watch = watched.get(view);
        watch?.before(ATOMIC_WRITES.includes(name));
        return original(watch?.target ?? view, ...rest);
      };
    }
  });
  afterAll(() => void Object.assign(Atomics, Object.fromEntries(originals)));
}

function watch(target, before) {
  const view = new Proxy(target, {
    get(_, key) {
      if (typeof target[key] !== 'function') {
        before(false);
        return target[key];
      }
      return (...parameters) => {
        before(BULK_WRITES.includes(key));
        return target[key](...parameters);
      };
    },
    set(_, key, value) {
      before(true);
      target[key] = value;
      return true;
    },
  });
  watched.set(view, { target, before });
  return view;
}

const KILLED = Symbol('killed');

/** One thread's view of an arena, in which each write, and each read if asked, is a step that a test can stop at. */
export class SteppedThread {
  #onStep = null;
  #isDead = false;

  constructor(buffer, { countReads = false } = {}) {
    this.arena = new Arena(buffer);
    const before = (isWrite) => {
      if (!this.#isDead && (isWrite || countReads)) this.#onStep?.();
      // A killed thread runs no `finally`. Here they run, but cannot touch shared memory.
      if (this.#isDead) throw KILLED;
    };
    for (const name of ['words', 'floats', 'bytes', 'view'])
      this.arena[name] = watch(this.arena[name], before);
    this.arena.freeMap.bits = watch(this.arena.freeMap.bits, before);
  }

  /** Calls `beforeStep(n)` ahead of each step of `work`; if it returns 'kill', that step never happens. */
  run(work, beforeStep = () => {}) {
    let steps = 0;
    this.#onStep = () => {
      this.#isDead = beforeStep(steps++) === 'kill';
    };
    try {
      return { result: work(), killed: false, steps };
    } catch (error) {
      if (error !== KILLED) throw error;
      return { killed: true, steps };
    } finally {
      this.#onStep = null;
    }
  }
}
