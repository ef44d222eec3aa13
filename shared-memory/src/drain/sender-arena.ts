import { ClockTicker } from '../append/clock';
import { Arena } from '../arena';
import { Area, Control, Gauge, LATENCY_SAMPLES, type State } from '../layout';
import { BufferWaiters } from '../memory/buffer-waiters';
import { SenderTopics } from '../metadata/sender-topics';
import { DetachedBatches } from './batch-reader';
import { SenderDeques } from './sender-deques';
import { ThreadSlot } from './thread-slot';
import { WakeUpListener } from './wake-up';

/** The arena's face for the sender. Nothing that it gives out exposes a word of the layout. */
export class SenderArena {
  readonly deques: SenderDeques;
  readonly batches: DetachedBatches;
  readonly topics: SenderTopics;
  readonly ticker: ClockTicker;
  readonly #arena: Arena;

  constructor(buffer: SharedArrayBuffer) {
    const arena = new Arena(buffer);
    this.#arena = arena;
    this.deques = new SenderDeques(arena);
    this.batches = new DetachedBatches(arena);
    this.topics = new SenderTopics(arena);
    this.ticker = new ClockTicker(arena.words);
  }

  get state(): State {
    return this.#arena.state;
  }

  /** A deque's appends are sure to see the new state once the deque has been fenced or emptied. */
  advance(state: State): void {
    this.#arena.advance(state);
  }

  /** Admits the records of this transaction, or with 0 of none. Appends see it as they see `advance`. */
  setOpenTransaction(transaction: number): void {
    this.#arena.setOpenTransaction(transaction);
  }

  /** Whether a thread has refused one of this transaction's records. */
  isAbortOnly(transaction: number): boolean {
    return Atomics.load(this.#arena.words, Control.abortOnlyTransaction) === transaction;
  }

  /** Whether a writer was refused memory since the last call. */
  takeStarved(): boolean {
    return Atomics.exchange(this.#arena.words, Control.starved, 0) !== 0;
  }

  threadSlot(slot: number): ThreadSlot {
    return new ThreadSlot(this.#arena.words, this.#arena.floats, slot);
  }

  createWaiters(wake: (slot: number, quota: number) => void): BufferWaiters {
    return new BufferWaiters(this.#arena.words, wake);
  }

  createWakeUpListener(onWake: () => void): WakeUpListener {
    return new WakeUpListener(this.#arena.words, onWake);
  }

  gauge(gauge: Gauge): number {
    return this.#arena.gauge(gauge);
  }

  setGauge(gauge: Gauge, value: number): void {
    this.#arena.setGauge(gauge, value);
  }

  addToGauge(gauge: Gauge, amount: number): void {
    this.#arena.addToGauge(gauge, amount);
  }

  countDeliveredBatch(recordCount: number, byteLength: number, latencyMs: number): void {
    const arena = this.#arena;
    arena.floats[Area.latencies / 2 + (arena.gauge(Gauge.batches) % LATENCY_SAMPLES)] = latencyMs;
    arena.addToGauge(Gauge.batches, 1);
    arena.addToGauge(Gauge.batchBytes, byteLength);
    arena.addToGauge(Gauge.delivered, recordCount);
  }
}
