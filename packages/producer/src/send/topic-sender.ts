import { refusal, toError } from '@millrace/contract';
import { bodyEncoder } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { GiveUp } from '../thread/deadline';
import type { Deadline, Delivery, OnOutcome, ProducerError, TopicOptions } from '../types';
import { WaitReason } from './appender';
import { noSuchPartition, tooManyPending, tooManyWaiting, waitedTooLong } from './failures';
import type { AnyMessage } from './fields';
import type { Listener, Partner, Reject, Resolve } from './listeners';
import { type PendingSend, pending } from './pending';
import { Readiness } from './readiness';
import { createRecordSerializer } from './record-serializer';
import type { Scope } from './scope';
import type { WaitingSend } from './topic-state';
import { waitingBytesOf } from './waiting-sends';

function nobody(): void {}

/** The functions of the promise that `send` is making. One executor serves all: a closure for each costs more. */
const newest: { resolve: Resolve; reject: Reject } = { resolve: nobody, reject: nobody };

function keepSettlers(resolve: Resolve, reject: Reject): void {
  newest.resolve = resolve;
  newest.reject = reject;
}

/** What a call does with a record that cannot enter the arena now. */
export enum WhenFull {
  returnFalse,
  wait,
  block,
}

export type TopicSender = ReturnType<typeof createTopicSender>;

/**
 * Takes one topic's messages to the arena: serialize, append, and if there is no room, wait or say so.
 * `append-many.ts` and `batch-call.ts` take the same steps for many records at a time.
 *
 * No function is called between an append and the return to the user. So if a call throws, even on a stack
 * overflow, its record was not accepted.
 */
