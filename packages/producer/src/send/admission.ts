import { refusal, type Settings, toError } from '@millrace/contract';
import {
  BLOCK_BYTES,
  blocksNeededBy,
  bodyEncoder,
  MAX_BYTES_PER_CHAR,
  MAX_RUN,
  NONE,
  RecordSize,
  type Writer,
} from '@millrace/shared-memory';
import type { ProducerError } from '../types';
import { type Appender, WaitReason } from './appender';
import { asRefusal, noSuchPartition, tooManyPending, tooManyWaiting } from './failures';
import type { Limits } from './limits';
import type { Listener, OnReject } from './listeners';
import type { PendingSend } from './pending';
import type { Run } from './run';
import type { Tickets } from './tickets';
import type { TopicState, WaitingCall } from './topic-state';
import { WAITING_SEND_BYTES, waitingBytesOf } from './waiting-records';
import type { WaitingSends } from './waiting-sends';

/** A call counts on this much of the free buffer: other threads use it too, and no broker may have all of it. */
const BUFFER_FRACTION = 1 / 2;

/** What a call does with a record that cannot enter the arena now. */
export enum WhenFull {
  handBack,
  wait,
  block,
}

/** The topic object or the reference through which a call came. */
export interface Caller {
  readonly topic: TopicState;
  readonly scope: { readonly transaction: number; checkOpen(): void };
  readonly readiness: Record<'awaitRoomFor' | 'awaitTicketFor', (record: PendingSend) => void>;
}

interface Parts {
  settings: Settings;
  writer: Writer;
  appender: Appender;
  tickets: Tickets;
  limits: Limits;
  waiting: WaitingSends;
  blockUntil(isDone: () => boolean, timeoutMs: number): boolean;
}

export type Admit = ReturnType<typeof createAdmission>;

/** Every record of a thread enters through the function that this returns. A single record is a run of one. */
export function createAdmission({ settings, writer, appender, tickets, limits, waiting, blockUntil }: Parts) {
  const { append } = appender;

  /**
   * Gives `count` records that have been read, from `first` on, their ticket, and appends them or lets them wait.
   * A single record needs no `run` unless interceptors hear of it: `listener` and `onReject` await it.
   *
   * Returns true if all are in the arena, false if some were handed back, or the call by which some wait. If it
   * throws, even on a stack overflow, only the records that `run.taken` counts were accepted.
   */
  function admit(
    caller: Caller,
    first: PendingSend,
    count: number,
    run: Run | null,
    listener: Listener | null,
    onReject: OnReject,
    whenFull: WhenFull,
  ): boolean | WaitingCall {
    const { scope } = caller;
    let call: WaitingCall | null = null;
    let record = first;
    let done = 0;
    try {
      scope.checkOpen();
      if (count > 1 && whenFull === WhenFull.wait) checkRoomToWait(caller, first, count, run as Run);
      const needsTicket = run === null ? listener !== null : run.needsTicket;
      const allowed = needsTicket
        ? issueTicket(caller, first, count, run, listener, onReject, whenFull)
        : count;
      while (done < allowed) {
        const topic = run === null ? caller.topic : run.topicAt(record.index, caller.topic);
        const most = run === null ? 1 : lengthInTopic(run, record, allowed - done);
        let taken = append(topic, scope.transaction, record, most, null);
        if (taken === 0 && whenFull === WhenFull.handBack) break;
        if (taken === 0) {
          call = wait(call, topic, scope.transaction, record, count === 1, whenFull);
          taken = 1;
        }
        // No call stands between an append and these counts.
        if (run !== null) {
          run.taken += taken;
          run.left += taken;
          tickets.count += taken * run.recordWeight;
          topic.pendingSends += taken * run.recordWeight;
        }
        // A record that stands for slices comes last. If only some were taken, the caller reads the rest again.
        for (const end = record.slices === null ? done + taken : count; done < end; done++)
          record = record.next as PendingSend;
      }
      if (done === count) return call ?? true;
      if (done < allowed) handBack(caller, record);
      else caller.readiness.awaitTicketFor(record);
    } catch (thrown) {
      // This comes first: making an error may overflow the stack again, and a ticket keeps the thread alive.
      tickets.cancel(record, run);
      const error = asRefusal(thrown);
      abandon(record, count - done, error, whenFull === WhenFull.handBack ? null : error);
      throw error;
    } finally {
      // This needs less stack than an append, so it cannot overflow after one.
      clear(first, done);
    }
    tickets.cancel(record, run);
    abandon(record, count - done, null, null);
    return false;
  }

  /** Returns how many of the records may go on. That is all of them, unless the caller takes records back. */
  function issueTicket(
    caller: Caller,
    first: PendingSend,
    count: number,
    run: Run | null,
    listener: Listener | null,
    onReject: OnReject,
    whenFull: WhenFull,
  ): number {
    const allowed = limits.hasRoomFor(count) ? count : allowBeyondRoom(caller, first, count, run, whenFull);
    if (allowed === 0) return 0;
    if (run === null) tickets.issue(first, caller.topic, listener as Listener, onReject);
    else tickets.issueForRun(run, caller.topic, first, allowed);
    return allowed;
  }

  /** Deals with records that come near `maxPendingSends`. */
  function allowBeyondRoom(
    { topic, scope }: Caller,
    first: PendingSend,
    count: number,
    run: Run | null,
    whenFull: WhenFull,
  ): number {
    const mayOverdraw = count > 1 && whenFull === WhenFull.wait;
    const denied = limits.firstDenied(topic, first, count, run, mayOverdraw);
    if (denied === null) return count;
    appender.checkOpen(topic, scope.transaction, false);
    waiting.requests.askForMetadata(run?.topicAt(denied.index, topic) ?? topic);
    if (whenFull === WhenFull.handBack) return denied.index - first.index;
    if (whenFull === WhenFull.block) {
      // Callbacks run while the thread blocks, and may reuse the caller's buffer.
      if (first.long !== null) bodyEncoder.moveOut(first, Buffer.allocUnsafe(first.bodyBytes));
      if (blockUntil(() => limits.allowsTicket(topic, first), settings.maxBlockMs)) return count;
    }
    throw toError(tooManyPending(limits.maxPendingSends));
  }

  /** The caller may await `ready()`, and try again. */
  function handBack({ topic, readiness }: Caller, record: PendingSend): void {
    const { reason } = appender.wait;
    const isUnknown = reason === WaitReason.unknownPartition;
    if (isUnknown || reason === WaitReason.metadata) waiting.requests.refresh(topic);
    if (isUnknown) throw toError(noSuchPartition(topic, record.partition));
    readiness.awaitRoomFor(record);
  }

  /** Several records have passed `checkRoomToWait`. A blocking call has one at a time, so it needs no allowance. */
  function wait(
    call: WaitingCall | null,
    topic: TopicState,
    transaction: number,
    record: PendingSend,
    isAlone: boolean,
    whenFull: WhenFull,
  ): WaitingCall {
    bodyEncoder.encodeText(record);
    const needsAllowance = isAlone && whenFull === WhenFull.wait;
    if (
      needsAllowance &&
      !mayWait(WAITING_SEND_BYTES + waitingBytesOf(record), limits.isHealthy(topic, record))
    )
      throw toError(tooManyWaiting(settings));
    return waiting.add(call ?? waiting.beginCall(transaction, whenFull === WhenFull.block), topic, record);
  }

  function mayWait(bytes: number, isHealthy: boolean): boolean {
    return isHealthy ? waiting.makeRoom(bytes) : bytes <= waiting.bytesLeft;
  }

  /** A call of several records is admitted or refused whole. This comes first, since no record can be taken back out. */
  function checkRoomToWait({ topic, scope }: Caller, first: PendingSend, count: number, run: Run): void {
    if (MAX_BYTES_PER_CHAR * bytesThatWait(first, count, 0, always) <= waiting.bytesLeft) return;
    let isHealthy = true;
    const bytes = bytesThatWait(first, count, writer.freeBlocks, (record) => {
      bodyEncoder.measureText(record);
      const own = run.topicAt(record.index, topic);
      const deque = appender.admit(own, scope.transaction, record, null);
      isHealthy &&= limits.isHealthy(own, record);
      return deque === NONE || !writer.hasRoom(deque, blocksNeededBy(record));
    });
    if (bytes === 0 || mayWait(bytes, isHealthy)) return;
    const leastBytes = bytesThatWait(first, count, writer.arena.blockCount, () => false);
    if (leastBytes <= waiting.maxBytes) throw toError(tooManyWaiting(settings));
    throw refusal(
      'BATCH_TOO_LARGE',
      `Even with the buffer empty, ${leastBytes} bytes of this call would have to wait, and only ${waiting.maxBytes} may. Nothing of it was queued. Split it, or raise maxWaitingBytes.`,
    );
  }

  return admit;
}

