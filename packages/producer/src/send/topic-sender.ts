import { refusal, toError } from '@millrace/contract';
import { bodyEncoder } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { GiveUp } from '../thread/deadline';
import type { Session } from '../thread/session';
import type { Deadline, Delivery, OnOutcome, ProducerError, TopicOptions } from '../types';
import { WaitReason } from './appender';
import { noSuchPartition, tooManyPending, tooManyWaiting, waitedTooLong } from './failures';
import type { AnyMessage } from './fields';
import type { Listener, Partner, Reject, Resolve } from './listeners';
import { type PendingSend, pending } from './pending';
import { Readiness } from './readiness';
import { RecordSerializer } from './record-serializer';
import type { Scope } from './scope';
import type { TopicState, WaitingSend } from './topic-state';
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

/**
 * Takes one topic's messages to the arena: serialize, append, and if there is no room, wait or say so.
 * `append-many.ts` and `batch-call.ts` take the same steps for many records at a time.
 *
 * No function is called between an append and the return to the user. So if a call throws, even on a stack
 * overflow, its record was not accepted.
 */
export class TopicSender {
  readonly topic: TopicState;
  readonly serializer: RecordSerializer;
  readonly readiness: Readiness;
  readonly #session: Session;

  constructor(
    readonly scope: Scope,
    name: string,
    options: TopicOptions<never, never>,
  ) {
    const { session } = scope;
    this.#session = session;
    this.topic = session.topicOf(name);
    this.readiness = new Readiness(scope, this.topic);
    this.serializer = new RecordSerializer(
      this.topic,
      session.writer.clock,
      session.settings,
      scope.options,
      options,
    );
  }

  tryAppend(message: AnyMessage, onOutcome: OnOutcome | undefined): boolean {
    const listener = onOutcome === undefined ? null : this.checkCallback(onOutcome);
    if (this.#submit(message, listener, null, WhenFull.returnFalse) === true) return true;
    this.#session.unreadOutcomes.afterHandBack();
    return false;
  }

  send(message: AnyMessage, deadline: Deadline | undefined): Promise<Delivery> {
    if (deadline !== undefined) return this.#sendWithin(message, deadline);
    // The promise comes first, because making one runs async hooks, which may send too.
    const promise = new Promise(keepSettlers);
    const { resolve, reject } = newest;
    newest.resolve = newest.reject = nobody;
    try {
      this.#submit(message, resolve, reject, WhenFull.wait);
    } catch (error) {
      reject(error as ProducerError);
    }
    return promise;
  }

  appendSync(message: AnyMessage): void {
    const waiting = this.#submit(message, null, null, WhenFull.block);
    if (typeof waiting !== 'boolean') this.#block(waiting);
  }

  /**
   * Every single record comes through here, and goes on to `RecordSerializer.read` and `Appender.append`.
   * Returns whether it was accepted, or its place among the waiting sends.
   */
  #submit(
    message: AnyMessage,
    listener: Listener | null,
    partner: Partner,
    whenFull: WhenFull,
  ): boolean | WaitingSend {
    const { scope, topic } = this;
    const session = this.#session;
    const needsTicket = listener !== null || this.serializer.hearsOutcomes;
    const below = pending.top;
    const record = pending.push();
    try {
      session.catchUp();
      if (needsTicket) session.unreadOutcomes.beforeSend(whenFull === WhenFull.wait);
      this.serializer.read(record, message);
      scope.checkOpen();
      if (needsTicket && !this.issueTicket(record, listener, partner, whenFull)) return false;
      if (session.appender.append(topic, scope.transaction, record, 1, null) === 1) return true;
      return whenFull === WhenFull.returnFalse ? this.handBack(record) : this.#wait(record, whenFull);
    } catch (error) {
      throw this.refuse(record, error);
    } finally {
      pending.top = below;
      record.long = record.interception = record.choosePartition = null;
    }
  }

  /** Gives up a record whose caller gets this error, and returns the error. */
  refuse(record: PendingSend, error: unknown): ProducerError {
    const refused = this.scope.refuse(error);
    this.abandon(record, refused);
    return refused;
  }

