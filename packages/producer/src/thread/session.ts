import type { MessagePort } from 'node:worker_threads';
import {
  CREATOR,
  checkTopicName,
  type Failure,
  type SenderMessage,
  type Settings,
  toError,
} from '@millrace/contract';
import {
  type Arena,
  Gauge,
  hasPendingRecords,
  MAX_TOPICS,
  pendingRecords,
  State,
  Writer,
  type WriterIdentity,
} from '@millrace/shared-memory';
import { type Admit, createAdmission } from '../send/admission';
import { type Appender, createAppender } from '../send/appender';
import { Limits } from '../send/limits';
import { Tickets } from '../send/tickets';
import { TopicState } from '../send/topic-state';
import { UnreadOutcomes } from '../send/unread-outcomes';
import { WaitingSends } from '../send/waiting-sends';
import type { Providers } from '../sender/providers';
import type { ProducerError } from '../types';
import { FlushRequests } from './flush-requests';
import { HandlerResult, isThenable } from './refusal-handlers';
import { Reports, recordsOf } from './reports';
import { SenderLink } from './sender-link';
import { warn } from './warnings';

const REPORTS_UNREAD =
  'Records of another thread have failed, but that thread is idle or blocked, so its onError has not run. ' +
  'Pass onError to createProducer to receive such records.';

export interface SessionStart {
  arena: Arena;
  settings: Settings;
  senderThreadId: number;
  port: MessagePort;
  identity: WriterIdentity;
  /** For the messages that only the creating thread gets. */
  onCreatorMessage?: (message: SenderMessage) => void;
  providers?: Providers;
}

/** All that one thread holds of one producer. Its references share it, so that their records keep one order. */
export class Session {
  readonly arena: Arena;
  readonly settings: Settings;
  readonly senderThreadId: number;
  readonly isCreator: boolean;
  readonly writer: Writer;
  readonly link: SenderLink;
  readonly tickets: Tickets;
  readonly appender: Appender;
  readonly limits: Limits;
  readonly waiting: WaitingSends;
  readonly admit: Admit;
  readonly unreadOutcomes: UnreadOutcomes;
  readonly reports: Reports;
  readonly endListeners = new Set<() => void>();
  /** The thread is exiting and has given up its records, which go to `onError` and not to their listeners. */
  isAbandoned = false;
  readonly #flushRequests: FlushRequests;
  readonly #topics = new Map<string, WeakRef<TopicState>>();
  #pruneTopicsAt = MAX_TOPICS;

  constructor(private readonly start: SessionStart) {
    const { arena, settings, identity } = start;
    const writer = new Writer(arena, identity, settings.batchBytes);
    const link = new SenderLink(writer, start.port, {
      onMessage: (message) => this.#onMessage(message),
      onEnd: (reason) => this.#onEnd(reason),
    });
    const tickets = new Tickets(link);
    const appender = createAppender(writer, settings.lingersAdaptively);
    const limits = new Limits(settings, writer, appender, tickets);
    this.arena = arena;
    this.settings = settings;
    this.senderThreadId = start.senderThreadId;
    this.isCreator = identity.writer === CREATOR;
    this.writer = writer;
    this.link = link;
    this.tickets = tickets;
    this.appender = appender;
    this.limits = limits;
    const parts = { settings, writer, link, appender, tickets, limits };
    this.waiting = new WaitingSends(parts);
    this.admit = createAdmission({ ...parts, waiting: this.waiting, blockUntil: this.blockUntil.bind(this) });
    this.#flushRequests = new FlushRequests(link);
    this.reports = new Reports(writer);
    this.unreadOutcomes = new UnreadOutcomes(link, tickets, limits);
  }

