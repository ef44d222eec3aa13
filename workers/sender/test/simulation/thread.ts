import { FailedRun, Receipt } from '@millrace/contract';
import { decodeRecords } from '@millrace/protocol';
import {
  Arena,
  blocksNeededBy,
  bodyEncoder,
  Deque,
  numberOfTicket,
  PendingRecord,
  Placement,
  TicketKind,
  ticketOf,
  WakeReason,
  Writer,
} from '@millrace/shared-memory';
import { createAppender, WaitReason } from '../../../../packages/producer/src/send/appender';
import { TopicState } from '../../../../packages/producer/src/send/topic-state';
import { announce } from '../../../../shared-memory/src/drain/wake-up';

export const EPOCH_MS = 1_800_000_000_000;
/** What a small record takes in a batch besides its value. */
const FRAMING_BYTES = 7;

export const idOf = ({ value }) => value.readUInt16LE(0);

/** An application thread. It appends through the real writer, and talks to the sender through a model of a port. */
export class SimulatedThread {
  isDead = false;
  /** Its whole process has ended. */
  isGone = false;
  /** Null until the sender has welcomed it. */
  writer = null;
  /** The deque whose lock it holds while it is paused. */
  lockedDeque = null;
  #appender;
  #topics = new Map();
  #questions = new Map();
  #lastQuestion = 0;
  #waitingForRoom = [];
  #senderListeners = {};