export function createTopicSender(scope: Scope, name: string, options: TopicOptions<never, never>) {
  const { session, transaction } = scope;
  const { appender, limits, settings, tickets, unreadOutcomes, waiting } = session;
  const topic = session.topicOf(name);
  const readiness = new Readiness(scope, topic);
  const serializer = createRecordSerializer(topic, session.writer.clock, settings, scope.options, options);
  const { read, hearsOutcomes } = serializer;
  const { append } = appender;

  function tryAppend(message: AnyMessage, onOutcome: OnOutcome | undefined): boolean {
    const listener = onOutcome === undefined ? null : checkCallback(onOutcome);
    if (submit(message, listener, null, WhenFull.returnFalse) === true) return true;
    unreadOutcomes.afterHandBack();
    return false;
  }

  function send(message: AnyMessage, deadline: Deadline | undefined): Promise<Delivery> {
    if (deadline !== undefined) return sendWithin(message, deadline);
    // The promise comes first, because making one runs async hooks, which may send too.
    const promise = new Promise(keepSettlers);
    const { resolve, reject } = newest;
    newest.resolve = newest.reject = nobody;
    try {
      submit(message, resolve, reject, WhenFull.wait);
    } catch (error) {
      reject(error as ProducerError);
    }
    return promise;
  }

  function appendSync(message: AnyMessage): void {
    const place = submit(message, null, null, WhenFull.block);
    if (typeof place !== 'boolean') block(place);
  }

  /**
   * Every single record comes through here, and goes on to `RecordSerializer.read` and `Appender.append`.
   * Returns whether it was accepted, or its place among the waiting sends.
   */
  function submit(
    message: AnyMessage,
    listener: Listener | null,
    partner: Partner,
    whenFull: WhenFull,
  ): boolean | WaitingSend {
    const needsTicket = listener !== null || hearsOutcomes;
    const below = pending.top;
    const record = pending.push();
    try {
      session.catchUp();
      if (needsTicket) unreadOutcomes.beforeSend(whenFull === WhenFull.wait);
      read(record, message);
      scope.checkOpen();
      if (needsTicket && !issueTicket(record, listener, partner, whenFull)) return false;
      if (append(topic, transaction, record, 1, null) === 1) return true;
      return whenFull === WhenFull.returnFalse ? handBack(record) : wait(record, whenFull);
    } catch (error) {
      throw refuse(record, error);
    } finally {
      pending.top = below;
      record.long = record.interception = record.choosePartition = null;
    }
  }

  /** Gives up a record whose caller gets this error, and returns the error. */
  function refuse(record: PendingSend, error: unknown): ProducerError {
    const refused = scope.refuse(error);
    abandon(record, refused);
    return refused;
  }

  /** Undoes the reading of a record. A null error means that the record only found no room. */
  function abandon(record: PendingSend, error: ProducerError | null): void {
    const { interception } = record;
    tickets.cancel(record);
    record.long = record.slices = record.interception = record.choosePartition = null;
    interception?.tellInterceptors(
      error ??
        refusal('BUFFER_FULL', 'tryAppend found no room for this record. Await ready(), then try again.'),
    );
  }

  /** Hands a record that cannot enter now back to its caller, who may await `ready()` and try again. */
  function handBack(record: PendingSend): false {
    const { reason } = appender.wait;
    const isUnknown = reason === WaitReason.unknownPartition;
    if (isUnknown || reason === WaitReason.metadata) waiting.requests.refresh(topic);
    if (isUnknown) throw toError(noSuchPartition(topic, record.partition));
    readiness.awaitRoomFor(record);
    abandon(record, null);
    return false;
  }

  function wait(record: PendingSend, whenFull: WhenFull): WaitingSend {
    const bytes = waitingBytesOf(record);
    const isHealthy = limits.isHealthy(topic, record);
    // A blocking call has one record at a time, so it needs no allowance.
    const mayWait =
      whenFull === WhenFull.block || (isHealthy ? waiting.makeRoom(bytes) : bytes <= waiting.bytesLeft);
    if (!mayWait) throw toError(tooManyWaiting(settings));
    return waiting.add(topic, transaction, record, whenFull === WhenFull.block);
  }

  /** Returns false if the record is handed back, because too many sends are pending. */
  function issueTicket(
    record: PendingSend,
    listener: Listener | null,
    partner: Partner,
    whenFull: WhenFull,
  ): boolean {
    if (!limits.allowsTicket(topic, record) && !awaitTicket(record, whenFull)) return false;
    tickets.issue(record, topic, listener, partner);
    return true;
  }

  /** Deals with a record beyond `maxPendingSends`. Returns whether it may now have a ticket. */
  function awaitTicket(record: PendingSend, whenFull: WhenFull): boolean {
    appender.checkOpen(topic, transaction, false);
    waiting.requests.askForMetadata(topic);
    if (whenFull === WhenFull.returnFalse) {
      readiness.awaitTicketFor(record);
      abandon(record, null);
      return false;
    }
    // Callbacks run while the thread blocks, and may reuse the caller's buffer.
    if (whenFull === WhenFull.block && record.long !== null)
      bodyEncoder.moveOut(record, Buffer.allocUnsafe(record.bodyBytes));
    const isAllowed = (): boolean => limits.allowsTicket(topic, record);
    if (whenFull === WhenFull.block && session.blockUntil(isAllowed, settings.maxBlockMs)) return true;
    throw toError(tooManyPending(limits.maxPendingSends));
  }

  function block(place: WaitingSend): void {
    session.blockUntil(() => place.queue === null || session.deadlock !== null, settings.maxBlockMs);
    if (place.queue) waiting.retry();
    if (place.queue) waiting.withdraw([place], toError(session.deadlock ?? waitedTooLong(topic, settings)));
    if (place.error) throw place.error;
  }

  function sendWithin(message: AnyMessage, deadline: Deadline): Promise<Delivery> {
    return scope.sendWithin(deadline, 1, (settle) =>
      withdrawer(submit(message, settle, null, WhenFull.wait)),
    );
  }

  /** This closure is made apart from `send`, so that it does not keep the caller's message alive. */
  function withdrawer(place: boolean | WaitingSend): GiveUp {
    return (error) => typeof place !== 'boolean' && waiting.withdraw([place], error);
  }

  function checkCallback(onOutcome: OnOutcome | null): OnOutcome | null {
    if (onOutcome === null || typeof onOutcome === 'function') return onOutcome;
    throw scope.refuse(
      refusal(
        'INVALID_OPTION',
        `tryAppend takes a callback or nothing after the message, but got ${show(onOutcome)}.`,
      ),
    );
  }

  return {
    scope,
    topic,
    readiness,
    serializer,
    tryAppend,
    send,
    appendSync,
    checkCallback,
    issueTicket,
    handBack,
    refuse,
    abandon,
  };
}
