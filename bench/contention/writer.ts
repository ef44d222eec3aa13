import {
  Accumulator,
  Append,
  Arena,
  blocksNeededBy,
  Clock,
  Control,
  type Draft,
  dequeAt,
  MAX_TOPICS,
  Slot,
  slotAt,
} from '@millrace/shared-memory';
import { Route } from '../../packages/producer/src/session/route';
import { Sticky } from '../../packages/producer/src/session/sticky';
import { BATCH_BYTES, Phase, Steering, type Task, type TaskResult, VALUE_BYTES } from './scenario';

const LOOK_UP_EVERY_MS = 5;
const waitsMs = new Float32Array(2 ** 20);

export const dequeOf = (partition: number): number => dequeAt(MAX_TOPICS + partition);

/** One thread's way into the arena, as the product has it. The weaker variants override `append`. */
export class Writer {
  protected readonly accumulator: Accumulator;
  protected readonly words: Int32Array;
  protected readonly slot: number;
  protected readonly steering: Int32Array;
  readonly #sticky: Sticky;
  readonly #route: Route;
  readonly #clock: Clock;
  readonly #counters: Float64Array;
  #lockWaitMs = 0;
  #waits = 0;

  constructor({ arena: buffer, slot, steering, partitions }: Task) {
    const arena = new Arena(buffer);
    this.accumulator = new Accumulator(arena, { slot, writer: slot }, BATCH_BYTES);
    this.words = arena.words;
    this.slot = slot;
    this.steering = steering;
    this.#sticky = new Sticky(arena.words, this.accumulator.pool, slot, BATCH_BYTES);
    this.#route = new Route(arena, 'trial', 0);
    this.#route.deques = Int32Array.from({ length: partitions }, (_, partition) => dequeOf(partition));
    this.#clock = new Clock(arena.words);
    this.#counters = arena.floats.subarray(slotAt(slot) / 2, (slotAt(slot) + Slot.grants) / 2);
    for (const field of [Slot.acquisitions, Slot.contended, Slot.waitMs]) this.#counters[field / 2] = 0;
  }

  get running(): boolean {
    return Atomics.load(this.steering, Steering.phase) === Phase.running;
  }

  /** False if the trial ended while the record waited for memory. */
  write(partition: number, draft: Draft): boolean {
    this.#clock.update();
    draft.timestamp = this.#clock.nowMs;
    draft.measure(false);
    const written = this.append(dequeOf(partition), draft);
    // The product keeps only a sum of its lock waits. Each step in that sum is one wait.
    const lockWaitMs = this.#counters[Slot.waitMs / 2];
    if (lockWaitMs !== this.#lockWaitMs) {
      this.noteWait(lockWaitMs - this.#lockWaitMs);
      this.#lockWaitMs = lockWaitMs;
    }
    return written;
  }

  writeKeyless(draft: Draft): boolean {
    const written = this.write(this.#sticky.partitionOf(this.#route), draft);
    this.#route.stickyBytes += VALUE_BYTES;
    return written;
  }

  finish(records: number): TaskResult {
    return {
      records,
      acquisitions: this.#counters[Slot.acquisitions / 2],
      contended: this.#counters[Slot.contended / 2],
      waitsMs: waitsMs.slice(0, this.#waits),
    };
  }

  protected append(deque: number, draft: Draft): boolean {
    const generation = this.words[Control.generation];
    for (;;) {
      const result = this.accumulator.tryAppend(deque, draft, generation);
      if (result === Append.done) return true;
      if (result === Append.needsBatch && this.moveOn())
        return this.append(dequeOf(this.#route.stickyPartition), draft);
      draft.measure(true);
      if (this.accumulator.appendWithMemory(deque, draft, generation) === Append.done) return true;
      if (!this.waitForRoom(draft)) return false;
    }
  }

  /** For when a batch has ended. Returns whether this thread's keyless records now go elsewhere. */
  protected moveOn(): boolean {
    return this.#sticky.moveOn(this.#route);
  }

  /** Queues in the product's `RoomQueue`, which the drainer serves. */
  protected waitForRoom(draft: Draft): boolean {
    const startMs = performance.now();
    const signal = slotAt(this.slot) + Slot.signal;
    const seen = Atomics.load(this.words, signal);
    Atomics.store(this.steering, Steering.wants + this.slot, blocksNeededBy(draft));
    let granted = false;
    do granted = Atomics.wait(this.words, signal, seen, LOOK_UP_EVERY_MS) !== 'timed-out';
    while (!granted && this.running);
    this.noteWait(performance.now() - startMs);
    return granted;
  }

  protected noteWait(ms: number): void {
    if (this.#waits < waitsMs.length) waitsMs[this.#waits++] = ms;
  }
}