const always = (): boolean => true;

function clear(first: PendingSend, count: number): void {
  for (let record = first, left = count; left > 0; left--, record = record.next as PendingSend)
    record.clear();
}

/** Undoes the reading of records that were not taken. A null error means that a record only found no room. */
export function abandon(
  first: PendingSend,
  count: number,
  firstError: ProducerError | null,
  laterError: ProducerError | null,
): void {
  for (let record = first, left = count; left > 0; left--, record = record.next as PendingSend) {
    const { interception } = record;
    record.clear();
    interception?.tell(
      (record === first ? firstError : laterError) ??
        refusal('BUFFER_FULL', 'tryAppend found no room for this record. Await ready(), then try again.'),
    );
  }
}

/** How many records, from `first` on and up to `most`, go to one topic and may be written under one lock. */
function lengthInTopic({ topics }: Run, first: PendingSend, most: number): number {
  const limit = Math.min(most, MAX_RUN);
  if (topics === null) return limit;
  let length = 1;
  for (let next = first.next as PendingSend; length < limit; next = next.next as PendingSend, length++)
    if (topics[next.index] !== topics[first.index]) break;
  return length;
}

/** Returns how many bytes of a call would have to wait, once its first records have taken their part of the buffer. */
function bytesThatWait(
  first: PendingSend,
  count: number,
  freeBlocks: number,
  mustWait: (record: PendingSend) => boolean,
): number {
  let roomBytes = freeBlocks * BLOCK_BYTES * BUFFER_FRACTION;
  let bytes = 0;
  for (let record = first, left = count; left > 0; left--, record = record.next as PendingSend) {
    const isHeld = mustWait(record);
    if (!isHeld) roomBytes -= record.bodyBytes + RecordSize.maxOverheadBytes;
    if (isHeld || roomBytes < 0) bytes += waitingBytesOf(record);
  }
  return bytes === 0 ? 0 : WAITING_SEND_BYTES + bytes;
}
