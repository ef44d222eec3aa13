import { ownerOf } from '@millrace/atomics-lock';
import { CREATOR } from '@millrace/contract';
import { Deque, Gauge, State } from '@millrace/shared-memory';
import { EPOCH_MS, idOf, SimulatedThread } from './thread';

/** The sender dates a batch from when it may have been opened, which can be this much before it was. */
const MAX_UNNOTICED_MS = 5;

/** The application's threads, and the truth about every record that they have appended. */
export class Application {
  records = [];
  threads = [];
  /** The number of the open transaction, or 0. */
  transaction = 0;
  #lastDeliveredIds = new Map();

  constructor(world) {
    this.world = world;
  }

  /** A new process begins. The threads of the last one hear nothing more. */
  start() {
    for (const thread of this.threads) thread.isDead = thread.isGone = true;
    this.#lastDeliveredIds.clear();
    this.creator = new SimulatedThread(this.world);
    this.creator.attach({ slot: CREATOR, writer: CREATOR });
    this.threads = [this.creator];
  }

  get isRunning() {
    return this.world.arena.state === State.running;
  }

  startThread() {
    const thread = new SimulatedThread(this.world);
    this.threads.push(thread);
    this.world.sender.parts.threads.admit(thread.port);
  }

  pickThread() {
    return this.world.dice.pick(this.threads.filter(({ writer, isDead }) => writer && !isDead));
  }

  /** Returns `{ record }` if it was accepted, `{ room }` if there is none, and `{}` if the thread would block. */
  tryAppend(
    thread,
    topic,
    index,
    { bytes = 10, isBad = false, hasTicket = true, ageMs = 0, isNamed = true } = {},
  ) {
    const { clock, dice, plan } = this.world;
    if (!this.isRunning || thread.isDead) return {};
    const view = thread.topic(topic);
    const deque = view.deques[index] ?? view.stagingDeque;
    if (!this.awaitLock(thread, deque)) return {};
    const lane = this.world.laneOf(topic, index);
    const record = {
      id: this.records.length,
      lane,
      thread,
      appendedAtMs: clock.nowMs,
      timestamp: EPOCH_MS + Math.floor(clock.nowMs) - ageMs,
      /** A staged record always names its partition, so that the checks know where it belongs. */
      isNamed: isNamed || view.deques.length === 0,
      bytes,
      isBad,
      hasTicket,
      attempts: 0,
      loans: 0,
      copies: [],
      outcome: null,
      /** With a spool: its outcomes in the processes that have ended, and whether a `persist` has covered it. */
      outcomes: [],
      isPersisted: false,
      deservesFailure: false,
      isUnguarded: false,
    };
    const obstacle = thread.tryAppend(record, this.transaction);
    if (obstacle) return obstacle.blocks ? { room: obstacle } : {};
    if (view.deques.length === 0) this.world.count('record staged');
    this.records.push(record);
    lane.records.push(record);
    if (dice.chance(plan.contention)) {
      thread.lock(deque);
      clock.after(1, () => thread.unlock());
    }
    return { record };
  }

  /** The records that some decoded bytes stand for. */
  identify(decoded, baseTimestamp) {
    return decoded.map((each, index) => {
      const record = this.records[idOf(each)];
      const isIntact =
        each.offsetDelta === index &&
        baseTimestamp + each.timestampDelta === record?.timestamp &&
        each.value.every((byte, at) => at < 2 || byte === record.id % 256);
      this.world.require(isIntact, 'A record was changed on its way');
      return record;
    });
  }

  /** Returns a way to withdraw. */
  flush(done) {
    const { arena, clock } = this.world;
    const covered = this.records.filter(({ outcome }) => !outcome);
    const calledAtMs = clock.nowMs;
    const failuresAtCall = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown);
    return this.creator.ask({ kind: 'flush', failuresAtCall }, ({ failure, hasEnded }) => {
      if (!hasEnded) {
        this.assumeDelivered(covered);
        const lost = covered.find(
          ({ outcome, settledAtMs, thread }) => outcome?.error && settledAtMs > calledAtMs && !thread.isDead,
        );
        this.world.require(failure || !lost, `A flush succeeded although record ${lost?.id} failed`);
      }
      done();
    });
  }

  close(timeoutMs) {
    if (!this.isRunning) return;
    this.world.arena.advance(State.closing);
    this.creator.post({ kind: 'close', timeoutMs });
  }

  /** Nobody hears of a delivery that no promise awaits. The checks then hold the sender to this assumption. */
  assumeDelivered(records) {
    for (const record of records) {
      if (record.outcome) continue;
      const { hasTicket, thread, id } = record;
      this.world.require(!hasTicket || thread.isDead, `Record ${id} has no outcome`);
      // A dead thread's unread reports reach the creating thread only once the sender has heard of the death.
      if (thread.isDead && !this.world.hasExited) continue;
      record.outcome = { offset: null };
      record.settledAtMs = record.appendedAtMs;
    }
  }

  /** `thread` is the one that heard of it through a ticket. */
  settle(id, outcome, thread) {
    const { world } = this;
    const { nowMs } = world.clock;
    const record = this.records[id];
    const { error } = outcome;
    world.trace?.(`record ${id}: ${error ? `written: ${error.written}. ${error.message}` : 'delivered'}`);
    // A spool whose snapshots are damaged repeats an earlier process's records, and each copy has its outcome.
    const mayBeCopy = record.thread.isGone && world.sender.parts.spool?.backlog?.log.recovery.hasLostProgress;
    world.require(!record.outcome || mayBeCopy, `Record ${id} has two outcomes`);
    if (record.outcome) record.outcomes.push(record.outcome);
    const isRightWay = thread ? thread === record.thread : !record.hasTicket || record.thread.isDead;
    world.require(isRightWay, `The outcome of record ${id} went to the wrong place`);
    record.outcome = outcome;
    record.settledAtMs = nowMs;
    if (error?.code === 'DELIVERY_TIMEOUT') {
      const oldest = this.records.find(({ lane }) => lane.topic === record.lane.topic);
      const dueAtMs = oldest.appendedAtMs - MAX_UNNOTICED_MS + world.settings.deliveryTimeoutMs;
      world.require(nowMs >= dueAtMs, 'A batch expired early');
      if (record.loans > 0) world.count('expired while the socket held it');
    }
    // Where a later batch has passed one that the broker does not recognise, a spool sends that one again.
    const mayBePassed = record.lane.hasLostState || world.arena.gauge(Gauge.possibleDuplicates) > 0;
    if (error || (world.disk && mayBePassed)) return;
    const key = `${this.threads.indexOf(thread)} ${record.lane.name}`;
    world.require(id > (this.#lastDeliveredIds.get(key) ?? -1), 'Deliveries were reported out of order');
    this.#lastDeliveredIds.set(key, id);
  }

  /** A thread that needs a paused thread's lock would wait, so that one runs on first. A dead one cannot. */
  awaitLock(thread, deque) {
    for (const other of this.threads) if (other === thread || other.lockedDeque === deque) other.unlock();
    return ownerOf(this.world.arena.words, deque + Deque.lock) === 0;
  }
}
