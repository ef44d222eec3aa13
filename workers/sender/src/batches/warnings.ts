import type { Failure } from '@millrace/contract';
import { Gauge, MAX_TOPICS, type SenderArena } from '@millrace/shared-memory';
import { STALLED_AFTER_MS } from '../core/stalls';
import type { StatusSink } from './surroundings';
import type { Threads } from './threads';

/** Tells of trouble that fails no record, and so reaches no promise and no `onError`. */
export class Warnings {
  readonly #subjects = new Set<string>();

  constructor(
    private readonly arena: SenderArena,
    private readonly threads: Threads,
    private readonly status: StatusSink,
  ) {}

  /** The log gets every message, and the process a warning for the first on each subject. */
  warnOnce(subject: string, code: string, message: string): void {
    this.status.log('warn', message);
    if (this.#subjects.has(subject) || this.#subjects.size >= MAX_TOPICS) return;
    this.#subjects.add(subject);
    this.threads.creator.post({ kind: 'warning', code, message });
  }

  onMayRepeat(topic: string, records: number): void {
    this.arena.addToGauge(Gauge.possibleDuplicates, records);
    const message =
      `Topic "${topic}": ${records} ${records === 1 ? 'record is' : 'records are'} sent again and may be stored twice, ` +
      'because the broker may have forgotten the earlier attempt, or the spool has lost track of it.';
    this.warnOnce('repeats', 'POSSIBLE_DUPLICATES', message);
  }

  /** A log has told of the cause already. But only an operator can end a refusal that a spool waits out. */
  onStalled(topic: string, cause: Failure, isSpooled: boolean): void {
    this.status.note(cause, 'warn');
    if (this.status.hasLog && !(isSpooled && cause.code !== 'CONNECTION_FAILED')) return;
    const fate = isSpooled ? 'stay in the spool' : 'are still being tried';
    const message = `Records for topic "${topic}" have waited ${STALLED_AFTER_MS / 1000} s, and ${fate}. Cause: ${cause.message}`;
    this.threads.creator.post({ kind: 'warning', code: cause.code, message });
  }
}