  /** Undoes the reading of a record. A null error means that the record only found no room. */
  abandon(record: PendingSend, error: ProducerError | null): void {
    const { interception } = record;
    this.#session.tickets.cancel(record);
    record.long = record.slices = record.interception = record.choosePartition = null;
    interception?.tellInterceptors(
      error ??
        refusal('BUFFER_FULL', 'tryAppend found no room for this record. Await ready(), then try again.'),
    );
  }

  /** Hands a record that cannot enter now back to its caller, who may await `ready()` and try again. */
  handBack(record: PendingSend): false {
    const { reason } = this.#session.appender.wait;
    const isUnknown = reason === WaitReason.unknownPartition;
    if (isUnknown || reason === WaitReason.metadata) this.#session.waiting.requests.refresh(this.topic);
    if (isUnknown) throw toError(noSuchPartition(this.topic, record.partition));
    this.readiness.awaitRoomFor(record);
    this.abandon(record, null);
    return false;
  }

  #wait(record: PendingSend, whenFull: WhenFull): WaitingSend {
    const { topic } = this;
    const { waiting, limits, settings } = this.#session;
    const bytes = waitingBytesOf(record);
    const isHealthy = limits.isHealthy(topic, record);
    // A blocking call has one record at a time, so it needs no allowance.
    const mayWait =
      whenFull === WhenFull.block || (isHealthy ? waiting.makeRoom(bytes) : bytes <= waiting.bytesLeft);
    if (!mayWait) throw toError(tooManyWaiting(settings));
    return waiting.add(topic, this.scope.transaction, record, whenFull === WhenFull.block);
  }

  /** Returns false if the record is handed back, because too many sends are pending. */
  issueTicket(record: PendingSend, listener: Listener | null, partner: Partner, whenFull: WhenFull): boolean {
    const { limits, tickets } = this.#session;
    if (!limits.allowsTicket(this.topic, record) && !this.#awaitTicket(record, whenFull)) return false;
    tickets.issue(record, this.topic, listener, partner);
    return true;
  }

  /** Deals with a record beyond `maxPendingSends`. Returns whether it may now have a ticket. */
  #awaitTicket(record: PendingSend, whenFull: WhenFull): boolean {
    const session = this.#session;
    const { limits, settings } = session;
    session.appender.checkOpen(this.topic, this.scope.transaction, false);
    session.waiting.requests.askForMetadata(this.topic);
    if (whenFull === WhenFull.returnFalse) {
      this.readiness.awaitTicketFor(record);
      this.abandon(record, null);
      return false;
    }
    // Callbacks run while the thread blocks, and may reuse the caller's buffer.
    if (whenFull === WhenFull.block && record.long !== null)
      bodyEncoder.moveOut(record, Buffer.allocUnsafe(record.bodyBytes));
    const isAllowed = (): boolean => limits.allowsTicket(this.topic, record);
    if (whenFull === WhenFull.block && session.blockUntil(isAllowed, settings.maxBlockMs)) return true;
    throw toError(tooManyPending(limits.maxPendingSends));
  }

  #block(send: WaitingSend): void {
    const session = this.#session;
    const { waiting, settings } = session;
    session.blockUntil(() => send.queue === null || session.deadlock !== null, settings.maxBlockMs);
    if (send.queue) waiting.retry();
    if (send.queue)
      waiting.withdraw([send], toError(session.deadlock ?? waitedTooLong(this.topic, settings)));
    if (send.error) throw send.error;
  }

  #sendWithin(message: AnyMessage, deadline: Deadline): Promise<Delivery> {
    return this.scope.sendWithin(deadline, 1, (settle) =>
      this.#withdrawer(this.#submit(message, settle, null, WhenFull.wait)),
    );
  }

  /** This closure is made apart from `send`, so that it does not keep the caller's message alive. */
  #withdrawer(send: boolean | WaitingSend): GiveUp {
    return (error) => typeof send !== 'boolean' && this.#session.waiting.withdraw([send], error);
  }

  checkCallback(onOutcome: OnOutcome | null): OnOutcome | null {
    if (onOutcome === null || typeof onOutcome === 'function') return onOutcome;
    throw this.scope.refuse(
      refusal(
        'INVALID_OPTION',
        `tryAppend takes a callback or nothing after the message, but got ${show(onOutcome)}.`,
      ),
    );
  }
}
