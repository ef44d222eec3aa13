import type { Failure, SenderMessage, Settings, ThreadMessage } from '@millrace/contract';
import { type BufferWaiters, Gauge, NO_TOPIC, type SenderArena, State } from '@millrace/shared-memory';
import type { Host } from '../core/host';
import { SenderCore } from '../core/sender-core';
import { Closing } from './closing';
import { Collector } from './collector';
import { Flushes } from './flushes';
import { IdleTopics } from './idle-topics';
import { IncompleteBatches } from './incomplete-batches';
import { Outcomes } from './outcomes';
import type { BatchPayload } from './payload';
import { Requests } from './requests';
import { Spool } from './spool/spool';
import { Staging } from './staging';
import type { Port, Surroundings } from './surroundings';
import type { ThreadLink } from './thread-link';
import { Threads } from './threads';
import { Topics } from './topics';
import { TransactionBarrier } from './transaction-barrier';

/** If a step is due within this time and the linger, a newly opened batch need not wake the sender. */
const MAX_DOZE_MS = 5;

/** Joins the arena and the threads to the core. All work happens in `step`, and none of it waits. */
export class Sender {
  readonly core: SenderCore;
  readonly topics: Topics;
  readonly #threads: Threads;
  readonly #waiters: BufferWaiters;
  readonly #incomplete: IncompleteBatches;
  readonly #outcomes: Outcomes;
  readonly #idleTopics: IdleTopics;
  readonly #collector: Collector;
  readonly #staging: Staging;
  readonly #spool: Spool | null;
  readonly #flushes: Flushes;
  readonly #transaction: TransactionBarrier | null;
  readonly #requests: Requests;
  readonly #events: (() => void)[] = [];
  #closing: Closing | null = null;
  #dozingSinceMs = Infinity;

