import type { EventEmitter } from 'node:events';
import { isMainThread } from 'node:worker_threads';
import { failure } from '@millrace/contract';
import { Gauge, hasPendingRecords, pendingRecords, State, waitingSendsBySlot } from '@millrace/shared-memory';
import { statusOf } from '../send/failures';
import type { ProducerError } from '../types';
import { SENDER_GRACE_MS } from './deadline';
import type { Session } from './session';
import { SigtermGuard } from './sigterm';
import { noteExit, warn } from './warnings';

const EXITED_WHILE_WAITING = failure(
  'CLOSED',
  'The thread exited while this record waited for room. Await close() first, or raise flushOnExitMs.',
);

const sessions = new Set<Session>();
let exitStartMs = 0;

const flushMsLeft = ({ settings }: Session): number =>
  settings.flushOnExitMs - (performance.now() - exitStartMs);

/** The sender ends with the main thread and with its creator. Any other thread's records outlive it. */
const endsSender = (session: Session): boolean => isMainThread || session.isCreator;

/** The event loop has run dry. A flush gives it work again, until the records have their outcomes or are spooled. */
function beforeExit(): void {
  for (const session of sessions) {
    session.writer.leaveAll();
    // Failures reach the user through onError or a warning.
    if (endsSender(session) && hasPendingRecords(session.arena)) session.persist(() => {});
    else session.link.drain();
  }
}

function onExit(): void {
  noteExit(true);
  exitStartMs = performance.now();
  for (const session of sessions) flushBeforeEnd(session, flushMsLeft(session));
}

function warnOfFailedSend(error: ProducerError | null): void {
  if (error) warn(error.code, `A send failed during exit. ${error.message}`);
}

/** Says when each thread that has sends waiting now has been seen with none. */
function watchWaitingSends({ arena }: Session): () => boolean {
  let waiting = waitingSendsBySlot(arena);
  return () => {
    const now = waitingSendsBySlot(arena);
    waiting = waiting.map((count, slot) => count && now[slot]);
    return waiting.every((count) => count === 0);
  };
}

/** The spool keeps the records, so an exit does not wait for brokers that are known to be down. */
const isSpoolingOutage = ({ settings, arena }: Session): boolean =>
  settings.spool !== null && statusOf(arena).lastError?.code === 'CONNECTION_FAILED';

const failuresOf = ({ arena }: Session): number => arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown);

function flushBeforeEnd(session: Session, timeoutMs: number): void {
  const { arena, waiting, link, tickets } = session;
  const deadlineMs = performance.now() + timeoutMs;
  const isLast = endsSender(session);
  // Connections that have logged in already may still deliver their part.
  const isFutile = (): boolean =>
    (session.deadlock !== null || (waiting.count === 0 && isSpoolingOutage(session))) &&
    !statusOf(arena).brokers.some(({ state }) => state === 'ready' || state === 'throttled');
  const blockUntil = (isDone: () => boolean): boolean =>
    session.blockUntil(() => isDone() || link.ended !== null || isFutile(), deadlineMs - performance.now());

  tickets.lastError = null;
  // No promise is heard of again, so its failure is printed instead.
  waiting.watch(warnOfFailedSend);
  // A frozen thread's sends may use up all the time, so what is accepted must not linger behind them.
  if (isLast && hasPendingRecords(arena)) session.flush(() => {});
  blockUntil(isLast ? watchWaitingSends(session) : () => waiting.count === 0);
  link.drain();
  // The handlers of the records that fail in one flush may send dead letters, which need another.
  for (
    let seen = -1;
    isLast && seen < failuresOf(session) && (session.hasUndelivered || waiting.count > 0);
  ) {
    let isFlushed = false;
    seen = failuresOf(session);
    session.flush(() => {
      isFlushed = true;
    });
    blockUntil(() => isFlushed && waiting.count === 0);
    if (!isFlushed || performance.now() >= deadlineMs) break;
  }
  warnOfFailedSend(tickets.lastError);
}

/** Returns how many records will have no outcome, unless something is done before the thread ends. */
function countLeft(session: Session): number {
  const { arena, link, waiting } = session;
  if (!endsSender(session) || link.ended) return waiting.count;
  // A waiting send enters the arena before it stops counting as one, so those are read first.
  return waitingSendsBySlot(arena).reduce((sum, count) => sum + count) + pendingRecords(arena);
}