  /** A name has one state for as long as anything holds it, so that the thread's sends to it keep one order. */
  topicOf(name: string): TopicState {
    const known = this.#topics.get(name)?.deref();
    if (known) return known;
    checkTopicName(name);
    if (this.#topics.size >= this.#pruneTopicsAt) this.#pruneTopics();
    const topic = new TopicState(this.writer.topics, name);
    this.#topics.set(name, new WeakRef(topic));
    this.limits.hasSeveralTopics ||= this.#topics.size > 1;
    return topic;
  }

  /** Each send begins with this, so that the waiting sends of a thread which never yields still move. */
  catchUp(): void {
    if (this.waiting.hasQueues) this.waiting.retryIfMemoryMoved();
  }

  /** Waits for this thread's waiting sends, then for the arena's records: all, or one topic's. Returns a way to stop. */
  flush(done: (error: ProducerError | null) => void, topic?: TopicState): () => void {
    return this.#awaitRecords('flush', done, topic);
  }

  /** As `flush`, but with a spool it waits only until the records are on disk. */
  persist(done: (error: ProducerError | null) => void, topic?: TopicState): () => void {
    return this.#awaitRecords(this.settings.spool ? 'persist' : 'flush', done, topic);
  }

  #awaitRecords(
    kind: 'flush' | 'persist',
    done: (error: ProducerError | null) => void,
    topic?: TopicState,
  ): () => void {
    const { arena } = this;
    const failuresAtCall = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown);
    let withdraw: (() => void) | undefined;
    const unwatch = this.waiting.watch((waitError) => {
      withdraw = this.#flushRequests.ask({ kind, failuresAtCall, topic: topic?.name }, (failure) =>
        done(waitError ?? this.#flushError(kind, failure, failuresAtCall)),
      );
    }, topic);
    return () => {
      unwatch();
      withdraw?.();
    };
  }

  /** Why records cannot be delivered until this thread stops blocking. */
  get deadlock(): Failure | null {
    const reason = this.start.providers?.deadlock;
    return reason && (this.waiting.count > 0 || this.hasUndelivered) ? reason : null;
  }

  /** Whether any accepted record, in the arena or in the spool, has no outcome. */
  get hasUndelivered(): boolean {
    return hasPendingRecords(this.arena) || this.arena.gauge(Gauge.spooledRecords) > 0;
  }

  /** Blocks the thread, but keeps placing its waiting sends. False if the time ran out. */
  blockUntil(isDone: () => boolean, timeoutMs: number): boolean {
    return this.link.blockUntil(() => {
      this.waiting.retry();
      return isDone();
    }, timeoutMs);
  }

  #pruneTopics(): void {
    for (const [name, topic] of this.#topics) if (!topic.deref()) this.#topics.delete(name);
    this.#pruneTopicsAt = this.#topics.size + Math.max(MAX_TOPICS, this.#topics.size);
  }

  /** A flush that meets a closed producer has succeeded if closing delivered everything. */
  #flushError(
    kind: 'flush' | 'persist',
    failure: Failure | null,
    failuresAtCall: number,
  ): ProducerError | null {
    const { arena } = this;
    if (failure === null || failure !== this.link.ended) return failure && toError(failure);
    const hasFailures = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown) !== failuresAtCall;
    const left = pendingRecords(arena) + (kind === 'flush' ? arena.gauge(Gauge.spooledRecords) : 0);
    const isClean = arena.state === State.closed && !hasFailures && left === 0;
    return isClean ? null : toError({ ...failure, written: 'maybe' });
  }

  #onMessage(message: SenderMessage): void {
    if (message.kind === 'delivered') this.tickets.deliver(message.receipts);
    else if (message.kind === 'failed') {
      const records = message.contents ? recordsOf(message.contents) : [];
      const results = this.tickets.onFailed(message.runs, toError(message.failure), records);
      if (message.refusal !== undefined) this.link.refusalHandlers.answerAfter(message.refusal, results);
      this.link.post({ kind: 'failedRead' });
    } else if (message.kind === 'room') this.#onRoom(message.quota);
    else if (message.kind === 'report') this.#onReport(message);
    else if (message.kind === 'reportsUnread') warn('REPORTS_UNREAD', REPORTS_UNREAD);
    else if (message.kind === 'ping') this.link.post({ kind: 'pong' });
    else this.start.onCreatorMessage?.(message);
    this.limits.wakeTicketWaiters();
  }

  /** The confirmation comes last: `close` then knows that the handler's dead letters are in, wait, or may yet come. */
  #onReport({ report, serial }: Extract<SenderMessage, { kind: 'report' }>): void {
    const { appender, writer } = this;
    const { refusal } = report;
    const senders = report.allowsDeadLetters && !this.isAbandoned ? 1 : 0;
    const isKept = refusal !== undefined;
    appender.deadLetterSenders += senders;
    let result = writer.takeReport(serial) ? this.reports.onReport(report, isKept) : HandlerResult.nobody;
    if (isThenable(result)) {
      writer.addRunningHandlers(senders);
      result = Promise.resolve(result).finally(() => {
        appender.deadLetterSenders -= senders;
        writer.addRunningHandlers(-senders);
      });
    } else appender.deadLetterSenders -= senders;
    if (isKept) this.link.refusalHandlers.answerAfter(refusal, [result]);
    this.link.post({ kind: 'reportRead' });
  }

  #onRoom(quota: number): void {
    this.waiting.requests.onRoom(quota);
    this.waiting.retry();
  }

  #onEnd(reason: Failure): void {
    const unknown: Failure = { ...reason, written: 'maybe' };
    // If the sender died, the creator may be dead too, so every thread tells of what is left.
    const mustTell = this.isCreator || this.arena.state === State.failed;
    const isLosing = mustTell && hasPendingRecords(this.arena);
    // Waiting sends have tickets too, and they are known not to be written.
    this.waiting.failAll(reason);
    const unawaited = isLosing
      ? pendingRecords(this.arena) - (this.isAbandoned ? 0 : this.tickets.countRecords())
      : 0;
    if (!this.isAbandoned) this.tickets.failAll(toError(unknown));
    this.limits.wakeTicketWaiters();
    if (unawaited > 0) this.reports.tell(unknown, unawaited, () => []);
    for (const listener of this.endListeners) listener();
  }
}