  constructor(
    private readonly arena: SenderArena,
    settings: Settings,
    creatorPort: Port,
    private readonly surroundings: Surroundings,
  ) {
    const { wake, nowMs, dateMs, random, status, disk } = surroundings;
    const core = new SenderCore(settings, this.#host());
    const threads = new Threads(arena, creatorPort, settings.bufferBytes, nowMs, {
      onJoin: (link) => {
        link.promiseFreeFailuresSeen = this.#outcomes.promiseFreeFailures;
        link.unspooledFailuresSeen = this.#outcomes.unspooledFailures;
      },
      onMessage: (link, message) => this.#defer(() => this.#onMessage(link, message)),
      onDeath: (link) => this.#defer(() => this.#onDeath(link)),
    });
    const waiters = arena.createWaiters((slot, quota) => this.#offerRoom(slot, quota));
    const onQuotasMoved = (): void => waiters.dismissAll();
    const incomplete = new IncompleteBatches(arena.batches, () => {
      if (waiters.threadCount > 0) wake();
    });
    const onProblem = (topicIndex: number, { code, message }: Failure): void =>
      arena.topics.counters.setLastError(topicIndex, { code, message, atMs: dateMs() });
    const onFailure = (topicIndex: number, failure: Failure): void => {
      if (topicIndex !== NO_TOPIC) onProblem(topicIndex, failure);
      status.note(failure, 'error');
      this.#transaction?.onRecordFailed(failure);
    };
    const outcomes = new Outcomes({ arena, incomplete, threads, waiters, surroundings, onFailure });
    const topics = new Topics(arena, core, {
      onProblem,
      isSpooled: (topic) => this.#spool?.holds(topic) ?? false,
      batchesOf: ({ queue }, deque) =>
        this.#spool?.intake.batchesOf(deque) ?? queue.map(({ payload }) => payload as BatchPayload),
      onQuotaChanged: (deque) => {
        // Only a detached batch can change its quota.
        if (!arena.deques.isEmpty(deque)) this.#collector.takeAll(deque);
        onQuotasMoved();
      },
    });
    const idleTopics = new IdleTopics(arena, topics);
    const common = { arena, core, topics, incomplete, services: outcomes, onQuotasMoved, onProblem };
    const takeAll = (deque: number): void => this.#collector.takeAll(deque);
    const spool =
      disk && new Spool({ arena, core, topics, outcomes, threads, surroundings, onProblem, takeAll }, disk);
    const collector = new Collector({
      ...common,
      intake: spool?.intake ?? null,
      onStaged: (state, emptied) => this.#staging.onStaged(state, emptied),
    });
    const flushes = new Flushes(collector, incomplete, spool);
    const later = (action: () => void): void => surroundings.afterPendingEvents(() => this.#defer(action));
    const transaction =
      core.transactions && new TransactionBarrier(arena, core.transactions, flushes, threads, later);
    const beforeReply = (): void => this.#publishStatus();
    this.core = core;
    this.#threads = threads;
    this.#waiters = waiters;
    this.#incomplete = incomplete;
    this.#outcomes = outcomes;
    this.#idleTopics = idleTopics;
    this.topics = topics;
    this.#collector = collector;
    this.#staging = new Staging({ ...common, collector, batchBytes: settings.batchBytes, random, wake });
    this.#spool = spool;
    this.#flushes = flushes;
    this.#transaction = transaction;
    this.#requests = new Requests({
      arena,
      core,
      topics,
      idleTopics,
      flushes,
      outcomes,
      threads,
      transaction,
      spool,
      beforeReply,
      nowMs,
    });
    wake();
  }

  /** Whether the next step is due so soon that only an urgent reason should bring it forward. */
  get isDozing(): boolean {
    return this.#dozingSinceMs !== Infinity;
  }

  admit(port: Port): void {
    this.#threads.admit(port);
  }

  postToCreator(message: SenderMessage): void {
    this.#threads.creator.post(message);
  }

  /** For a bug in the sender. We are a guest in the user's process, so only the producer ends. */
  die(cause: Failure): void {
    this.surroundings.status.note(cause, 'error');
    this.surroundings.status.publish(this.core, cause);
    this.#stop(State.failed);
  }

  /** Does all that is due. Returns when it must be called again at the latest. */
  step(): number {
    const { arena, core } = this;
    const collector = this.#collector;
    const waiters = this.#waiters;
    const spool = this.#spool;
    const nowMs = this.surroundings.nowMs();
    const tickAtMs = arena.ticker.poll(nowMs);
    this.#outcomes.nowMs = nowMs;
    collector.noticedAtMs = Math.min(nowMs, this.#dozingSinceMs);
    arena.deques.takeReady(collector.look);
    collector.noticedAtMs = nowMs;
    this.#repairInterruptedAppends();
    if (this.#events.length > 0) for (const event of this.#events.splice(0)) event();
    if (arena.takeStarved() || waiters.threadCount > 0) {
      core.endLinger(nowMs);
      spool?.intake.endLinger();
    }

    this.#idleTopics.poll(nowMs);
    const closeAtMs = this.#closing?.poll(nowMs) ?? Infinity;
    this.#flushes.sweep();
    const stagedAtMs = this.#staging.poll(nowMs, core.context.fatal ?? core.transactions?.refusal ?? null);
    spool?.pollBacklog(nowMs);
    const coreAtMs = core.poll(nowMs);
    const spoolAtMs = spool?.pollDisk(nowMs) ?? Infinity;
    const waitersAtMs = waiters.serve(nowMs);
    const reportsAtMs = this.#threads.reports.poll(nowMs);

    this.#publishStatus();
    this.#threads.postReceipts();
    if (this.#incomplete.oldestSerial === Infinity) arena.deques.markIdle();
    this.#flushes.finish();
    if (this.#flushes.needsSweep) this.surroundings.wake();
    if (this.#closing?.isOver) this.#stop(State.closed);

    const nextMs = Math.min(tickAtMs, closeAtMs, stagedAtMs, coreAtMs, spoolAtMs, waitersAtMs, reportsAtMs);
    const isSoon = nextMs - nowMs <= Math.min(MAX_DOZE_MS, core.context.settings.lingerMs);
    this.#dozingSinceMs = isSoon && waiters.threadCount === 0 ? nowMs : Infinity;
    return nextMs;
  }

  #host(): Host {
    const { connect, wake, nowMs, random, status } = this.surroundings;
    return {
      connect,
      wake,
      random,
      takeOpenBatch: (partition) => {
        if (partition.openSinceMs !== Infinity)
          this.#collector.takeAll(this.topics.dequeOf(partition) as number);
      },
      maySend: (partition, batch) => this.#spool?.maySend(partition, batch) ?? true,
      onTopicChanged: (topic) => {
        this.#idleTopics.beforePublishing(nowMs(), topic);
        const state = this.topics.publish(topic);
        if (state) this.#staging.onPublished(state);
      },
      onHealthChanged: (partition) => {
        this.topics.steer(partition);
        this.#spool?.onHealthChanged(partition);
      },
      onRetry: () => this.arena.addToGauge(Gauge.retries, 1),
      onProblem: (failure) => status.note(failure, 'warn'),
      log: (level, message) => status.log(level, message),
    };
  }

  #defer(event: () => void): void {
    this.#events.push(event);
    this.surroundings.wake();
  }

  #publishStatus(): void {
    const { arena, core } = this;
    const { dateMs, nowMs, status } = this.surroundings;
    const oldestAtMs = Math.min(
      core.oldestAtMs,
      this.#staging.oldestAtMs,
      this.#spool?.oldestAtMs ?? Infinity,
    );
    const clockOffsetMs = dateMs() - nowMs();
    arena.setGauge(Gauge.clockOffsetMs, clockOffsetMs);
    arena.setGauge(Gauge.oldestAtMs, oldestAtMs === Infinity ? 0 : oldestAtMs + clockOffsetMs);
    arena.setGauge(Gauge.waiters, this.#waiters.threadCount);
    status.publish(core, this.#spool?.refusal ?? (this.#closing?.veto ? null : core.context.fatal));
  }

  #offerRoom(slot: number, quota: number): void {
    const link = this.#threads.inSlot(slot) as ThreadLink;
    link.lastContactMs = this.surroundings.nowMs();
    link.post({ kind: 'room', quota });
    if (this.#closing) this.surroundings.wake();
  }

  #onMessage(link: ThreadLink, message: ThreadMessage): void {
    link.lastContactMs = this.surroundings.nowMs();
    link.pingedAtMs = Infinity;
    if (message.kind === 'wait') this.#waiters.join(link.slot.number, message.quota, message.blocks);
    else if (message.kind === 'stopWaiting') this.#waiters.leave(link.slot.number);
    else if (message.kind === 'withdraw') this.#requests.withdraw(link, message.id);
    else if (message.kind === 'reportRead') this.#threads.reports.onReportRead(link);
    else if (message.kind === 'failedRead') link.unreadRejections.onRead();
    else if (message.kind === 'secret') this.surroundings.onSecret(message);
    else if (message.kind === 'close') this.#close(link, message.timeoutMs, message.isExiting);
    else if (message.kind !== 'pong' && message.kind !== 'handled') this.#requests.answer(link, message);
  }

  /** A stack overflow leaves an append as a death would, but the thread lives on. */
  #repairInterruptedAppends(): void {
    for (const { slot } of this.#threads.all) {
      if (!slot.isInterrupted) continue;
      this.#collector.recoverFrom(slot.number);
      slot.resume();
    }
  }

  #onDeath(link: ThreadLink): void {
    if (link === this.#threads.creator) {
      this.#stop(State.failed);
      return;
    }
    this.#waiters.forget(link.slot.number);
    this.#collector.recoverFrom(link.slot.number);
    this.#transaction?.onDeath(link);
    this.#threads.remove(link);
  }

  #close(link: ThreadLink, timeoutMs: number, isExiting = false): void {
    link.isExiting ||= isExiting;
    if (isExiting) this.#threads.reports.fallback = link;
    const nowMs = this.surroundings.nowMs();
    const parts = {
      arena: this.arena,
      core: this.core,
      flushes: this.#flushes,
      incomplete: this.#incomplete,
      threads: this.#threads,
      waiters: this.#waiters,
      transaction: this.#transaction,
      spool: this.#spool,
    };
    this.#closing ??= new Closing(parts);
    this.#closing.endBy(nowMs + timeoutMs);
  }

  /** A thread that sees the last state may stop reading its port, so every message goes out before it. */
  #stop(state: State): void {
    const threads = this.#threads;
    if (state === State.closed) {
      threads.collectUnread();
      threads.reportAbandonedSends();
    }
    threads.postReceipts();
    for (const link of threads.all) threads.reports.postOverflow(link);
    this.arena.advance(state);
    for (const link of threads.all) link.hangUp();
    // The socket of a stalled broker may still hold a batch that has expired.
    if (state === State.closed) this.core.cluster.disconnectAll();
    this.surroundings.exit();
  }
}
