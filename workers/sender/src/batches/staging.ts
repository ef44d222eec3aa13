import { becauseOf, type Failure, failure } from '@millrace/contract';
import type { SenderArena } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import type { Collector } from './collector';
import type { BatchPayload } from './payload';
import { type PlacementParts, StagedPlacement } from './placement';
import type { TopicState, Topics } from './topics';

/** A review visits every topic with staged records, so the pause between reviews grows with their number. */
const REVIEW_PAUSE_MS_PER_TOPIC = 0.01;
/** A review that has failed this many records leaves the rest to the next step, so that other topics keep moving. */
const MAX_EXPIRED_PER_STEP = 16_384;
/** A broker that is creating a topic on demand reports it as missing at first. */
const AUTO_CREATION_MS = 1000;

/** A topic whose staged records wait for its metadata. */
interface Wait {
  /** Set while the core has been asked for the metadata. */
  withdraw: (() => void) | null;
  /** When the cluster first answered that it has no such topic. */
  missingSinceMs: number;
  /** The last reason for the wait that was put into the topic's statistics. */
  cause: Failure | null;
}

interface Parts extends PlacementParts {
  arena: SenderArena;
  core: SenderCore;
  topics: Topics;
  collector: Collector;
  wake(): void;
  onQuotasMoved(): void;
  onProblem(topicIndex: number, problem: Failure): void;
}

/** Looks after the records that were accepted before their topic's metadata was known. */
export class Staging {
  #oldestWaitingAtMs = Infinity;
  readonly #waits = new Map<TopicState, Wait>();
  readonly #placements = new Map<TopicState, Generator<void, BatchPayload[]>>();
  #mayReviewAtMs = 0;
  #expiredRecords = 0;

  constructor(private readonly parts: Parts) {}

