import { refusal, toError } from '@millrace/contract';
import { TicketKind } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { GiveUp } from '../thread/deadline';
import type { Session } from '../thread/session';
import type { Deadline, Delivery, OnOutcome, ProducerError, TopicOptions } from '../types';
import { abandon, WhenFull } from './admission';
import { asRefusal, waitedTooLong } from './failures';
import type { AnyMessage } from './fields';
import { type Listener, type OnReject, type Reject, type Resolve, tell } from './listeners';
import { type PendingSend, pending } from './pending';
import { Readiness } from './readiness';
import { createRecordSerializer, type RecordSerializer } from './record-serializer';
import { Run, type RunListener } from './run';
import type { Scope } from './scope';
import type { TopicState, WaitingCall } from './topic-state';

function nobody(): void {}

/** The functions of the promise that `send` is making. One executor serves all: a closure for each costs more. */
const newest: { resolve: Resolve; reject: Reject } = { resolve: nobody, reject: nobody };

function keepSettlers(resolve: Resolve, reject: Reject): void {
  newest.resolve = resolve;
  newest.reject = reject;
}

/** Tells one listener of each record of a run. */
export const eachRecordTo = (listener: Listener, onReject: OnReject): RunListener => ({
  kind: TicketKind.awaited,
  onRecord: (_, error, delivery) => tell(listener, onReject, error, delivery),
});

/** This closure is made apart from the call, so that it does not keep the caller's messages alive. */
export function withdrawerOf(
  { waiting, tickets, limits }: Session,
  run: Run,
  admitted: boolean | WaitingCall,
): GiveUp {
  return (error) => {
    if (typeof admitted !== 'boolean') waiting.withdraw(admitted, error);
    tickets.lighten(run);
    limits.wakeTicketWaiters();
  };
}

/** One reference's way to one topic: it reads messages, and hands them to the thread's admission. */
export class TopicSender {
  readonly session: Session;
  readonly topic: TopicState;
  readonly readiness: Readiness;
  readonly serializer: RecordSerializer;

  constructor(
    readonly scope: Scope,
    name: string,
    options: TopicOptions<never, never>,
  ) {
    const { session } = scope;
    this.session = session;
    this.topic = session.topicOf(name);
    this.readiness = new Readiness(scope, this.topic);
    this.serializer = createRecordSerializer(
      this.topic,
      session.writer.clock,
      session.settings,
      scope.options,
      options,
    );
  }

  tryAppend(message: AnyMessage, onOutcome: OnOutcome | undefined): boolean {
    const listener = onOutcome === undefined ? null : this.checkCallback(onOutcome);
    if (this.#submit(message, listener, null, WhenFull.handBack) === true) return true;
    this.session.unreadOutcomes.afterHandBack();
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
    const admitted = this.#submit(message, null, null, WhenFull.block);
    if (typeof admitted !== 'boolean') this.#block(admitted);
  }

  /** Reads a message onto the stack of pending records. If that fails, the stack is as it was. */
  read(message: AnyMessage, index: number): PendingSend {
    const below = pending.top;
    const record = pending.push(index);
    try {
      this.serializer.read(record, message);
      return record;
    } catch (thrown) {
      pending.top = below;
      const error = asRefusal(thrown);
      abandon(record, 1, error, null);
      throw error;
    }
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

  #submit(
    message: AnyMessage,
    listener: Listener | null,
    onReject: OnReject,
    whenFull: WhenFull,
    given: Run | null = null,
  ): boolean | WaitingCall {
    const { session, scope } = this;
    const below = pending.top;
    try {
      const run = given ?? (scope.hearsOutcomes ? this.#runOf(listener, onReject) : null);
      session.catchUp();
      if (listener !== null || run !== null) session.unreadOutcomes.beforeSend(whenFull === WhenFull.wait);
      return session.admit(this, this.read(message, 0), 1, run, listener, onReject, whenFull);
    } catch (error) {
      throw scope.refuse(error);
    } finally {
      pending.top = below;
    }
  }

  #runOf(listener: Listener | null, onReject: OnReject): Run {
    return new Run(0, listener && eachRecordTo(listener, onReject), this.scope.hearsOutcomes);
  }

  #block(call: WaitingCall): void {
    const { session, topic } = this;
    const { waiting, settings } = session;
    session.blockUntil(() => call.left === 0 || session.deadlock !== null, settings.maxBlockMs);
    if (call.left > 0) waiting.retry();
    if (call.left > 0) waiting.withdraw(call, toError(session.deadlock ?? waitedTooLong(topic, settings)));
    if (call.error) throw call.error;
  }

  #sendWithin(message: AnyMessage, deadline: Deadline): Promise<Delivery> {
    return this.scope.sendWithin(deadline, 1, (settle) => {
      const run = this.#runOf(settle, null);
      return withdrawerOf(this.session, run, this.#submit(message, settle, null, WhenFull.wait, run));
    });
  }
}
