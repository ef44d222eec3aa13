/**
 * A mutex in one shared Int32 word. The word names its owner, so a lock stranded by a killed thread
 * can be taken back by whoever knows of the death. It is not reentrant.
 */
enum Bit {
  ownerMask = 0x0fff_ffff,
  /** A thread that must not wait asked the owner to do something for it before unlocking. */
  requested = 0x1000_0000,
  /** Someone may be asleep on the word. `notify` is costly even with no sleeper. */
  waiters = 0x2000_0000,
}

const SPINS = 200;
/** A thread can die between unlocking and notifying, or just after it is woken: sleepers look again. */
const NAP_MS = 20;

export function tryLock(words: Int32Array, index: number, owner: number): boolean {
  return Atomics.compareExchange(words, index, 0, owner) === 0;
}

function spin(words: Int32Array, index: number, owner: number): boolean {
  for (let turn = 0; turn < SPINS; turn++) {
    if (Atomics.load(words, index) === 0 && tryLock(words, index, owner)) return true;
  }
  return false;
}

/** Spins briefly, then sleeps. False if the time ran out. */
export function waitForLock(words: Int32Array, index: number, owner: number, timeoutMs: number): boolean {
  if (spin(words, index, owner)) return true;
  for (let leftMs = timeoutMs; ; ) {
    // Others may still be asleep, so a thread that has slept takes the lock with the bit set.
    const seen = Atomics.compareExchange(words, index, 0, owner | Bit.waiters);
    if (seen === 0) return true;
    if (leftMs <= 0) return false;
    if (Atomics.compareExchange(words, index, seen, seen | Bit.waiters) !== seen) continue;
    const sleptAtMs = performance.now();
    Atomics.wait(words, index, seen | Bit.waiters, Math.min(NAP_MS, leftMs));
    // Time for which the whole process was suspended is not the owner's fault.
    leftMs -= Math.min(performance.now() - sleptAtMs, 2 * NAP_MS);
  }
}

/** Unlocks, unless a request is pending: then the caller still owns the lock, serves it and calls `unlock`. */
export function unlockUnlessRequested(words: Int32Array, index: number, owner: number): boolean {
  const seen = Atomics.compareExchange(words, index, owner, 0);
  return seen === owner || unlockContended(words, index, seen);
}

function unlockContended(words: Int32Array, index: number, seen: number): boolean {
  // Bits are only ever added while we own the word, so a second miss can only be a request.
  if (seen & Bit.requested || Atomics.compareExchange(words, index, seen, 0) !== seen) return false;
  Atomics.notify(words, index, 1);
  return true;
}

/** Also clears a request, and releases a lock on behalf of an owner that is known to be dead. */
export function unlock(words: Int32Array, index: number): void {
  if (Atomics.exchange(words, index, 0) & Bit.waiters) Atomics.notify(words, index, 1);
}

/** For a thread that must never sleep. False means that the owner will see a request when it unlocks. */
export function lockOrRequest(words: Int32Array, index: number, owner: number): boolean {
  if (spin(words, index, owner)) return true;
  for (;;) {
    const seen = Atomics.compareExchange(words, index, 0, owner);
    if (seen === 0) return true;
    if (Atomics.compareExchange(words, index, seen, seen | Bit.requested) === seen) return false;
  }
}

/** Replaces an owner that is known to be dead. Of several threads that try, one succeeds. */
export function takeOver(words: Int32Array, index: number, deadOwner: number, owner: number): boolean {
  for (;;) {
    const seen = Atomics.load(words, index);
    if ((seen & Bit.ownerMask) !== deadOwner) return false;
    if (Atomics.compareExchange(words, index, seen, (seen & ~Bit.ownerMask) | owner) === seen) return true;
  }
}

export function isRequested(words: Int32Array, index: number): boolean {
  return (Atomics.load(words, index) & Bit.requested) !== 0;
}

/** Zero if the lock is free. */
export function ownerOf(words: Int32Array, index: number): number {
  return Atomics.load(words, index) & Bit.ownerMask;
}
