import type { Failure, SenderMessage, Settings, ThreadMessage } from '@millrace/contract';
import { type BufferWaiters, Gauge, type SenderArena, State } from '@millrace/shared-memory';
import type { Host } from '../core/host';
import { failingPolicy, keepingPolicy, type RetryPolicy } from '../core/retry-policy';
import { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import { Closing } from './closing';
import { Collector } from './collector';
import { Flushes } from './flushes';
import { IdleTopics } from './idle-topics';
import { IncompleteBatches } from './incomplete-batches';
import { Outcomes } from './outcomes';
import { Requests } from './requests';
import { Spool } from './spool/spool';
import { Staging } from './staging';
import { type BatchStore, memoryStore } from './store';
import type { Port, Surroundings } from './surroundings';
import type { ThreadLink } from './thread-link';
import { Threads } from './threads';
import { Topics } from './topics';
import { TransactionBarrier } from './transaction-barrier';
import { Warnings } from './warnings';

/** If a step is due within this time and the linger, a newly opened batch need not wake the sender. */
const MAX_UNNOTICED_MS = 5;
/** A broker that is creating a topic on demand reports it as missing at first. */
const AUTO_CREATION_MS = 1000;

const policyOf = ({ spool, unknownTopicTimeoutMs }: Settings): RetryPolicy =>
  spool ? keepingPolicy(spool.unknownTopicTimeoutMs) : failingPolicy(unknownTopicTimeoutMs);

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
  readonly #store: BatchStore;
  readonly #spool: Spool | null;
  readonly #warnings: Warnings;
  readonly #flushes: Flushes;
  readonly #transaction: TransactionBarrier | null;
  readonly #requests: Requests;
  readonly #events: (() => void)[] = [];
  #closing: Closing | null = null;
  #ignoringOpensSinceMs = Infinity;

  constructor(
    private readonly arena: SenderArena,
    settings: Settings,
    creatorPort: Port,
    private readonly surroundings: Surroundings,
  ) {
    const { wake, nowMs, dateMs, random, status, disk } = surroundings;
    const core = new SenderCore(settings, this.#host(), policyOf(settings));
    const threads = new Threads(arena, creatorPort, settings.bufferBytes, nowMs, {
      onJoin: (link) => {
        this.#outcomes.failures.markReported(link);
        this.#outcomes.unspooledFailures.markReported(link);
      },
      onMessage: (link, message) => this.#defer(() => this.#onMessage(link, message)),
      onDeath: (link) => this.#defer(() => this.#onDeath(link)),
    });
    const waiters = arena.createWaiters((slot, quota) => this.#offerRoom(slot, quota));
    const onQuotasMoved = (): void => waiters.dismissAll();
    const incomplete = new IncompleteBatches(arena.batches, () => {
      if (waiters.threadCount > 0) wake();
    });
    const topics = new Topics(arena, core, {
      dateMs,
      isSpooled: ({ name }) => spool?.backlog?.topics.has(name) ?? false,
      batchesOf: (source) => store.batchesOf(source),
      onQuotaChanged: (deque) => {
        // Only a detached batch can change its quota.
        if (!arena.deques.isEmpty(deque)) takeAll(deque);
        onQuotasMoved();
      },
    });
    const onFailure = (topic: Topic, failure: Failure): void => {
      topics.noteProblem(topic, failure);
      status.note(failure, 'error');
      this.#transaction?.onRecordFailed(failure);
    };
    const outcomes = new Outcomes({ arena, core, incomplete, threads, waiters, surroundings, onFailure });
    const idleTopics = new IdleTopics(arena, topics);
    const warnings = new Warnings(arena, threads, status);
    const takeAll = (deque: number): void => collector.takeAll(deque);
    const spool: Spool | null =
      disk && new Spool({ arena, core, topics, outcomes, threads, surroundings, warnings, takeAll }, disk);
    const store: BatchStore = spool?.writeQueue ?? memoryStore(core);
    const common = { arena, store, topics, incomplete, services: outcomes, onQuotasMoved };
    const staging = new Staging({ ...common, takeAll, batchBytes: settings.batchBytes, random, wake });
    const collector: Collector = new Collector({
      ...common,
      onStagingEmptied: (state) => staging.onEmptied(state),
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
    this.#staging = staging;
    this.#store = store;
    this.#warnings = warnings;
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
  get isStepDueSoon(): boolean {
    return this.#ignoringOpensSinceMs !== Infinity;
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
    collector.noticedAtMs = Math.min(nowMs, this.#ignoringOpensSinceMs);
    arena.deques.takeReady(collector.look);
    collector.noticedAtMs = nowMs;
    this.#repairInterruptedAppends();
    if (this.#events.length > 0) for (const event of this.#events.splice(0)) event();
    if (arena.takeStarved() || waiters.threadCount > 0) this.#store.endLinger(nowMs);

    this.#idleTopics.poll(nowMs);
    const closeAtMs = this.#closing?.poll(nowMs) ?? Infinity;
    this.#flushes.sweep();
    this.#staging.poll();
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

    const nextMs = Math.min(tickAtMs, closeAtMs, coreAtMs, spoolAtMs, waitersAtMs, reportsAtMs);
    const isSoon = nextMs - nowMs <= Math.min(MAX_UNNOTICED_MS, core.context.settings.lingerMs);
    this.#ignoringOpensSinceMs = isSoon && waiters.threadCount === 0 ? nowMs : Infinity;
    return nextMs;
  }

  #host(): Host {
    const { connect, wakeNow, dateMs, random, status } = this.surroundings;
    return {
      connect,
      wake: wakeNow,
      dateMs,
      random,
      takeOpenBatch: (partition) => {
        const source = partition.openSinceMs !== Infinity && this.topics.dequeOf(partition);
        if (source) this.#collector.takeAll(source.deque);
      },
      maySend: (partition, batch) => this.#spool?.maySend(partition, batch) ?? true,
      onMetadata: (topic) => this.#onMetadata(topic),
      onHealthChanged: (partition) => {
        const source = this.topics.dequeOf(partition);
        if (source) this.topics.steer(source);
        this.#spool?.backlog?.of(partition)?.onChanged();
      },
      onDelayed: (topic, cause) => this.topics.noteProblem(topic, cause),
      onStalled: ({ name }, cause) => this.#warnings.onStalled(name, cause, this.#spool !== null),
      onRetry: () => this.arena.addToGauge(Gauge.retries, 1),
      onMayRepeat: (topic, records) => this.#warnings.onMayRepeat(topic, records),
      onProblem: (failure) => status.note(failure, 'warn'),
      log: (level, message) => status.log(level, message),
    };
  }

  #onMetadata(topic: Topic): Failure | null {
    const { topics } = this;
    const { nowMs, settings } = this.core.context;
    const state = topics.stateOf(topic);
    const isMissing =
      nowMs >= topic.failingSinceMs + (settings.allowAutoTopicCreation ? AUTO_CREATION_MS : 0);
    if (state?.phase === 'staging' && isMissing) topics.markMissing(state);
    if (topic.lastError) return null;
    this.#spool?.checkCluster();
    this.#spool?.backlog?.topics.get(topic.name)?.onMetadata();
    this.#idleTopics.beforePublishing(nowMs, topic);
    if (state && topics.publish(topic)) this.#staging.onPublished(state);
    return state?.problem ?? null;
  }

  #defer(event: () => void): void {
    this.#events.push(event);
    this.surroundings.wake();
  }

  #publishStatus(): void {
    const { arena, core } = this;
    const { dateMs, nowMs, status } = this.surroundings;
    const oldestAtMs = Math.min(core.oldestAtMs, this.#spool?.oldestAtMs ?? Infinity);
    const clockOffsetMs = dateMs() - nowMs();
    arena.setGauge(Gauge.clockOffsetMs, clockOffsetMs);
    arena.setGauge(Gauge.oldestAtMs, oldestAtMs === Infinity ? 0 : oldestAtMs + clockOffsetMs);
    arena.setGauge(Gauge.waiters, this.#waiters.threadCount);
    status.publish(
      core,
      this.#spool?.refusal ?? (this.#closing?.deadlineFailure ? null : core.context.fatal),
    );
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
    else if (message.kind === 'handled') this.#spool?.refusals.onHandled(message.refusal, message.isTaken);
    else if (message.kind !== 'pong') this.#requests.answer(link, message);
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
      store: this.#store,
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
