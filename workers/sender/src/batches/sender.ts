import type { Failure, Settings, ThreadMessage } from '@millrace/contract';
import { Gauge, type SenderArena, State } from '@millrace/shared-memory';
import type { Host } from '../core/host';
import { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import { Closing } from './closing';
import { Collector } from './collector';
import { Flushes } from './flushes';
import { IdleTopics } from './idle-topics';
import { Outcomes } from './outcomes';
import { Requests, type StoreParts } from './requests';
import { Spool } from './spool/spool';
import { Staging } from './staging';
import { memoryStore } from './store';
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

/** Joins the arena and the threads to the core. All work happens in `step`, and none of it waits. */
export class Sender {
  readonly parts: StoreParts;
  readonly #collector: Collector;
  readonly #staging: Staging;
  readonly #requests: Requests;
  readonly #events: (() => void)[] = [];
  #closing: Closing | null = null;
  #ignoringOpensSinceMs = Infinity;

  constructor(arena: SenderArena, settings: Settings, creatorPort: Port, surroundings: Surroundings) {
    const { nowMs, status, disk } = surroundings;
    const core = new SenderCore(settings, this.#host(surroundings));
    const threads = new Threads(arena, creatorPort, settings.bufferBytes, nowMs, {
      onJoin: (link) => {
        outcomes.failures.markReported(link);
        outcomes.unspooledFailures.markReported(link);
      },
      onMessage: (link, message) => this.#defer(() => this.#onMessage(link, message)),
      onDeath: (link) => this.#defer(() => this.#onDeath(link)),
    });
    const waiters = arena.createWaiters((slot, quota) => this.#offerRoom(slot, quota));
    const topics = new Topics(arena, core, {
      isSpooled: ({ name }) => this.parts.spool?.backlog?.topics.has(name) ?? false,
      onQuotaChanged: (source, quota) => this.#collector.onQuotaChanged(source, quota),
      // A thread may be waiting for room in the quota of a deque that is no more.
      onReleased: () => waiters.dismissAll(),
    });
    const flushes = new Flushes(arena.deques);
    const warnings = new Warnings(arena, threads, status);
    const common = { arena, core, surroundings, threads, waiters, topics, flushes, warnings };
    const outcomes = new Outcomes(common);
    const spool = disk && new Spool({ ...common, outcomes }, disk);
    const store = spool?.writeQueue ?? memoryStore(core);
    const later = (action: () => void): void => surroundings.afterPendingEvents(() => this.#defer(action));
    const transaction = core.transactions && new TransactionBarrier(common, core.transactions, later);
    this.parts = {
      ...common,
      outcomes,
      spool,
      store,
      transaction,
      idleTopics: new IdleTopics(arena, topics),
    };
    this.#staging = new Staging(this.parts, store);
    this.#collector = new Collector(this.parts, store, this.#staging);
    this.#requests = new Requests(this.parts, () => this.#publishStatus());
    surroundings.wake();
  }

  /** Whether the next step is due so soon that only an urgent reason should bring it forward. */
  get isStepDueSoon(): boolean {
    return this.#ignoringOpensSinceMs !== Infinity;
  }

  /** For a bug in the sender. We are a guest in the user's process, so only the producer ends. */
  die(cause: Failure): void {
    const { core, surroundings } = this.parts;
    surroundings.status.note(cause, 'error');
    surroundings.status.publish(core, cause);
    this.#stop(State.failed);
  }

  /** Does all that is due. Returns when it must be called again at the latest. */
  step(): number {
    const { arena, core, surroundings, threads, waiters, flushes, store, spool, idleTopics } = this.parts;
    const collector = this.#collector;
    const nowMs = surroundings.nowMs();
    const tickAtMs = arena.ticker.poll(nowMs);
    core.context.nowMs = nowMs;
    collector.noticedAtMs = Math.min(nowMs, this.#ignoringOpensSinceMs);
    arena.deques.takeReady(collector.look);
    collector.noticedAtMs = nowMs;
    this.#repairInterruptedAppends();
    if (this.#events.length > 0) for (const event of this.#events.splice(0)) event();
    if (arena.takeStarved() || waiters.threadCount > 0) store.endLinger(nowMs);

    idleTopics.poll(nowMs);
    const closeAtMs = this.#closing?.poll(nowMs) ?? Infinity;
    flushes.sweep();
    this.#staging.poll();
    spool?.pollBacklog(nowMs);
    const coreAtMs = core.poll(nowMs);
    const spoolAtMs = spool?.pollDisk(nowMs) ?? Infinity;
    const waitersAtMs = waiters.serve(nowMs);
    const reportsAtMs = threads.reports.poll(nowMs);

    this.#publishStatus();
    for (const link of threads.all) link.postReceipts();
    if (flushes.batchCount === 0) arena.deques.markIdle();
    flushes.finish(spool);
    if (flushes.needsSweep) surroundings.wake();
    if (this.#closing?.isOver) this.#stop(State.closed);

    const nextMs = Math.min(tickAtMs, closeAtMs, coreAtMs, spoolAtMs, waitersAtMs, reportsAtMs);
    const isSoon = nextMs - nowMs <= Math.min(MAX_UNNOTICED_MS, core.context.settings.lingerMs);
    this.#ignoringOpensSinceMs = isSoon && waiters.threadCount === 0 ? nowMs : Infinity;
    return nextMs;
  }

  #host({ connect, wakeNow, dateMs, random, status }: Surroundings): Host {
    return {
      connect,
      wake: wakeNow,
      dateMs,
      random,
      takeOpenBatch: (partition) => {
        const source = partition.openSinceMs !== Infinity && this.parts.topics.dequeOf(partition);
        if (source) this.parts.arena.deques.detach(source.deque, true);
      },
      maySend: (partition, batch) => this.parts.spool?.maySend(partition, batch) ?? true,
      onMetadata: (topic) => this.#onMetadata(topic),
      onHealthChanged: (partition) => {
        const source = this.parts.topics.dequeOf(partition);
        if (source) this.parts.topics.steer(source);
        this.parts.spool?.backlog?.of(partition)?.onChanged();
      },
      onDelayed: (topic, cause) => this.parts.topics.noteProblem(topic, cause),
      onStalled: ({ name }, cause) => this.parts.warnings.onStalled(name, cause, this.parts.spool !== null),
      onRetry: () => this.parts.arena.addToGauge(Gauge.retries, 1),
      onMayRepeat: (topic, records) => this.parts.warnings.onMayRepeat(topic, records),
      onProblem: (failure) => status.note(failure, 'warn'),
      log: (level, message) => status.log(level, message),
    };
  }

  #onMetadata(topic: Topic): Failure | null {
    const { core, topics, idleTopics, spool } = this.parts;
    const { nowMs, settings } = core.context;
    const state = topics.stateOf(topic);
    const missingFromMs = topic.failingSinceMs + (settings.allowAutoTopicCreation ? AUTO_CREATION_MS : 0);
    if (state?.phase === 'staging' && nowMs >= missingFromMs) {
      state.isMissing = true;
      topics.steer(state.stagingDeque);
    }
    if (topic.lastError) return null;
    spool?.checkCluster();
    spool?.backlog?.topics.get(topic.name)?.onMetadata();
    idleTopics.beforePublishing(nowMs, topic);
    if (!state) return null;
    topics.publish(state);
    if (!state.problem) this.#staging.onPublished(state);
    return state.problem;
  }

  #defer(event: () => void): void {
    this.#events.push(event);
    this.parts.surroundings.wake();
  }

  #publishStatus(): void {
    const { arena, core, surroundings, waiters, spool } = this.parts;
    const oldestAtMs = Math.min(core.oldestAtMs, spool?.oldestAtMs ?? Infinity);
    const clockOffsetMs = surroundings.dateMs() - surroundings.nowMs();
    arena.setGauge(Gauge.clockOffsetMs, clockOffsetMs);
    arena.setGauge(Gauge.oldestAtMs, oldestAtMs === Infinity ? 0 : oldestAtMs + clockOffsetMs);
    arena.setGauge(Gauge.waiters, waiters.threadCount);
    const fatal = this.#closing?.deadlineFailure ? null : core.context.fatal;
    surroundings.status.publish(core, spool?.refusal ?? fatal);
  }

  /** The deque may have left that quota, or have been released, while the request was on its way. */
  #queueForRoom(slot: number, { deque, quota, blocks }: Extract<ThreadMessage, { kind: 'wait' }>): void {
    const { arena, topics, waiters } = this.parts;
    if (topics.dequeAt(deque) && arena.deques.quota(deque) === quota) waiters.join(slot, quota, blocks);
    else this.#offerRoom(slot, quota);
  }

  #offerRoom(slot: number, quota: number): void {
    const { core, threads, surroundings } = this.parts;
    const link = threads.inSlot(slot) as ThreadLink;
    link.lastContactMs = core.context.nowMs;
    link.post({ kind: 'room', quota });
    if (this.#closing) surroundings.wake();
  }

  #onMessage(link: ThreadLink, message: ThreadMessage): void {
    const { core, threads, waiters, surroundings, spool } = this.parts;
    link.lastContactMs = core.context.nowMs;
    link.pingedAtMs = Infinity;
    if (message.kind === 'wait') this.#queueForRoom(link.slot.number, message);
    else if (message.kind === 'stopWaiting') waiters.leave(link.slot.number);
    else if (message.kind === 'withdraw') link.withdraw(message.id);
    else if (message.kind === 'reportRead') threads.reports.onReportRead(link);
    else if (message.kind === 'failedRead') link.unreadRejections.onRead();
    else if (message.kind === 'secret') surroundings.onSecret(message);
    else if (message.kind === 'close') this.#close(link, message.timeoutMs, message.isExiting);
    else if (message.kind === 'handled') spool?.refusals.onHandled(message.refusal, message.isTaken);
    else if (message.kind !== 'pong') this.#requests.answer(link, message);
  }

  /** A stack overflow leaves an append as a death would, but the thread lives on. */
  #repairInterruptedAppends(): void {
    for (const { slot } of this.parts.threads.all) {
      if (!slot.isInterrupted) continue;
      this.#collector.recoverFrom(slot.number);
      slot.resume();
    }
  }

  #onDeath(link: ThreadLink): void {
    const { threads, waiters, transaction } = this.parts;
    if (link === threads.creator) {
      this.#stop(State.failed);
      return;
    }
    waiters.forget(link.slot.number);
    this.#collector.recoverFrom(link.slot.number);
    transaction?.onDeath(link);
    threads.remove(link);
  }

  #close(link: ThreadLink, timeoutMs: number, isExiting = false): void {
    link.isExiting ||= isExiting;
    if (isExiting) this.parts.threads.reports.fallback = link;
    this.#closing ??= new Closing(this.parts);
    this.#closing.endBy(this.parts.core.context.nowMs + timeoutMs);
  }

  /** A thread that sees the last state may stop reading its port, so every message goes out before it. */
  #stop(state: State): void {
    const { arena, core, threads, surroundings } = this.parts;
    if (state === State.closed) {
      threads.reports.recallAll(threads.all);
      threads.reportAbandonedSends();
    }
    for (const link of threads.all) {
      link.postReceipts();
      threads.reports.postOverflow(link);
    }
    arena.advance(state);
    for (const link of threads.all) link.hangUp();
    // The socket of a stalled broker may still hold a batch that has expired.
    if (state === State.closed) core.cluster.disconnectAll();
    surroundings.exit();
  }
}
