import type { MessagePort } from 'node:worker_threads';
import type { Codecs } from '@millrace/codecs';
import type { Failure, SenderData, ThreadMessage } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import {
  Arena,
  Board,
  ClockTicker,
  Control,
  Doorbell,
  Gauge,
  isVacant,
  Ring,
  RoomQueue,
  State,
} from '@millrace/shared-memory';
import type { Host } from '../core/host';
import { SenderCore } from '../core/sender-core';
import { Compressor } from '../io/compressor';
import { Network } from '../io/network';
import { Scheduler } from '../io/scheduler';
import { Status } from '../io/status';
import { Closing } from './closing';
import { Intake } from './collector';
import { Ledger } from './incomplete-batches';
import { Outcomes } from './outcomes';
import { Requests } from './requests';
import { type ThreadLink, Threads } from './threads';
import { Routes } from './topics';
import { TransactionGate } from './transaction-barrier';

/** If a step is due within this time and the linger, a newly opened batch need not wake the sender. */
const MAX_DOZE_MS = 5;

/** Joins the arena, the threads and the network to the core. All work happens in `#step`, and none of it waits. */
export class Sender {
  readonly #arena: Arena;
  readonly #scheduler = new Scheduler(() => this.#step());
  readonly #doorbell: Doorbell;
  readonly #ticker: ClockTicker;
  readonly #threads: Threads;
  readonly #status: Status;
  readonly #network: Network;
  readonly #core: SenderCore;
  readonly #room: RoomQueue;
  readonly #ledger: Ledger;
  readonly #routes: Routes;
  readonly #intake: Intake;
  readonly #gate: TransactionGate | null;
  readonly #requests: Requests;
  readonly #events: (() => void)[] = [];
  #closing: Closing | null = null;
  #dozingSinceMs = Infinity;

