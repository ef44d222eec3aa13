const PROBE_PAUSE_MS = 500;

/** The user's program. Its steps are generators, which yield a function that takes the way to resume them. */
export class Program {
  /** `{ number, records, sentOffsets, wantedCommit, error }` for each. */
  transactions = [];
  isFinished = false;

  constructor(world) {
    this.world = world;
  }

  /** The steps end with their process. */
  start(steps) {
    const { restarts } = this.world;
    const resume = (value) => {
      if (restarts !== this.world.restarts) return;
      const { done, value: wait } = steps.next(value);
      if (done) this.isFinished = true;
      else wait((result) => this.world.clock.after(0, () => resume(result)));
    };
    resume();
  }

  /** Writes through the storm, and then until every partition takes a record again. */
  *writeThroughStorm() {
    const { application, clock, core, dice, plan } = this.world;
    const mayGoOn = () => application.isRunning && !core.context.fatal;
    while (clock.nowMs < plan.stormMs && mayGoOn()) {
      yield* this.pause(dice.next() * dice.pick([5, (4 * plan.stormMs) / plan.burstCount]));
      if (core.transactions) yield* this.transact(() => this.#mixedWork(), dice.chance(0.8));
      else yield* this.burst();
    }
    yield* this.pause(plan.stormMs + 1 - clock.nowMs);
    yield* this.flush();
    const deadlineMs = clock.nowMs + plan.recoveryMs;
    while (mayGoOn() && !(yield* this.probe())) {
      this.world.require(clock.nowMs < deadlineMs, 'The producer did not recover after the faults ended');
      yield* this.pause(PROBE_PAUSE_MS);
    }
  }

  *pause(durationMs) {
    yield (resume) => this.world.clock.after(durationMs, resume);
  }

  *flush() {
    const { application } = this.world;
    if (application.isRunning) yield (resume) => application.flush(resume);
  }

  /** Asks the sender, from the creating thread. */
  *ask(request) {
    const { creator, isRunning } = this.world.application;
    return isRunning ? yield (resume) => creator.ask(request, resume) : { failure: { code: 'CLOSED' } };
  }

  /** Returns the topic as the core knows it. */
  *describe(name) {
    const { application, core } = this.world;
    yield* this.ask({ kind: 'describe', topic: application.creator.topic(name).index, name });
    return core.metadata.topic(name);
  }

  /** It ends without a flush, so that only the sender's barrier keeps its records inside it. */
  *transact(work, wantedCommit = true) {
    const { application } = this.world;
    const transaction = { number: this.transactions.length, records: [], sentOffsets: false, wantedCommit };
    this.transactions.push(transaction);
    this.world.trace?.(`transaction ${transaction.number} begins`);
    const { failure, transactionNumber } = yield* this.ask({ kind: 'begin' });
    transaction.error = failure;
    if (failure) return transaction;
    const first = application.records.length;
    application.transaction = transactionNumber;
    yield* work();
    transaction.records = application.records.slice(first);
    transaction.error = (yield* this.ask({ kind: 'end', transactionNumber, commit: wantedCommit })).failure;
    application.assumeDelivered(transaction.records);
    this.world.trace?.(`transaction ${transaction.number} ends: ${transaction.error?.message ?? 'as asked'}`);
    return transaction;
  }

  *#mixedWork() {
    const { application, dice } = this.world;
    const transaction = this.transactions.at(-1);
    for (let bursts = dice.between(0, 2); bursts > 0; bursts--) {
      yield* this.burst();
      yield* this.pause(dice.spread(100));
    }
    if (!dice.chance(0.3)) return;
    transaction.sentOffsets = dice.chance(0.9);
    const offsets = transaction.sentOffsets
      ? [{ topic: 'in', partition: 0, offset: transaction.number }]
      : [];
    yield* this.ask({
      kind: 'sendOffsets',
      transactionNumber: application.transaction,
      offsets: { groupId: 'group', offsets },
    });
  }

  /** Waits for room if it must. Returns the record, unless the thread could not append it at all. */
  *#append(thread, topic, index, traits) {
    for (;;) {
      const { record, room } = this.world.application.tryAppend(thread, topic, index, traits);
      if (!room) return record;
      this.world.count('waited for room');
      yield (resume) => thread.waitForRoom(room, resume);
    }
  }

  *burst() {
    const { application, dice, plan } = this.world;
    const { name, partitionCount } = dice.pick(plan.topics);
    const ageMs = dice.chance(plan.oldBurstShare) ? 25 * 3_600_000 : 0;
    for (let left = dice.spread(24); left > 0 && application.isRunning; left--) {
      const thread = application.pickThread();
      const known = thread.topic(name).deques.length || partitionCount;
      yield* this.#append(thread, name, dice.between(0, known - 1), {
        bytes: dice.chance(plan.badRecordShare / 2) ? 300 : dice.between(10, 40),
        isBad: dice.chance(plan.badRecordShare),
        hasTicket: !dice.chance(plan.promiseFreeShare),
        ageMs,
        isNamed: dice.chance(0.3),
      });
      if (dice.chance(0.15)) yield* this.pause(plan.latencyMs);
    }
    if (dice.chance(0.1) && !this.world.disk) yield* this.flush();
  }

  /** Whether a record for each partition that exists was delivered, and is there for a consumer. */
  *probe() {
    const { application, cluster, core } = this.world;
    const { creator } = application;
    for (const { name, logs } of cluster.topics.values()) {
      if (creator.topic(name).deques.length < logs.length) yield* this.describe(name);
      if (creator.topic(name).deques.length < logs.length) return false;
    }
    const records = [];
    const program = this;
    function* write() {
      for (const { topic, index } of cluster.liveLogs)
        records.push(yield* program.#append(creator, topic.name, index));
      yield* program.flush();
    }
    if (core.transactions && (yield* this.transact(write)).error) return false;
    if (!core.transactions) yield* write();
    yield* this.pause(100);
    return records.every(
      (record) => record && !record.outcome.error && record.copies.some(({ fate }) => fate === 'committed'),
    );
  }
}
