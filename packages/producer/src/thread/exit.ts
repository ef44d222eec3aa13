import { isMainThread } from 'node:worker_threads';
import { hasPendingRecords, pendingRecords, waitingSendsBySlot } from '@millrace/shared-memory';
import { statusOf } from '../send/failures';
import type { ProducerError } from '../types';
import type { Session } from './session';
import { noteExit, warn } from './warnings';

const sessions = new Set<Session>();

/** The sender ends with the main thread and with its creator. Any other thread's records outlive it. */
const endsSender = (session: Session): boolean => isMainThread || session.isCreator;

/** The event loop has run dry. A flush gives it work again, until the records have their outcomes. */
function beforeExit(): void {
  for (const session of sessions) {
    session.writer.leaveAll();
    // Failures reach the user through onError or a warning.
    if (endsSender(session) && hasPendingRecords(session.arena)) session.flush(() => {});
    else session.link.drain();
  }
}

function onExit(): void {
  noteExit();
  const startMs = performance.now();
  for (const session of sessions) {
    flushBeforeEnd(session, session.settings.flushOnExitMs - (performance.now() - startMs));
  }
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

function flushBeforeEnd(session: Session, timeoutMs: number): void {
  const { arena, waiting, link, tickets } = session;
  const deadlineMs = performance.now() + timeoutMs;
  const isLast = endsSender(session);
  // Connections that have logged in already may still deliver their part.
  const isFutile = (): boolean =>
    session.deadlock !== null &&
    !statusOf(arena).brokers.some(({ state }) => state === 'ready' || state === 'throttled');
  const blockUntil = (isDone: () => boolean): boolean =>
    session.blockUntil(() => isDone() || link.ended !== null || isFutile(), deadlineMs - performance.now());

  tickets.lastError = null;
  // No promise is heard of again, so its failure is printed instead.
  waiting.watch(warnOfFailedSend);
  // A frozen thread's sends may use up all the time, so what is accepted must not linger behind them.
  if (isLast && hasPendingRecords(arena)) session.flush(() => {});
  blockUntil(isLast ? watchWaitingSends(session) : () => waiting.count === 0);
  if (isLast && (hasPendingRecords(arena) || waiting.count > 0)) {
    let isFlushed = false;
    session.flush(() => {
      isFlushed = true;
    });
    blockUntil(() => isFlushed && waiting.count === 0);
  } else link.drain();
  warnOfFailedSend(tickets.lastError);
  const left =
    isLast && !link.ended
      ? waitingSendsBySlot(arena).reduce((sum, count) => sum + count, pendingRecords(arena))
      : waiting.count;
  if (left === 0) return;
  const lastError = session.deadlock ?? statusOf(arena).lastError;
  warn(
    'RECORDS_LEFT',
    `${left} ${left === 1 ? 'record was' : 'records were'} not acknowledged at exit. Await close() first, or raise flushOnExitMs.` +
      (lastError ? ` Last problem: ${lastError.message}` : ''),
  );
}

/** All of a thread's producers share one pair of listeners. */
export function guardExit(session: Session): void {
  if (sessions.size === 0) process.on('beforeExit', beforeExit).on('exit', onExit);
  sessions.add(session);
  session.endListeners.add(() => {
    sessions.delete(session);
    if (sessions.size === 0) process.off('beforeExit', beforeExit).off('exit', onExit);
  });
}
