import { refusal, toError } from '@millrace/contract';
import { type GiveUp, within } from './deadline';
import { show } from './options/rules';
import { type AnyMessage, Composer } from './records/composer';
import { Interception } from './records/interception';
import { Choice, Outgoing } from './records/outgoing';
import type { Scope } from './scope';
import { WAITING_OVERHEAD_BYTES } from './session/backlog';
import { createExpress, type Express } from './session/express';
import { ENTRANCE } from './session/lane';
import { Obstacle } from './session/placer';
import { noSuchPartition, tooManyWaiting, waitedTooLong } from './session/refusals';
import type { Route } from './session/route';
import type { Session } from './session/session';
import { NAMED_LATER, type Reject, type Resolve } from './session/tickets';
import type { Deadline, Delivery, Interceptor, OnOutcome, ProducerError, TopicOptions } from './types';

const callbackOf =
  (resolve: Resolve, reject: Reject): OnOutcome =>
  (error, delivery) =>
    error ? reject(error) : resolve(delivery as Delivery);

function nobody(): void {}

/** Of the promise that `send` is making. One executor serves all, since a closure for each would cost more. */
const newest: { resolve: Resolve; reject: Reject } = { resolve: nobody, reject: nobody };

function keepSettlers(resolve: Resolve, reject: Reject): void {
  newest.resolve = resolve;
  newest.reject = reject;
}

export const TAKEN = Symbol('taken');

/** The ways to send one record to one topic. */
export class TopicWriter {
  readonly route: Route;
  readonly composer: Composer;
  readonly #session: Session;
  readonly #interceptors: readonly Interceptor[] | null;
  readonly #express: Express | null;
  /** What `ready()` needs to know of the record that `tryAppend` last refused. */
  #refusedPartition = 0;
  #refusedHash = 0;
  #refusedBytes = -1;

  constructor(
    readonly scope: Scope,
    name: string,
    options: TopicOptions<never, never>,
  ) {
    const { session } = scope;
    const { partitioner, interceptors } = scope.options;
    this.#session = session;
    this.route = session.routeOf(name);
    this.composer = new Composer(this.route, session.clock, session.settings, options, partitioner);
    this.#interceptors = interceptors?.length ? [...interceptors] : null;
    const isPlain = this.#interceptors === null && !this.composer.runsUserCode;
    this.#express = isPlain ? createExpress(scope, this.route, this.composer) : null;
  }

  /** Whether its records need none of the user's functions. */
  get isPlain(): boolean {
    return this.#express !== null;
  }

  get isIntercepted(): boolean {
    return this.#interceptors !== null;
  }