function warnOfRecordsLeft({ arena, deadlock }: Session, left: number): void {
  const lastError = deadlock ?? statusOf(arena).lastError;
  warn(
    'RECORDS_LEFT',
    `${left} ${left === 1 ? 'record was' : 'records were'} not acknowledged at exit. Await close() first, or raise flushOnExitMs.` +
      (lastError ? ` Last problem: ${lastError.message}` : ''),
  );
}

/** Blocks for as long as the sender shows signs of life. */
function awaitSender({ link, writer }: Session, isDone: () => boolean): void {
  for (let seen: number | undefined; seen !== writer.messageSignal; ) {
    seen = writer.messageSignal;
    if (link.blockUntil(() => isDone() || link.ended !== null, SENDER_GRACE_MS)) return;
  }
}

/** Gives `onError` all that would end with this thread, promises' records included. A spool takes what it can first. */
function abandonRecords(session: Session): void {
  const { arena, link, reports, waiting } = session;
  const unsent = waiting.takeAll(EXITED_WHILE_WAITING);
  if (endsSender(session)) {
    session.isAbandoned = true;
    session.appender.deadLetterSenders = 0;
    arena.advance(State.closing);
    link.post({ kind: 'close', timeoutMs: 0, isExiting: true });
    awaitSender(session, () => false);
  }
  if (unsent.length > 0) reports.tell(EXITED_WHILE_WAITING, unsent.length, () => unsent);
}

function collectUnread(session: Session): void {
  const { link } = session;
  let isAnswered = failuresOf(session) === 0;
  if (!isAnswered) {
    link.askIdly({ kind: 'collectUnread' }, () => {
      isAnswered = true;
    });
  }
  awaitSender(session, () => isAnswered);
}

/** This runs after the program's own exit listeners, which may still flush what is left. */
function afterExitListeners(): void {
  for (const session of [...sessions]) {
    session.link.drain();
    // A spool is closed even when it is empty, or the next run would have to send its last batches again.
    const closesSpool = session.settings.spool !== null && endsSender(session) && !session.link.ended;
    const failuresBefore = failuresOf(session);
    if (endsSender(session) && !closesSpool) collectUnread(session);
    // The handler that got those failures may have sent dead letters.
    if (countLeft(session) > 0 && flushMsLeft(session) > 0) flushBeforeEnd(session, flushMsLeft(session));
    const left = countLeft(session);
    if (left > 0 && !closesSpool) warnOfRecordsLeft(session, left);
    if (closesSpool || (left > 0 && session.reports.hasHandler)) abandonRecords(session);
    else if (endsSender(session) && (left > 0 || failuresOf(session) > failuresBefore))
      collectUnread(session);
  }
}

/** Marks that listener, so that two copies of this package do not take the last place from each other for ever. */
const STAYS_LAST = Symbol.for('millrace.staysLast');
Object.assign(afterExitListeners, { [STAYS_LAST]: true });

/** Node announces a listener before it adds it, so the move must wait for a microtask. */
function stayLast(event: string | symbol, listener: object): void {
  if (event !== 'exit' || STAYS_LAST in listener) return;
  queueMicrotask(() => {
    if (sessions.size > 0) process.off('exit', afterExitListeners).on('exit', afterExitListeners);
  });
}

/** For an ending that runs no exit listeners. */
function flushAsAtExit(): void {
  onExit();
  afterExitListeners();
}

/**
 * Deno runs no exit listener after an uncaught error. A listener for its own `error` event may yet keep the program
 * running, so this gives up no record.
 */
function beforeDenoCrashes(): void {
  if (!process.versions.deno || process.listenerCount('uncaughtException') > 0) return;
  onExit();
  for (const session of sessions) if (countLeft(session) > 0) warnOfRecordsLeft(session, countLeft(session));
  noteExit(false);
}

const sigterm = new SigtermGuard(flushAsAtExit);

/** Only the main thread gets signals. */
function reviewSigterm(): void {
  sigterm.isWanted = isMainThread && [...sessions].some(({ settings }) => settings.flushOnExitMs > 0);
}

/** All of a thread's producers share these. */
const LISTENERS = [
  ['beforeExit', beforeExit],
  ['exit', onExit],
  ['exit', afterExitListeners],
  ['newListener', stayLast],
  ['uncaughtExceptionMonitor', beforeDenoCrashes],
] as const;

export function guardExit(session: Session): void {
  const events: EventEmitter = process;
  if (sessions.size === 0) for (const [event, listener] of LISTENERS) events.on(event, listener);
  sessions.add(session);
  reviewSigterm();
  session.endListeners.add(() => {
    sessions.delete(session);
    reviewSigterm();
    if (sessions.size === 0) for (const [event, listener] of LISTENERS) events.off(event, listener);
  });
}
