import type { SenderArena, SenderDeques } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Partition } from '../core/topic';
import type { IncompleteBatches } from './incomplete-batches';
import { BatchPayload, type PayloadServices } from './payload';
import type { Intake } from './spool/intake';
import type { TopicDeque, TopicState, Topics } from './topics';

interface Parts {
  arena: SenderArena;
  core: SenderCore;
  /** With a spool, every batch goes here in place of the core. */
  intake: Intake | null;
  topics: Topics;
  incomplete: IncompleteBatches;
  services: PayloadServices<BatchPayload>;
  /** A topic's staging deque was looked at. `emptied` says that all its batches were taken. */
  onStaged(state: TopicState, emptied: boolean): void;
  /** Blocks have moved from one quota to another. */
  onQuotasMoved(): void;
}

/** Moves batches from the deques to the core or the spool: full ones at once, and open ones when they are asked for. */
export class Collector {
  /** The earliest that a batch noticed now can have been opened, as far as lingering goes. */
  noticedAtMs = 0;
  /** Sweeps are numbered from 1. A sweep ends once each deque that held records at its start has been emptied. */
  lastSweep = 0;
  /** The deques that sweeps wait for, each with the first such sweep. They are in the order of those sweeps. */
  readonly #unswept = new Map<number, number>();
  readonly #deques: SenderDeques;

  constructor(private readonly parts: Parts) {
    this.#deques = parts.arena.deques;
    this.#deques.onBatches = (deque, batches, emptied) => this.#onBatches(deque, batches, emptied);
  }

  get lastEndedSweep(): number {
    return (this.#unswept.values().next().value ?? this.lastSweep + 1) - 1;
  }

  /** Looks at a deque that a writer has announced. */
  readonly look = (deque: number): void => {
    this.#deques.collectHandOver(deque);
    const isSwept = this.#unswept.has(deque);
    if (isSwept || this.#deques.hasSealedBatch(deque)) this.#deques.detach(deque, isSwept);
    else {
      const source = this.parts.topics.dequeAt(deque);
      if (source) this.#noteOpenBatch(source, false);
    }
  };

  /** Takes all of a deque's batches: at once, or when the writer that holds its lock lets go. */
  takeAll(deque: number): void {
    this.#deques.detach(deque, true);
  }

  /** Hands on a batch that no staged record has to precede. */
  pass(payload: BatchPayload): void {
    const { core, intake } = this.parts;
    if (intake) intake.add(payload);
    else core.enqueue(payload.destination.partition as Partition, payload);
  }

  /** Empties every deque. A barrier also passes through the locks of those that are empty already. */
  sweep(isBarrier: boolean): void {
    const deques = this.#deques;
    const sweep = ++this.lastSweep;
    for (const deque of deques.occupied(isBarrier)) {
      if (!this.#unswept.has(deque)) this.#unswept.set(deque, sweep);
      deques.detach(deque, true);
    }
  }

  recoverFrom(slot: number): void {
    const deques = this.#deques;
    deques.recoverFrom(slot);
    // The thread may have died between an append and announcing it.
    for (const deque of deques.occupied(false)) this.look(deque);
  }

  #onBatches(deque: number, batches: number[], emptied: boolean): void {
    const { arena, intake, topics, incomplete, services, onQuotasMoved } = this.parts;
    const source = topics.dequeAt(deque);
    if (emptied) this.#unswept.delete(deque);
    if (!source) return;
    const { state, partition } = source;
    topics.noteUse(state);
    let openSinceMs = this.#openSinceMs(source);
    for (const batch of batches) {
      // The deque's quota may have changed since the batch got its blocks.
      if (arena.batches.chargeTo(batch, this.#deques.quota(deque))) onQuotasMoved();
      const lease = incomplete.add(batch, state.topic.name, Math.min(openSinceMs, this.noticedAtMs));
      const payload = new BatchPayload(
        services,
        lease,
        source,
        arena.batches.recordCount(batch),
        arena.batches.byteLength(batch),
        null,
      );
      openSinceMs = Infinity;
      if (partition && state.phase !== 'direct') state.behindStaged.push(payload);
      else if (partition || intake) this.pass(payload);
      else state.staged.push(payload);
    }
    this.#noteOpenBatch(source, emptied, openSinceMs);
  }

  /** When the deque's open batch was first noticed, or Infinity. */
  #openSinceMs({ state, partition, deque }: TopicDeque): number {
    return (
      this.parts.intake?.openSinceMs(deque) ?? (partition ? partition.openSinceMs : state.stagingOpenSinceMs)
    );
  }

  #noteOpenBatch(source: TopicDeque, emptied: boolean, knownSinceMs = this.#openSinceMs(source)): void {
    const { core, intake } = this.parts;
    const { state, partition, deque } = source;
    const sinceMs = this.#deques.isEmpty(deque) ? Infinity : Math.min(knownSinceMs, this.noticedAtMs);
    if (intake) intake.setOpenSince(source, sinceMs);
    else if (partition) core.setOpenSince(partition, sinceMs);
    if (!partition) {
      state.stagingOpenSinceMs = sinceMs;
      this.parts.onStaged(state, emptied);
    }
    this.#deques.setOldest(
      deque,
      partition ? Math.min(partition.oldestAtMs, sinceMs) : state.oldestUnplacedAtMs,
    );
  }
}
