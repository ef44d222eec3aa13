import type { Worker } from 'node:worker_threads';
import { State } from '@millrace/shared-memory';
import { checkDeadline } from '../options/thread-options';
import { SENDER_GRACE_MS, startTimer } from '../thread/deadline';
import type { Session } from '../thread/session';
import type { Deadline, RecordCounts } from '../types';
import { countsOf } from './stats';

/** Spooled records never expire by default, and they are safe, so a close in an outage ends after this long. */
const SPOOLED_CLOSE_MS = 120_000;

/** The creator's `close`. A later call may bring the deadline forward. */
export function closerOf(session: Session, sender: Worker): (options?: Deadline) => Promise<RecordCounts> {
  const { arena, link, writer } = session;
  const ended = new Promise<void>((resolve) => session.endListeners.add(resolve));
  return async (options) => {
    const { timeoutMs = session.settings.spool ? SPOOLED_CLOSE_MS : Infinity, signal } =
      checkDeadline(options);
    if (link.ended) return countsOf(arena);
    const timers: (NodeJS.Timeout | undefined)[] = [];
    const killIfSilent = (signalSeen?: number): void => {
      const signalNow = writer.messageSignal;
      if (signalNow === signalSeen) void sender.terminate();
      else timers.push(startTimer(() => killIfSilent(signalNow), SENDER_GRACE_MS));
    };
    const endWithin = (limitMs: number): void => {
      link.post({ kind: 'close', timeoutMs: limitMs });
      timers.push(startTimer(() => killIfSilent(), limitMs));
    };
    const endNow = (): void => endWithin(0);
    arena.advance(State.closing);
    link.hold();
    endWithin(signal?.aborted ? 0 : timeoutMs);
    signal?.addEventListener('abort', endNow);
    await ended;
    signal?.removeEventListener('abort', endNow);
    for (const timer of timers) clearTimeout(timer);
    link.release();
    return countsOf(arena);
  };
}
