import type { Failure } from '@millrace/contract';
import {
  type Arena,
  Batch,
  chunksOf,
  Deque,
  Detacher,
  dequesInUse,
  Gauge,
  isVacant,
  marksOf,
  NONE,
  recoverFrom,
} from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import type { Ledger } from './incomplete-batches';
import { BatchPayload, type PayloadServices } from './payload';
import type { Route, Routes, Target } from './topics';

/** Waits until each of some deques has been emptied once. */
interface Sweep {
  deques: Set<number>;
  done(): void;
}

/** Moves batches from the deques to the core: full ones at once, and open ones when they are asked for. */
export class Intake {
  /** The earliest that a batch noticed now can have been opened, as far as lingering goes. */
  noticedAtMs = 0;
  readonly #detacher: Detacher;
  readonly #sweeps = new Set<Sweep>();
  /** Topics with staged records. */
  readonly #staged = new Set<Route>();

  constructor(
    private readonly arena: Arena,
    private readonly core: SenderCore,
    private readonly routes: Routes,
    private readonly ledger: Ledger,
    private readonly services: PayloadServices,
  ) {
    this.#detacher = new Detacher(arena.words, (deque, batches, emptied) =>
      this.#onBatches(deque, batches, emptied),
    );
  }

  get oldestStagedAtMs(): number {
    return [...this.#staged].reduce((oldest, { staging }) => Math.min(oldest, staging.oldestAtMs), Infinity);
  }

  /** For a deque that a writer has announced. */
  look(deque: number): void {
    const { words } = this.arena;
    this.#collect(deque);
    const head = Atomics.load(words, deque + Deque.head);
    const hasSealed =
      head !== NONE && (head !== words[deque + Deque.tail] || words[deque + Deque.openTag] === 0);
    const isSwept = this.#sweeps.size > 0 && [...this.#sweeps].some((sweep) => sweep.deques.has(deque));
    if (hasSealed || isSwept) this.take(deque, isSwept);
    else this.#noteOpenBatch(this.routes.targetOf(deque));
  }

  take(deque: number, all: boolean): void {
    const { route, partition } = this.routes.targetOf(deque);
    if (partition && route.phase !== 'direct') return;
    this.arena.setGauge(Gauge.busy, 1);
    this.#detacher.detach(deque, all);
  }

  /** Calls back once every record that is in a deque now has been settled, with the first failure among them. */
  flush(done: (failure: Failure | null) => void): void {
    const sweep: Sweep = { deques: new Set(), done: this.ledger.beginFlush(done) };
    for (const deque of dequesInUse(this.arena.words)) {
      // A hand-over that ended before now says nothing of what was appended since.
      this.#collect(deque);
      if (!isVacant(this.arena.words, deque)) sweep.deques.add(deque);
    }
    if (sweep.deques.size === 0) sweep.done();
    else this.#sweeps.add(sweep);
    for (const deque of [...sweep.deques]) this.take(deque, true);
  }

  onTopicChanged(topic: Topic): void {
    const route = this.routes.publish(topic);
    if (route?.phase !== 'staging') return;
    // From here an append that locks the staging deque finds itself stale, and goes to a partition.
    this.#collect(route.stagingDestination.deque);
    route.phase = 'sealing';
    this.take(route.stagingDestination.deque, true);
  }

  /** Returns how many locks the dead writer had stranded. */
  recoverFrom(slot: number): number {
    this.arena.setGauge(Gauge.busy, 1);
    const locks = recoverFrom(this.arena, this.#detacher, slot);
    // It may have died between an append and announcing it.
    for (const deque of dequesInUse(this.arena.words)) this.look(deque);
    return locks;
  }

  /** Asks for staged topics' metadata and expires their records. Returns when it must be called again. */
  tendStaged(nowMs: number, veto: Failure | null): number {
    const { deliveryTimeoutMs } = this.core.context.settings;
    let nextMs = Infinity;
    for (const route of this.#staged) {
      const { staging } = route;
      if (veto) this.#failStaged(route, veto);
      if (staging.openSinceMs + deliveryTimeoutMs <= nowMs) this.take(route.stagingDestination.deque, true);
      staging.expire(nowMs);
      if (staging.oldestAtMs === Infinity) {
        this.#unstage(route);
        continue;
      }
      staging.withdraw ??= this.core.metadata.describe(route.topic.name, (refusal) => {
        staging.withdraw = null;
        const problem = refusal ?? route.problem;
        if (problem) this.#failStaged(route, problem);
      });
      const dueMs = staging.oldestAtMs + deliveryTimeoutMs;
      if (dueMs > nowMs) nextMs = Math.min(nextMs, dueMs);
    }
    return nextMs;
  }

  #failStaged(route: Route, error: Failure): void {
    this.take(route.stagingDestination.deque, true);
    route.staging.failAll(error);
  }

  #unstage(route: Route): void {
    route.staging.withdraw?.();
    route.staging.withdraw = null;
    this.#staged.delete(route);
  }

  #collect(deque: number): void {
    if (!this.#detacher.isAwaited(deque)) return;
    this.arena.setGauge(Gauge.busy, 1);
    this.#detacher.collect(deque);
  }

  #onBatches(deque: number, batches: number[], emptied: boolean): void {
    const target = this.routes.targetOf(deque);
    const { route, partition } = target;
    const holder = partition ?? route.staging;
    for (const batch of batches) {
      this.routes.follow(deque, batch);
      const payload = this.#payloadOf(batch, target, Math.min(holder.openSinceMs, this.noticedAtMs));
      holder.openSinceMs = Infinity;
      if (partition && route.phase === 'direct') this.core.enqueue(partition, payload);
      else if (partition) route.early.push([partition, payload]);
      else route.staging.batches.push(payload);
    }
    this.#noteOpenBatch(target);
    if (!emptied) return;
    for (const sweep of this.#sweeps) {
      if (!sweep.deques.delete(deque) || sweep.deques.size > 0) continue;
      this.#sweeps.delete(sweep);
      sweep.done();
    }
    if (!partition && route.phase === 'sealing') this.#goDirect(route);
  }

  #goDirect(route: Route): void {
    route.phase = 'direct';
    route.staging.distribute(route.destinations.slice(0, route.published));
    this.#unstage(route);
    for (const [partition, payload] of route.early.splice(0)) this.core.enqueue(partition, payload);
    for (const { deque } of route.destinations) this.look(deque);
  }

  #noteOpenBatch({ route, partition, destination }: Target): void {
    const { deque } = destination;
    const holder = partition ?? route.staging;
    const hasRecords =
      Atomics.load(this.arena.words, deque + Deque.head) !== NONE || this.#detacher.isAwaited(deque);
    const sinceMs = hasRecords ? Math.min(holder.openSinceMs, this.noticedAtMs) : Infinity;
    if (partition) this.core.setOpenSince(partition, sinceMs);
    else route.staging.openSinceMs = sinceMs;
    if (route.phase !== 'direct' && route.staging.oldestAtMs !== Infinity) this.#staged.add(route);
  }

  #payloadOf(batch: number, { destination }: Target, createdAtMs: number): BatchPayload {
    const { arena } = this;
    const lease = this.ledger.open(batch, createdAtMs);
    const payload = new BatchPayload(
      this.services,
      lease,
      destination,
      arena.words[batch + Batch.count],
      () => marksOf(arena, batch),
    );
    payload.fill({
      chunks: chunksOf(arena, batch),
      baseTimestamp: arena.floats[(batch + Batch.baseTimestamp) >> 1],
      maxTimestamp: arena.floats[(batch + Batch.maxTimestamp) >> 1],
    });
    return payload;
  }
}
