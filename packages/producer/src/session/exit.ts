import { isMainThread } from 'node:worker_threads';
import { hasPendingRecords, pendingRecords } from '@millrace/shared-memory';
import type { ProducerError } from '../types';
import { statusOf } from './refusals';
import type { Session } from './session';
import { noteExit, warn } from './warnings';

const sessions = new Set<Session>();

/** The sender ends with the main thread and with its creator. Any other thread's records outlive it. */
const endsSender = (session: Session): boolean => isMainThread || session.isCreator;

/** The event loop has run dry. A flush gives it work again, until the records have their outcomes. */
function beforeExit(): void {
  for (const session of sessions) {
    session.leaveAll();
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

function flushBeforeEnd(session: Session, timeoutMs: number): void {
  const { arena, backlog, tickets } = session;
  tickets.lastError = null;
  // No promise is heard of again, so its failure is printed instead.
  backlog.watch(warnOfFailedSend);
  const isLast = endsSender(session);
  let isDone = !isLast || !hasPendingRecords(arena);
  if (isLast && (!isDone || backlog.sends > 0)) {
    isDone = false;
    session.flush(() => {
      isDone = true;
    });
  }
  // Connections that have logged in already may still deliver their part.
  const isFutile = (): boolean =>
    session.deadlock !== null &&
    !statusOf(arena).brokers.some(({ state }) => state === 'ready' || state === 'throttled');
  session.blockUntil(() => (isDone && backlog.sends === 0) || isFutile(), timeoutMs);
  warnOfFailedSend(tickets.lastError);
  const left = backlog.sends + (isLast && !session.link.ended ? pendingRecords(arena) : 0);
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
