import { unlock } from '@millrace/atomics-lock';
import {
  type Arena,
  Batch,
  BufferWaiters,
  ClockTicker,
  Control,
  Deque,
  Detacher,
  freeChain,
  Locker,
  QuotaId,
  Slot,
  slotAt,
  takeReadyDeques,
} from '@millrace/shared-memory';
import { GLOBAL_LOCK } from './coarse-writers';
import { MAX_WRITERS, memories, type Scenario, Steering, type Variant } from './scenario';
import { dequeOf } from './writer';

const LINGER_MS = 5;
const DRAINER_SLOT = MAX_WRITERS + 2;

/** Stands in for the sender: detaches batches, counts them and frees them, with no CRC and no socket. */
export class Drainer {
  records = 0;
  readonly #deques: number[];
  readonly #detacher: Detacher;
  readonly #room: BufferWaiters;
  readonly #ticker: ClockTicker;
  readonly #globalLocker?: Locker;
  #held: { batches: number[]; untilMs: number }[] = [];
  #nowMs = 0;
  #lingerEndsMs = 0;

  constructor(
    readonly arena: Arena,
    private readonly slots: number[],
    private readonly steering: Int32Array,
    { partitions, memory }: Scenario,
    variant: Variant,
  ) {
    const { words } = arena;
    this.#deques = Array.from({ length: partitions }, (_, partition) => dequeOf(partition));
    for (const deque of this.#deques) words[deque + Deque.quota] = QuotaId.firstBroker;
    words[Control.partitionCount] = partitions;
    this.#detacher = new Detacher(words, (_, batches) => {
      if (batches.length === 0) return;
      for (const batch of batches) this.records += words[batch + Batch.count];
      this.#held.push({ batches, untilMs: this.#nowMs + memories[memory].holdMs });
    });
    this.#room = new BufferWaiters(words, (slot) => {
      Atomics.add(words, slotAt(slot) + Slot.signal, 1);
      Atomics.notify(words, slotAt(slot) + Slot.signal);
    });
    this.#ticker = new ClockTicker(words);
    if (variant === 'global') this.#globalLocker = new Locker(arena, DRAINER_SLOT);
  }

  poll(nowMs: number): void {
    this.#nowMs = nowMs;
    this.#ticker.poll(nowMs);
    for (const slot of this.slots) {
      const blocks = Atomics.exchange(this.steering, Steering.wants + slot, 0);
      if (blocks > 0) this.#room.join(slot, QuotaId.firstBroker, blocks);
    }
    const lingerIsOver = nowMs >= this.#lingerEndsMs;
    if (lingerIsOver) this.#lingerEndsMs = nowMs + LINGER_MS;
    this.#detach(lingerIsOver || this.#room.threadCount > 0);
    this.#free(nowMs);
    this.#room.serve(nowMs);
  }

  /** Once the writers are done, leaves the arena as new. Throws if a block is missing. */
  finish(): void {
    this.#detach(true);
    this.#free(Number.POSITIVE_INFINITY);
    for (const slot of this.slots) this.#room.forget(slot);
    this.#room.serve(this.#nowMs);
    const missing = this.arena.blockCount - this.arena.words[Control.freeBlocks];
    if (missing !== 0) throw new Error(`${missing} blocks were not returned to the pool.`);
  }

  #detach(all: boolean): void {
    this.#globalLocker?.lock(GLOBAL_LOCK);
    takeReadyDeques(this.arena.words, (deque) => this.#detacher.detach(deque, all));
    if (all) for (const deque of this.#deques) this.#detacher.detach(deque, true);
    if (this.#globalLocker) unlock(this.arena.words, GLOBAL_LOCK);
  }

  #free(nowMs: number): void {
    const due = this.#held.filter(({ untilMs }) => untilMs <= nowMs);
    this.#held = this.#held.slice(due.length);
    for (const { batches } of due) for (const batch of batches) freeChain(this.arena, batch);
    if (due.length > 0) this.#room.onAcknowledged(QuotaId.firstBroker, this.#nowMs);
  }
}