  constructor(
    data: SenderData,
    libraries: { crc: Crc32c; codecs: Codecs },
    private readonly exit: () => void,
  ) {
    const { settings } = data;
    const wake = this.#scheduler.soon;
    const arena = new Arena(data.buffer);
    const board = new Board(arena);
    const threads: Threads = new Threads(arena, data.port, settings.bufferBytes, {
      onJoin: (link) => {
        link.promiseFreeFailuresSeen = outcomes.promiseFreeFailures;
      },
      onMessage: (link, message) => this.#defer(() => this.#onMessage(link, message)),
      onDeath: (link) => this.#defer(() => this.#onDeath(link)),
    });
    this.#arena = arena;
    this.#threads = threads;
    this.#doorbell = new Doorbell(arena.words, wake);
    this.#ticker = new ClockTicker(arena.words);
    this.#status = new Status(
      board,
      data.wantsLog ? (entry) => threads.creator.post({ kind: 'log', entry }) : null,
    );
    this.#network = new Network(data, (id, isAwaited) =>
      threads.creator.post({ kind: 'askSecret', id, isAwaited }),
    );
    this.#room = new RoomQueue(arena.words, (slot, share) => this.#offerRoom(slot, share));
    this.#ledger = new Ledger(arena, () => {
      if (this.#room.length > 0) wake();
    });
    const core = new SenderCore(settings, this.#host());
    const outcomes = new Outcomes(
      arena,
      this.#ledger,
      threads,
      libraries.crc,
      new Compressor(libraries.codecs, wake),
      (failure) => {
        this.#status.note(failure, 'error');
        this.#gate?.onRecordFailed(failure);
      },
    );
    const routes = new Routes(arena, board, core, {
      // Only a detached batch can change its share.
      onSteered: (deque) => {
        if (!isVacant(arena.words, deque)) this.#intake.take(deque, true);
      },
      onSharesMoved: () => this.#room.dismissAll(),
    });
    const intake = new Intake(arena, core, routes, this.#ledger, outcomes);
    const later = (action: () => void): void => void setImmediate(() => this.#defer(action));
    const gate = core.transactions && new TransactionGate(arena, core.transactions, intake, threads, later);
    this.#core = core;
    this.#routes = routes;
    this.#intake = intake;
    this.#gate = gate;
    this.#requests = new Requests({
      arena,
      core,
      routes,
      intake,
      outcomes,
      gate,
      beforeReply: () => this.#publishStatus(),
    });
    wake();
  }

  admit(port: MessagePort): void {
    this.#threads.admit(port);
  }

  /** For a bug in the sender. We are a guest in the user's process, so only the producer ends. */
  die(cause: Failure): void {
    this.#status.note(cause, 'error');
    this.#status.publish(this.#core, cause);
    this.#stop(State.failed);
  }

  #host(): Host {
    return {
      connect: (address, events) => this.#network.connect(address, events),
      wake: this.#scheduler.soon,
      random: Math.random,
      takeOpenBatch: (partition) => {
        if (partition.openSinceMs !== Infinity)
          this.#intake.take(this.#routes.dequeOf(partition) as number, true);
      },
      onTopicChanged: (topic) => this.#intake.onTopicChanged(topic),
      onHealthChanged: (partition) => this.#routes.steer(partition),
      onRetry: () => this.#arena.addToGauge(Gauge.retries, 1),
      onProblem: (failure) => this.#status.note(failure, 'warn'),
      log: (level, message) => this.#status.log(level, message),
    };
  }

  #defer(event: () => void): void {
    this.#events.push(event);
    this.#scheduler.soon();
  }

  #step(): void {
    const arena = this.#arena;
    const core = this.#core;
    const intake = this.#intake;
    const nowMs = performance.now();
    const tickAtMs = this.#ticker.poll(nowMs);
    intake.noticedAtMs = Math.min(nowMs, this.#dozingSinceMs);
    this.#doorbell.collect((deque) => intake.look(deque));
    intake.noticedAtMs = nowMs;
    for (const event of this.#events.splice(0)) event();
    if (Atomics.exchange(arena.words, Control.starved, 0) !== 0 || this.#room.length > 0) core.hurry(nowMs);

    const closeAtMs = this.#closing?.poll(nowMs) ?? Infinity;
    const stagedAtMs = intake.tendStaged(nowMs, core.context.fatal ?? core.transactions?.refusal ?? null);
    const coreAtMs = core.poll(nowMs);
    const roomAtMs = this.#room.serve(nowMs);

    this.#publishStatus();
    for (const link of this.#threads.all) link.postReceipts();
    this.#ledger.finishFlushes();
    if (this.#closing?.isOver) this.#stop(State.closed);
    else this.#sleep(nowMs, Math.min(tickAtMs, closeAtMs, stagedAtMs, roomAtMs, coreAtMs));
  }

  #sleep(nowMs: number, untilMs: number): void {
    const mayDoze =
      untilMs - nowMs <= Math.min(MAX_DOZE_MS, this.#core.context.settings.lingerMs) &&
      this.#room.length === 0;
    this.#dozingSinceMs = mayDoze ? nowMs : Infinity;
    this.#scheduler.by(untilMs, performance.now());
    this.#doorbell.listen(mayDoze ? Ring.urgent : Ring.urgent | Ring.opened);
  }

  #publishStatus(): void {
    const arena = this.#arena;
    const oldestAtMs = Math.min(this.#core.oldestAtMs, this.#intake.oldestStagedAtMs);
    arena.setGauge(
      Gauge.oldestAtMs,
      oldestAtMs === Infinity ? 0 : Date.now() - (performance.now() - oldestAtMs),
    );
    arena.setGauge(Gauge.waiters, this.#room.threadCount);
    this.#status.publish(this.#core, this.#closing?.veto ? null : this.#core.context.fatal);
  }

  #offerRoom(slot: number, share: number): void {
    for (const link of this.#threads.all) {
      if (link.slot !== slot) continue;
      link.lastContactMs = performance.now();
      link.post({ kind: 'room', share });
    }
    if (this.#closing) this.#scheduler.soon();
  }

  #onMessage(link: ThreadLink, message: ThreadMessage): void {
    if (message.kind === 'wait') this.#room.join(link.slot, message.share, message.blocks);
    else if (message.kind === 'stopWaiting') this.#room.leave(link.slot);
    else if (message.kind === 'withdraw') this.#requests.withdraw(link, message.id);
    else if (message.kind === 'reportRead') link.onReportRead();
    else if (message.kind === 'secret') this.#network.onSecret(message);
    else if (message.kind === 'close') this.#close(message.timeoutMs);
    else this.#requests.answer(link, message);
  }

  #onDeath(link: ThreadLink): void {
    if (link === this.#threads.creator) {
      this.#stop(State.failed);
      return;
    }
    this.#arena.addToGauge(Gauge.recoveredLocks, this.#intake.recoverFrom(link.slot));
    this.#room.forget(link.slot);
    this.#gate?.onDeath(link);
    this.#threads.remove(link);
  }

  #close(timeoutMs: number): void {
    const nowMs = performance.now();
    const parts = {
      arena: this.#arena,
      core: this.#core,
      intake: this.#intake,
      threads: this.#threads,
      room: this.#room,
      gate: this.#gate,
    };
    this.#closing ??= new Closing(parts, nowMs);
    this.#closing.endBy(nowMs + timeoutMs);
  }

  /** A thread that sees the last state may stop reading its port, so every message goes out before it. */
  #stop(state: State): void {
    for (const link of this.#threads.all) link.postLast();
    this.#arena.advance(state);
    for (const link of this.#threads.all) link.hangUp();
    this.exit();
  }
}