  tryAppend(message: AnyMessage, onOutcome: OnOutcome | undefined): boolean {
    if (onOutcome !== undefined || this.#interceptors !== null) this.#beforeWatching(onOutcome);
    const rest = this.tryExpress(message, onOutcome ?? null);
    return rest === TAKEN || this.tryAppendComposed(rest, onOutcome ?? null);
  }

  /** Returns `TAKEN`, or the message that must go the long way. */
  tryExpress(message: AnyMessage, onOutcome: OnOutcome | null): AnyMessage | typeof TAKEN {
    const express = this.#express;
    if (express === null || typeof message !== 'object' || message === null) return message;
    try {
      return express(message, onOutcome) ? TAKEN : this.#session.declined;
    } catch (error) {
      throw this.scope.refuse(error);
    }
  }

  /** `tryAppend` the long way, which leaves the record in `Session.spareRecord`. */
  tryAppendComposed(message: AnyMessage, onOutcome: OnOutcome | null): boolean {
    const session = this.#session;
    const record = this.#takeRecord();
    let isTaken: boolean;
    try {
      this.prepare(record, message, onOutcome);
      isTaken = session.placer.placeQuickly(record) || this.#tryPlace(record);
    } catch (error) {
      throw this.refuse(record, error);
    }
    session.spareRecord = record;
    return isTaken;
  }

  appendSync(message: AnyMessage): void {
    const session = this.#session;
    if (this.#interceptors !== null) session.readOutcomesIfPiledUp();
    const rest = this.tryExpress(message, null);
    if (rest === TAKEN) return;
    const record = this.#takeRecord();
    try {
      this.prepare(record, rest, null);
      const obstacle = this.place(record);
      if (obstacle === Obstacle.none) session.spareRecord = record;
      else this.#block(record, obstacle);
    } catch (error) {
      throw this.refuse(record, error);
    }
  }

  send(message: AnyMessage, deadline: Deadline | undefined): Promise<Delivery> {
    if (deadline !== undefined || this.#interceptors !== null) return this.#sendWithin(message, deadline);
    // First, because making a promise runs async hooks, which may send too.
    const promise = new Promise(keepSettlers);
    const { resolve, reject } = newest;
    keepSettlers(nobody, nobody);
    try {
      const rest = this.tryExpress(message, NAMED_LATER);
      if (rest === TAKEN) this.#session.tickets.nameLast(resolve, reject);
      else this.#sendComposed(rest, resolve, reject);
    } catch (error) {
      reject(error as ProducerError);
    }
    return promise;
  }

  #sendComposed(message: AnyMessage, resolve: Resolve, reject: Reject): void {
    const session = this.#session;
    const record = this.#takeRecord();
    let isTaken: boolean;
    try {
      this.prepare(record, message, NAMED_LATER);
      isTaken = session.placer.placeQuickly(record);
    } catch (error) {
      throw this.refuse(record, error);
    }
    if (isTaken) {
      session.spareRecord = record;
      session.tickets.nameLast(resolve, reject);
    } else {
      record.onOutcome = callbackOf(resolve, reject);
      this.#placeOrQueue(record);
    }
  }

  #sendWithin(message: AnyMessage, deadline: Deadline | undefined): Promise<Delivery> {
    return within(this.#session.arena, deadline, (settle) => this.#withdrawer(this.#submit(message, settle)));
  }

  ready(deadline: Deadline | undefined): Promise<void> {
    const { arena, backlog, placer } = this.#session;
    return within<void>(arena, deadline, (settle) => {
      const probe = new Outgoing(this.route);
      probe.gate = this.scope.gate;
      probe.partition = this.#refusedPartition;
      probe.hash = this.#refusedHash;
      probe.choose = () => Choice.keyless;
      probe.bodyBytes = this.#refusedBytes;
      probe.exact = true;
      probe.laneKey = ENTRANCE;
      placer.checkAdmission(probe);
      if (this.#refusedBytes < 0) settle(null);
      else backlog.addProbe(probe, settle);
      return (error) => backlog.withdraw(probe, error);
    });
  }

  /** Runs the interceptors, serializers and partitioner. If it throws, pass the error to `refuse`. */
  prepare(record: Outgoing, message: AnyMessage, onOutcome: OnOutcome | null): void {
    record.onOutcome = onOutcome;
    record.interception = null;
    try {
      this.composer.compose(record, this.#interceptors === null ? message : this.#intercept(record, message));
    } finally {
      this.#session.forgetDeclined();
    }
    record.gate = this.scope.gate;
  }

  place(record: Outgoing): Obstacle {
    const { placer, backlog } = this.#session;
    if (placer.placeQuickly(record)) return Obstacle.none;
    backlog.pumpIfMemoryMoved();
    return placer.place(record);
  }

  /** For a record that was not taken, and whose caller is told by other means. */
  refuse(record: Outgoing, error: unknown): ProducerError {
    const refused = this.scope.refuse(error);
    record.interception?.tellInterceptors(refused);
    return refused;
  }

  #takeRecord(): Outgoing {
    const record = this.#session.spareRecord ?? new Outgoing(this.route);
    this.#session.spareRecord = null;
    return record;
  }

  #beforeWatching(onOutcome: unknown): void {
    if (onOutcome !== undefined && onOutcome !== null && typeof onOutcome !== 'function') {
      throw refusal(
        'INVALID_OPTION',
        `tryAppend takes a callback or nothing after the message, but got ${show(onOutcome)}.`,
      );
    }
    this.#session.readOutcomesIfPiledUp();
  }

  #intercept(record: Outgoing, message: AnyMessage): AnyMessage {
    const interceptors = this.#interceptors as readonly Interceptor[];
    const interception = new Interception(interceptors, record.onOutcome);
    record.interception = interception;
    record.isUnawaited = record.onOutcome === null;
    if (interceptors.some((interceptor) => interceptor.onOutcome)) record.onOutcome = interception.onOutcome;
    return interception.onSend(this.route.name, message);
  }

  #tryPlace(record: Outgoing): boolean {
    const { placer, backlog } = this.#session;
    backlog.pumpIfMemoryMoved();
    const obstacle = placer.place(record);
    if (obstacle === Obstacle.none) return true;
    if (obstacle === Obstacle.unknownPartition || obstacle === Obstacle.metadata) backlog.refresh(this.route);
    if (obstacle === Obstacle.unknownPartition) throw toError(noSuchPartition(this.route, record.partition));
    this.#refusedPartition = record.partition;
    this.#refusedHash = record.hash;
    this.#refusedBytes = record.bodyBytes;
    record.interception?.tellInterceptors(
      refusal('BUFFER_FULL', 'tryAppend found no room for this record. Await ready(), then try again.'),
    );
    return false;
  }

  /** Returns the record if it has to wait. */
  #submit(message: AnyMessage, onOutcome: OnOutcome): Outgoing | null {
    const record = this.#takeRecord();
    try {
      this.prepare(record, message, onOutcome);
    } catch (error) {
      throw this.refuse(record, error);
    }
    return this.#placeOrQueue(record) ? null : record;
  }

  /** Made apart from `send`, so that it does not keep the caller's message alive. */
  #withdrawer(waiting: Outgoing | null): GiveUp {
    return (error) => waiting && this.#session.backlog.withdraw(waiting, error);
  }

  /** Returns whether the record is in the arena. */
  #placeOrQueue(record: Outgoing): boolean {
    const session = this.#session;
    const { backlog, settings } = session;
    try {
      const obstacle = this.place(record);
      if (obstacle === Obstacle.none) session.spareRecord = record;
      else if (record.bodyBytes + WAITING_OVERHEAD_BYTES <= backlog.bytesLeft)
        backlog.add(record, obstacle, null);
      else throw toError(tooManyWaiting(settings));
      return obstacle === Obstacle.none;
    } catch (error) {
      throw this.refuse(record, error);
    }
  }

  #block(record: Outgoing, obstacle: Obstacle): void {
    const session = this.#session;
    const { backlog, settings } = session;
    let failed: ProducerError | null = null;
    backlog.add(record, obstacle, (error) => {
      failed = error;
    });
    // The backlog ends the wait itself, unless this call came from inside it.
    session.blockUntil(() => record.waiting === null || session.deadlock !== null, settings.maxBlockMs);
    if (record.waiting) backlog.pump();
    if (record.waiting)
      backlog.withdraw(record, toError(session.deadlock ?? waitedTooLong(this.route, settings)));
    if (failed) throw failed;
  }
}
