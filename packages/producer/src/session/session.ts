import type { MessagePort } from 'node:worker_threads';
import {
  CREATOR,
  checkTopicName,
  type Failure,
  refusal,
  type SenderMessage,
  type Settings,
  toError,
} from '@millrace/contract';
import {
  Accumulator,
  type Arena,
  Clock,
  Gauge,
  hasPendingRecords,
  MAX_TOPICS,
  pendingRecords,
  Slot,
  State,
  slotAt,
  TopicRegistry,
  type WriterIdentity,
} from '@millrace/shared-memory';
import type { AnyMessage } from '../records/composer';
import type { Outgoing } from '../records/outgoing';
import type { ProducerError } from '../types';
import { Backlog } from './backlog';
import { Placer } from './placer';
import type { ProviderDesk } from './provider-desk';
import { Reports } from './reports';
import { Route } from './route';
import { SenderLink } from './sender-link';
import { Tickets } from './tickets';

/** A thread that never yields reads its outcomes at this many, or they would fill its port without bound. */
const MAX_UNREAD_OUTCOMES = 65_536;

export interface SessionStart {
  arena: Arena;
  settings: Settings;
  senderThreadId: number;
  port: MessagePort;
  identity: WriterIdentity;
  /** For the messages that only the creating thread gets. */
  onCreatorMessage?: (message: SenderMessage) => void;
  desk?: ProviderDesk;
}

/** All that one thread holds of one producer. Its references share it, so that their records keep one order. */
export class Session {
  readonly arena: Arena;
  readonly settings: Settings;
  readonly senderThreadId: number;
  readonly isCreator: boolean;
  readonly clock: Clock;
  readonly link: SenderLink;
  readonly tickets: Tickets;
  readonly accumulator: Accumulator;
  readonly placer: Placer;
  readonly backlog: Backlog;
  readonly reports: Reports;
  /** Null while in use: the user's code may send from inside a send. */
  spareRecord: Outgoing | null = null;
  spareBatch: Outgoing[] | null = null;
  /** See `Express`. */
  readonly declined: AnyMessage = { key: null, value: null, headers: undefined, partition: 0, timestamp: 0 };
  readonly endListeners = new Set<() => void>();
  readonly #slot: number;
  readonly #registry: TopicRegistry;
  readonly #routes = new Map<string, Route>();
  #joins = 0;

  constructor(private readonly start: SessionStart) {
    const { arena, settings, identity } = start;
    const accumulator = new Accumulator(arena, identity, settings.batchBytes);
    this.accumulator = accumulator;
    this.arena = arena;
    this.settings = settings;
    this.senderThreadId = start.senderThreadId;
    this.isCreator = identity.writer === CREATOR;
    this.clock = new Clock(arena.words);
    this.link = new SenderLink(arena, start.port, identity.slot, {
      onMessage: (message) => this.#onMessage(message),
      onEnd: (reason) => this.#onEnd(reason),
    });
    this.tickets = new Tickets(this.link);
    this.placer = new Placer(arena, settings, accumulator, this.tickets);
    this.backlog = new Backlog(arena, settings, identity.slot, this.link, this.placer);
    this.reports = new Reports(arena, identity.slot);
    this.#slot = slotAt(identity.slot);
    this.#registry = new TopicRegistry(arena, accumulator.locker);
  }

  forgetDeclined(): void {
    const { declined } = this;
    declined.key = null;
    declined.value = null;
    declined.headers = undefined;
  }

  routeOf(name: string): Route {
    const known = this.#routes.get(name);
    if (known) return known;
    checkTopicName(name);
    const index = this.#registry.register(name);
    if (index === null) {
      throw refusal(
        'LIMIT_EXCEEDED',
        `This producer has used ${MAX_TOPICS} topics, and "${name}" would be one more. Use a second producer for it.`,
      );
    }
    const route = new Route(this.arena, name, index);
    this.#routes.set(name, route);
    return route;
  }

  /** Waits for this thread's waiting sends, then for everything in the arena. Returns a way to stop. */
  flush(done: (error: ProducerError | null) => void): () => void {
    const { arena } = this;
    const failuresAtCall = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown);
    let withdraw: (() => void) | undefined;
    const unwatch = this.backlog.watch((waitError) => {
      withdraw = this.link.ask({ kind: 'flush', failuresAtCall }, (failure) =>
        done(waitError ?? this.#flushError(failure, failuresAtCall)),
      );
    });
    return () => {
      unwatch();
      withdraw?.();
    };
  }

  /** Why records cannot be delivered until this thread stops blocking. */
  get deadlock(): Failure | null {
    const reason = this.start.desk?.deadlock;
    return reason && (this.backlog.sends > 0 || hasPendingRecords(this.arena)) ? reason : null;
  }

  /** Blocks the thread, but keeps placing its waiting sends. False if the time ran out. */
  blockUntil(isDone: () => boolean, timeoutMs: number): boolean {
    return this.link.blockUntil(() => {
      this.backlog.pump();
      return isDone();
    }, timeoutMs);
  }

  readOutcomesIfPiledUp(): void {
    const { tickets } = this;
    if (tickets.count < MAX_UNREAD_OUTCOMES) return;
    const posted = Atomics.load(this.arena.words, this.#slot + Slot.outcomesPosted);
    if (((posted - tickets.outcomesRead) | 0) >= MAX_UNREAD_OUTCOMES) this.link.drain();
  }

  /** While a thread is joined to a transaction, its death makes the commit fail. */
  join(gate: number): void {
    const joined = this.#slot + Slot.joinedGate;
    this.#joins = Atomics.exchange(this.arena.words, joined, gate) === gate ? this.#joins + 1 : 1;
  }

  leave(gate: number): void {
    const isJoined = Atomics.load(this.arena.words, this.#slot + Slot.joinedGate) === gate;
    if (isJoined && --this.#joins === 0) this.leaveAll();
  }

  leaveAll(): void {
    Atomics.store(this.arena.words, this.#slot + Slot.joinedGate, 0);
  }

  /** A flush that meets a closed producer has succeeded if closing delivered everything. */
  #flushError(failure: Failure | null, failuresAtCall: number): ProducerError | null {
    const { arena } = this;
    if (failure === null || failure !== this.link.ended) return failure && toError(failure);
    const hasFailures = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown) !== failuresAtCall;
    const isClean = arena.state === State.closed && !hasFailures && pendingRecords(arena) === 0;
    return isClean ? null : toError({ ...failure, written: 'maybe' });
  }

  #onMessage(message: SenderMessage): void {
    if (message.kind === 'delivered') this.tickets.deliver(message.receipts);
    else if (message.kind === 'failed') this.tickets.fail(message.tickets, toError(message.failure));
    else if (message.kind === 'room') this.backlog.onRoom(message.share);
    else if (message.kind === 'report') {
      this.reports.onReport(message);
      this.link.post({ kind: 'reportRead' });
    } else this.start.onCreatorMessage?.(message);
  }

  #onEnd(reason: Failure): void {
    const unknown: Failure = { ...reason, written: 'maybe' };
    // If the sender died, the creator may be dead too, so every thread tells of what is left.
    const mustTell = this.isCreator || this.arena.state === State.failed;
    const isLosing = mustTell && hasPendingRecords(this.arena);
    const unawaited = isLosing ? pendingRecords(this.arena) - this.tickets.count : 0;
    this.tickets.failAll(toError(unknown));
    this.backlog.failAll(reason);
    if (unawaited > 0) this.reports.tell(unknown, unawaited, () => []);
    for (const listener of this.endListeners) listener();
  }
}
