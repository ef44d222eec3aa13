import { TicketKind } from '@millrace/shared-memory';
import { HandlerResult } from '../thread/refusal-handlers';
import type { Delivery, FailedRecord, ProducerError, RecordFailure } from '../types';
import type { Interception } from './interception';
import type { PendingSend } from './pending';
import type { TopicState } from './topic-state';

/** Both functions return a `HandlerResult`, or what the user's callback returned. */
export interface RunListener {
  kind: TicketKind;
  onRecord?: (index: number, error: ProducerError | null, delivery?: Delivery) => unknown;
  /** Runs once every record has its outcome. The failures are in the order of their indexes. */
  onEnd?: (failures: RecordFailure[]) => unknown;
}

/** A record of a run that is not detailed costs only a mark and a receipt, so it counts as this fraction of a send. */
const PLAIN_RECORD_WEIGHT = 1 / 64;

/** The records of one call, known by their indexes in it. They share one ticket. */
export class Run {
  /** This is 0 while none of its records is pending. */
  ticket = 0;
  /** The records that were accepted or are waiting, and how many of those have no outcome yet. */
  taken = 0;
  left = 0;
  /** The call may still add records, so the run cannot end. */
  isOpen = true;
  /** What `onEnd` returned. */
  endResult: unknown = HandlerResult.nobody;
  /** Each record's topic, if the records go to several. */
  topics: TopicState[] | null = null;
  readonly kind: TicketKind;
  readonly needsTicket: boolean;
  /** A detailed run tells each record's outcome separately, to `onRecord` or to interceptors. */
  readonly isDetailed: boolean;
  /** What each record counts for against `maxPendingSends`. */
  recordWeight: number;
  readonly #onRecord: RunListener['onRecord'];
  readonly #onEnd: RunListener['onEnd'];
  readonly #timestamps: number[] = [];
  readonly #interceptions: (Interception | null)[] | null;
  readonly #failures: RecordFailure[] = [];
  /** A bit for each record, set once it has its outcome. A word has 16, so that V8 keeps it as a small integer. */
  readonly #settled: number[] = [];

  constructor(
    readonly from: number,
    listener: RunListener | null,
    hasInterceptors: boolean,
  ) {
    this.kind = listener?.kind ?? TicketKind.observed;
    this.#onRecord = listener?.onRecord;
    this.#onEnd = listener?.onEnd;
    this.#interceptions = hasInterceptors ? [] : null;
    this.needsTicket = listener !== null || hasInterceptors;
    this.isDetailed = this.#onRecord !== undefined || hasInterceptors;
    this.recordWeight = this.isDetailed ? 1 : this.needsTicket ? PLAIN_RECORD_WEIGHT : 0;
  }

  /** Whether the run will count for less once its caller has stopped waiting. An interceptor still keeps its record. */
  get canBeLightened(): boolean {
    return this.recordWeight === 1 && this.#interceptions === null;
  }

  /** The topic of a record. `usual` is that of all records, unless they go to several. */
  topicAt(index: number, usual: TopicState): TopicState {
    return this.topics === null ? usual : this.topics[index];
  }

  /** Keeps what a detailed run needs to tell this record's outcome. */
  describe({ index, timestamp, interception }: PendingSend): void {
    this.#timestamps[index - this.from] = timestamp;
    if (this.#interceptions !== null) this.#interceptions[index - this.from] = interception;
  }

  timestampAt(index: number): number {
    return this.#timestamps[index - this.from];
  }

  /** Call this before the records' outcomes are told. */
  noteSettled(index: number, count: number): void {
    const settled = this.#settled;
    const end = index - this.from + count;
    while (settled.length << 4 < end) settled.push(0);
    for (let at = index - this.from; at < end; at = (at | 15) + 1)
      settled[at >> 4] |= (((1 << Math.min(end - at, 16)) - 1) << (at & 15)) & 0xffff;
  }

  noteFailed(index: number, count: number, error: ProducerError, records?: FailedRecord[]): void {
    this.noteSettled(index, count);
    if (!this.#onEnd) return;
    for (let step = 0; step < count; step++) {
      const record = records?.[step];
      this.#failures.push({ index: index + step, error, ...(record && { record }) });
    }
  }

  tellRecord(index: number, error: ProducerError | null, delivery?: Delivery): unknown {
    this.#interceptions?.[index - this.from]?.tell(error, delivery);
    return this.#onRecord?.(index, error, delivery);
  }

  /** For a record that was not taken, of a call that answers for all its records. */
  refuse(index: number, error: ProducerError): void {
    this.noteFailed(index, 1, error);
    this.#onRecord?.(index, error);
  }

  /** The indexes of the records that have no outcome yet. */
  pendingIndexes(): number[] {
    const indexes: number[] = [];
    for (let at = 0; indexes.length < this.left; at++)
      if (((this.#settled[at >> 4] ?? 0) & (1 << (at & 15))) === 0) indexes.push(this.from + at);
    return indexes;
  }

  endIfSettled(): void {
    if (this.left > 0 || this.isOpen) return;
    this.endResult = this.#onEnd?.(this.#failures.sort((a, b) => a.index - b.index));
  }

  /** Whether the caller hears of failures only at the end. */
  get tellsAtEnd(): boolean {
    return this.#onEnd !== undefined;
  }
}