  get oldestAtMs(): number {
    let oldest = this.#oldestWaitingAtMs;
    for (const state of this.#placements.keys()) oldest = Math.min(oldest, state.oldestStagedAtMs);
    return oldest;
  }

  /** The threads have been told of the topic's partitions. */
  onPublished(state: TopicState): void {
    if (state.phase !== 'staging') return;
    const { deque } = state.stagingDeque;
    // A hand-over that ended before now may have been followed by more staged records.
    this.parts.arena.deques.collectHandOver(deque);
    // An append that locks the staging deque after this take finds its metadata stale, and goes to a partition.
    state.phase = 'sealing';
    this.parts.collector.takeAll(deque);
  }

  onStaged(state: TopicState, emptied: boolean): void {
    if (state.phase === 'sealing' && emptied) this.#beginPlacing(state);
    if (state.phase === 'placing' || state.phase === 'direct' || state.oldestStagedAtMs === Infinity) return;
    this.#oldestWaitingAtMs = Math.min(this.#oldestWaitingAtMs, state.oldestStagedAtMs);
    if (this.#waits.has(state)) return;
    const wait: Wait = { withdraw: null, missingSinceMs: Infinity, cause: null };
    this.#waits.set(state, wait);
    this.#askForMetadata(state, wait);
  }

  /** Places and expires staged records. A veto fails them all. Returns when it must be called again at the latest. */
  poll(nowMs: number, veto: Failure | null): number {
    for (const [state, placement] of this.#placements) {
      let step = placement.next();
      while (veto && !step.done) step = placement.next();
      if (step.done) this.#goDirect(state, step.value);
      else this.parts.wake();
    }
    if (this.#waits.size === 0) return Infinity;
    if (!veto && nowMs < this.#mayReviewAtMs) return this.#mayReviewAtMs;
    this.#expiredRecords = 0;
    this.#oldestWaitingAtMs = Infinity;
    let nextMs = Infinity;
    for (const [state, wait] of this.#waits) {
      if (veto) this.#failAll(state, veto);
      nextMs = Math.min(nextMs, this.#review(state, wait, nowMs));
    }
    if (this.#expiredRecords >= MAX_EXPIRED_PER_STEP) this.parts.wake();
    this.#mayReviewAtMs = nowMs + Math.floor(this.#waits.size * REVIEW_PAUSE_MS_PER_TOPIC);
    return nextMs;
  }

  /** Returns when the topic next needs a review. */
  #review(state: TopicState, wait: Wait, nowMs: number): number {
    const { arena, core, topics, onProblem } = this.parts;
    const { deliveryTimeoutMs, allowAutoTopicCreation } = core.context.settings;
    this.#expire(state, nowMs);
    arena.deques.setOldest(state.stagingDeque.deque, state.oldestUnplacedAtMs);
    if (state.oldestStagedAtMs === Infinity) {
      this.#endWait(state);
      return Infinity;
    }
    this.#oldestWaitingAtMs = Math.min(this.#oldestWaitingAtMs, state.oldestStagedAtMs);
    this.#askForMetadata(state, wait);
    const cause = core.causeOfMissingMetadata(state.topic);
    if (cause && cause !== wait.cause) onProblem(state.index, cause);
    wait.cause = cause;
    if (state.topic.lastError) wait.missingSinceMs = Math.min(wait.missingSinceMs, nowMs);
    if (nowMs >= wait.missingSinceMs + (allowAutoTopicCreation ? AUTO_CREATION_MS : 0))
      topics.markMissing(state);
    // If the time has passed, the records are behind a lock, and its owner will wake the sender.
    const deadlineMs = state.oldestStagedAtMs + deliveryTimeoutMs;
    return deadlineMs > nowMs ? deadlineMs : Infinity;
  }

  #expire(state: TopicState, nowMs: number): void {
    const { topic, staged } = state;
    if (this.#timeoutOf(topic, state.stagingOpenSinceMs, nowMs))
      this.parts.collector.takeAll(state.stagingDeque.deque);
    while (state.phase !== 'placing' && this.#expiredRecords < MAX_EXPIRED_PER_STEP) {
      const timeout = staged.length > 0 && this.#timeoutOf(topic, staged[0].createdAtMs, nowMs);
      if (!timeout) return;
      const batch = staged.shift() as BatchPayload;
      this.#expiredRecords += batch.recordCount;
      batch.fail(timeout);
    }
  }

  /** The failure for records that were staged at `sinceMs`, if they have waited too long. */
  #timeoutOf(topic: Topic, sinceMs: number, nowMs: number): Failure | null {
    const { core } = this.parts;
    const { deliveryTimeoutMs } = core.context.settings;
    if (sinceMs + deliveryTimeoutMs > nowMs) return topic.unknownTopicTimeoutOf(sinceMs);
    const message = `Topic "${topic.name}": no metadata within ${deliveryTimeoutMs} ms, so its records were not sent. Check the brokers and the topic's name.`;
    return becauseOf(failure('METADATA_TIMEOUT', message), core.causeOfMissingMetadata(topic));
  }

  #askForMetadata(state: TopicState, wait: Wait): void {
    if (state.phase !== 'staging') return;
    wait.withdraw ??= this.parts.core.metadata.describe(state.topic.name, (refusal) => {
      wait.withdraw = null;
      const problem = refusal ?? state.problem;
      // Each staged batch has a timeout of its own, so the end of this wait's is no reason to fail them all.
      if (problem && problem.code !== 'METADATA_TIMEOUT') this.#failAll(state, problem);
      // The next review ends the wait, or asks again for records that are still behind a lock.
      this.parts.wake();
    });
  }

  #failAll(state: TopicState, error: Failure): void {
    this.parts.collector.takeAll(state.stagingDeque.deque);
    if (state.phase !== 'placing') for (const batch of state.staged.splice(0)) batch.fail(error);
  }

  #endWait(state: TopicState): void {
    this.#waits.get(state)?.withdraw?.();
    this.#waits.delete(state);
    if (this.#waits.size === 0) this.#oldestWaitingAtMs = Infinity;
  }

  #beginPlacing(state: TopicState): void {
    this.#endWait(state);
    state.phase = 'placing';
    this.#placements.set(state, new StagedPlacement(state, this.parts).run());
    this.parts.wake();
  }

  #goDirect(state: TopicState, placed: BatchPayload[]): void {
    const { arena, collector, onQuotasMoved } = this.parts;
    this.#placements.delete(state);
    state.phase = 'direct';
    arena.deques.setOldest(state.stagingDeque.deque, Infinity);
    for (const payload of [...placed, ...state.behindStaged.splice(0)]) {
      const { partition, deque } = payload.destination;
      if (partition) {
        payload.lease.chargeTo(arena.deques.quota(deque));
        collector.pass(payload);
        arena.deques.setOldest(deque, partition.oldestAtMs);
      } else {
        const message = `Topic "${state.topic.name}" has partitions 0 to ${state.publishedPartitions - 1}, and a record named another. Use one of those, or leave partition out.`;
        payload.fail(failure('INVALID_PARTITION', message));
      }
    }
    onQuotasMoved();
  }
}