  /** The sender's end of its port. */
  port = {
    postMessage: (message) => this.world.clock.after(0, () => this.#onMessage(message)),
    on: (event, listener) => {
      this.#senderListeners[event] = listener;
    },
    close: () => this.world.clock.after(0, () => this.#onEnd()),
  };

  constructor(world) {
    this.world = world;
  }

  attach(identity) {
    const { arena, settings } = this.world;
    this.writer = new Writer(new Arena(arena.buffer), identity, settings.batchBytes);
    this.#appender = createAppender(this.writer, false);
    if (identity.writer % 2 === 0) this.writer.markHasOnError();
  }

  /** This thread's view of a topic, brought up to date. */
  topic(name) {
    if (!this.#topics.has(name)) this.#topics.set(name, new TopicState(this.writer.topics, name));
    const topic = this.#topics.get(name);
    if (topic.isStale) topic.sync();
    return topic;
  }

  /** Returns null if the record entered the arena, and otherwise what keeps it out. */
  tryAppend({ id, lane, bytes, hasTicket, timestamp, isNamed }, transaction) {
    const value = Buffer.alloc(bytes - FRAMING_BYTES, id);
    value.writeUInt16LE(id);
    const record = Object.assign(new PendingRecord(), {
      partition: lane.index,
      placement: isNamed ? lane.index : Placement.decided,
      timestamp,
      ticket: hasTicket ? ticketOf(id + 1, TicketKind.awaited) : 0,
      tag: this.world.plan.compresses ? 2 : 1,
    });
    bodyEncoder.encode(record, null, value, [], 0);
    const topic = this.topic(lane.topic);
    const isTaken = this.#appender.append(topic, transaction, record, 1, null) > 0;
    this.world.hearWakeUps();
    if (isTaken && hasTicket) this.#endTurnLater(topic.deques[lane.index] ?? topic.stagingDeque);
    if (isTaken) return null;
    const { reason, deque } = this.#appender.wait;
    const lacksRoom = reason === WaitReason.room || reason === WaitReason.stagingRoom;
    return lacksRoom ? { deque, quota: this.writer.quotaOf(deque), blocks: blocksNeededBy(record) } : {};
  }

  get isAwaitingRoom() {
    return !this.isDead && this.#waitingForRoom.length > 0;
  }

  waitForRoom(request, resume) {
    this.#waitingForRoom.push(resume);
    this.post({ kind: 'wait', ...request });
  }

  lock(deque) {
    this.writer.accumulator.locks.lock(deque);
    this.lockedDeque = deque;
  }

  /** Hands the deque's batches over, if the sender has asked for them meanwhile. */
  unlock() {
    if (this.lockedDeque === null || this.isDead) return;
    this.writer.accumulator.locks.unlock(this.lockedDeque);
    this.lockedDeque = null;
    this.world.hearWakeUps();
  }

  /** The thread stops where it is, perhaps under a lock, and the sender hears of it a moment later. */
  die() {
    this.isDead = true;
    this.#onRoom();
    this.world.clock.after(1, () => this.#senderListeners.close());
  }

  post(message) {
    this.world.clock.after(0, () => this.#senderListeners.message(message));
  }

  /** Returns a way to withdraw the question. */
  ask(request, onReply) {
    const id = ++this.#lastQuestion;
    this.#questions.set(id, onReply);
    this.post({ ...request, id });
    return () => this.#questions.delete(id) && this.post({ kind: 'withdraw', id });
  }

  /** A turn may be long, and the sender must not depend on its end. */
  #endTurnLater(deque) {
    const { arena, clock, dice, settings } = this.world;
    if (!settings.lingersAdaptively) return;
    clock.after(dice.pick([0, 0, 0, 20]), () => {
      if (this.isDead) return;
      this.world.count('turn ended with an awaited record');
      arena.words[deque + Deque.awaited] = 1;
      announce(arena.words, deque, WakeReason.urgent);
      this.world.hearWakeUps();
    });
  }

  /** A handler of a spool's refused records takes its time, and may fail or never finish. */
  #handle(refusal, ids) {
    const { application, clock, dice } = this.world;
    if (refusal === undefined) return;
    const fate = dice.pick([...Array(30).fill('finished'), ...Array(9).fill('failed'), 'hung']);
    this.world.count(`handler ${fate}`);
    clock.after(dice.pick([0, 0, 50]), () => {
      if (this.isDead || fate === 'hung') return;
      for (const id of ids) application.records[id].isTaken ||= fate === 'finished';
      this.post({ kind: 'handled', refusal, isTaken: fate === 'finished' });
    });
  }

  /** Receipts count even after its death, so that the checks know what the sender decided. */
  #onMessage(message) {
    const { application } = this.world;
    if (this.isGone) return;
    if (message.kind === 'welcome') this.attach(message);
    else if (message.kind === 'room') this.#onRoom();
    else if (message.kind === 'reply') this.#answer(message.id, message);
    else if (message.kind === 'report') this.#onReport(message);
    else if (message.kind === 'failed') this.#onFailed(message);
    else if (message.kind === 'ping' && !this.isDead) this.post({ kind: 'pong' });
    else if (message.kind === 'delivered') {
      for (let at = 0; at < message.receipts.length; at += Receipt.size) {
        const offset = message.receipts[at + Receipt.offset];
        application.settle(
          numberOfTicket(message.receipts[at + Receipt.ticket]) - 1,
          { offset: offset < 0 ? null : offset },
          this,
        );
      }
    }
  }

  #onFailed({ runs, failure, refusal }) {
    if (this.isDead) return;
    const ids = runs
      .filter((_, at) => at % FailedRun.size === FailedRun.ticket)
      .map((ticket) => numberOfTicket(ticket) - 1);
    for (const id of ids)
      this.world.application.settle(id, { error: failure, isRefusal: refusal !== undefined }, this);
    this.#handle(refusal, ids);
    this.post({ kind: 'failedRead' });
  }

  #onReport({ report, serial }) {
    if (this.isDead) return;
    if (this.writer.takeReport(serial)) this.#settleReported(report);
    this.post({ kind: 'reportRead' });
  }

  #settleReported({ records, baseTimestamp, count, failure, refusal }) {
    const { application } = this.world;
    if (failure.code === 'SPOOL_DAMAGED') {
      this.world.disk.onDamageReported(count);
      return;
    }
    const reported = application.identify(decodeRecords(Buffer.from(records)), baseTimestamp);
    this.world.require(reported.length === count, 'A report miscounts its records');
    this.world.count('failure reported');
    for (const { id } of reported)
      application.settle(id, { error: failure, isRefusal: refusal !== undefined });
    this.#handle(
      refusal,
      reported.map(({ id }) => id),
    );
  }

  #onEnd() {
    if (this.isGone) return;
    this.#onRoom();
    for (const id of [...this.#questions.keys()])
      this.#answer(id, { failure: { code: 'CLOSED' }, hasEnded: true });
  }

  #onRoom() {
    for (const resume of this.#waitingForRoom.splice(0)) resume();
  }

  #answer(id, reply) {
    const onReply = this.#questions.get(id);
    this.#questions.delete(id);
    onReply?.(reply);
  }
}
