import {
  Arena,
  Batch,
  BufferWaiters,
  CLOCK_TICK_MS,
  ClockTicker,
  Control,
  chunksOf,
  Deque,
  Detacher,
  freeChain,
  isEmpty,
  QuotaId,
  Slot,
  slotAt,
  takeReadyDeques,
} from '@millrace/shared-memory';
import { Audit, type Found } from './audit';
import { dequeOf, type Locks, locksFor } from './locks';
import { BUFFERS } from './scenario';
import { Phase, Signal, type Task } from './task';

const LINGER_MS = 5;

/** Stands in for one arena's sender: it detaches batches, audits them and frees them, with no socket. */
class Drainer {
  readonly #deques: number[];
  readonly #detacher: Detacher;
  readonly #waiters: BufferWaiters;
  readonly #ticker: ClockTicker;
  readonly #detached: number[] = [];
  readonly #inFlight: { batches: number[]; untilMs: number }[] = [];
  #lingerEndsMs = 0;

  constructor(
    private readonly arena: Arena,
    private readonly threads: number[],
    private readonly task: Task,
    private readonly locks: Locks | null,
    private readonly audit: Audit,
  ) {
    const { words } = arena;
    this.#deques = Array.from({ length: task.partitions }, (_, partition) => dequeOf(partition));
    for (const deque of this.#deques) words[deque + Deque.quota] = QuotaId.firstBroker;
    words[Control.partitionCount] = task.partitions;
    this.#detacher = new Detacher(words, (_, batches) => {
      for (const batch of batches) this.#detached.push(batch);
    });
    this.#waiters = new BufferWaiters(words, (slot) => {
      Atomics.add(words, slotAt(slot) + Slot.signal, 1);
      Atomics.notify(words, slotAt(slot) + Slot.signal);
    });
    this.#ticker = new ClockTicker(words);
  }

  poll(nowMs: number): void {
    this.#ticker.poll(nowMs);
    for (const thread of this.threads) {
      // Each of these records fits in one block.
      if (Atomics.exchange(this.task.signals, Signal.wantsRoom + thread, 0) !== 0)
        this.#waiters.join(thread, QuotaId.firstBroker, 1);
    }
    const lingerIsOver = nowMs >= this.#lingerEndsMs;
    if (lingerIsOver) this.#lingerEndsMs = nowMs + LINGER_MS;
    this.#take(lingerIsOver || this.#waiters.threadCount > 0, nowMs);
    if (this.#free(nowMs)) this.#waiters.onAcknowledged(QuotaId.firstBroker, nowMs);
    this.#waiters.serve(nowMs);
  }

  /** Takes what is left once no thread appends, and leaves the arena ready for another run. */
  finish(nowMs: number): void {
    this.#take(true, nowMs);
    this.#free(Infinity);
    for (const thread of this.threads) this.#waiters.forget(thread);
    this.#waiters.serve(nowMs);
    if (this.arena.words[Control.freeBlocks] !== this.arena.blockCount)
      throw new Error('A batch was lost: two threads were inside one lock at once.');
  }

  /** Takes the batches that are full, or all. They are read once no lock is held. */
  #take(all: boolean, nowMs: number): void {
    const { arena, locks } = this;
    const detach = (deque: number): void => {
      locks?.lock(deque);
      this.#detacher.detach(deque, all);
      locks?.unlock(deque);
    };
    takeReadyDeques(arena.words, detach);
    if (all) for (const deque of this.#deques) if (!isEmpty(arena.words, deque)) detach(deque);
    const batches = this.#detached.splice(0);
    for (const batch of batches) this.audit.read(chunksOf(arena, batch), arena.words[batch + Batch.count]);
    if (batches.length > 0)
      this.#inFlight.push({ batches, untilMs: nowMs + BUFFERS[this.task.memory].holdMs });
  }

  /** Returns whether any batch was due. */
  #free(nowMs: number): boolean {
    const due = this.#inFlight.splice(0, this.#inFlight.findLastIndex(({ untilMs }) => untilMs <= nowMs) + 1);
    for (const { batches } of due) for (const batch of batches) freeChain(this.arena, batch);
    return due.length > 0;
  }
}

/** Prepares the arenas, and returns the work of a run: to drain them until every other thread has stopped. */
export async function prepareToDrain(task: Task): Promise<() => Found[]> {
  const { arenas, signals } = task;
  const audit = new Audit(task.threads);
  const locks = await locksFor(task);
  const others = Array.from({ length: task.thread - 1 }, (_, index) => index + 1);
  const drainers = arenas.map(
    (buffer, index) =>
      new Drainer(new Arena(buffer), arenas.length > 1 ? [index + 1] : others, task, locks, audit),
  );
  return () => {
    for (let phase = Phase.running; phase !== Phase.stopped; phase = Atomics.load(signals, Signal.phase)) {
      for (const drainer of drainers) drainer.poll(performance.now());
      Atomics.wait(signals, Signal.phase, phase, CLOCK_TICK_MS);
    }
    for (const drainer of drainers) drainer.finish(performance.now());
    return audit.takeFound();
  };
}
