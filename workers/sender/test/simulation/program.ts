import { failure } from '@millrace/contract';

const PROBE_PAUSE_MS = 500;

/** The user's program. Its steps are generators, which yield a function that takes the way to resume them. */
export class Program {
  /** `{ number, records, sentOffsets, wantedCommit, error }` for each. */
  transactions = [];
  isFinished = false;

  constructor(world) {
    this.world = world;
  }

  start(steps) {
    const resume = (value) => {
      const { done, value: wait } = steps.next(value);
      if (done) this.isFinished = true;
      else wait((result) => this.world.clock.after(0, () => resume(result)));
    };
    resume();
  }

  /** Writes through the storm, and then until every partition takes a record again. */
  *writeThroughStorm() {
    const { clock, core, dice, plan } = this.world;
    for (const { name } of plan.topics) core.metadata.describe(name, () => {});
    while (clock.nowMs < plan.stormMs && !core.context.fatal) {
      yield* this.pause(dice.next() * dice.pick([5, (4 * plan.stormMs) / plan.burstCount]));
      if (core.transactions) yield* this.transact(() => this.#mixedWork(), dice.chance(0.8));
      else yield* this.#burst();
    }
    yield* this.pause(plan.stormMs + 1 - clock.nowMs);
    yield* this.flush();
    const deadlineMs = clock.nowMs + plan.recoveryMs;
    while (!core.context.fatal && !(yield* this.#probe())) {
      this.world.require(clock.nowMs < deadlineMs, 'The producer did not recover after the faults ended');
      yield* this.pause(PROBE_PAUSE_MS);
    }
  }

  *pause(durationMs) {
    yield (resume) => this.world.clock.after(durationMs, resume);
  }

  *flush() {
    yield (resume) => this.world.accumulator.flush(resume);
  }

  /** Returns the topic as the core knows it. */
  *describe(name) {
    const { metadata } = this.world.core;
    yield (resume) => metadata.describe(name, resume);
    return metadata.topic(name);
  }

  /** Drives the core as the sender's transaction gate does. */
  *transact(work, wantedCommit = true) {
    const { accumulator, core } = this.world;
    const transaction = { number: this.transactions.length, records: [], sentOffsets: false, wantedCommit };
    this.transactions.push(transaction);
    this.world.trace?.(`transaction ${transaction.number} begins`);
    transaction.error = yield (resume) => core.transactions.begin(resume);
    if (transaction.error) return transaction;
    const first = accumulator.records.length;
    yield* work();
    transaction.records = accumulator.records.slice(first);
    if (!wantedCommit)
      core.transactions.markAbortOnly(failure('TRANSACTION_ABORTED', 'The program asked for that.'));
    yield* this.flush();
    transaction.error = yield (resume) => core.transactions.end(wantedCommit, resume);
    this.world.trace?.(`transaction ${transaction.number} ends: ${transaction.error?.message ?? 'as asked'}`);
    return transaction;
  }

  *#mixedWork() {
    const { core, dice } = this.world;
    const transaction = this.transactions.at(-1);
    for (let bursts = dice.between(0, 2); bursts > 0; bursts--) {
      yield* this.#burst();
      yield* this.pause(dice.spread(100));
    }
    if (!dice.chance(0.3)) return;
    transaction.sentOffsets = dice.chance(0.9);
    const offsets = transaction.sentOffsets
      ? [{ topic: 'in', partition: 0, offset: transaction.number }]
      : [];
    yield (resume) => core.transactions.sendOffsets({ groupId: 'group', offsets }, resume);
  }

  *#burst() {
    const { accumulator, core, dice, plan } = this.world;
    const topic = core.metadata.topic(dice.pick(plan.topics).name);
    if (topic.partitionCount === 0) return;
    for (let left = dice.spread(24); left > 0; left--) {
      accumulator.append(topic.partitions[dice.between(0, topic.partitionCount - 1)], {
        bytes: dice.chance(plan.badRecordShare / 2) ? 300 : dice.between(10, 40),
        isBad: dice.chance(plan.badRecordShare),
      });
      if (dice.chance(0.15)) yield* this.pause(plan.latencyMs);
    }
    if (dice.chance(0.1)) {
      core.hurry(this.world.clock.nowMs);
      this.world.wake();
    }
  }

  /** Whether a record for each partition that exists was delivered, and is there for a consumer. */
  *#probe() {
    const { accumulator, cluster, core } = this.world;
    const partitions = [];
    for (const { name, logs } of cluster.topics.values()) {
      const known = core.metadata.topic(name);
      if (known.partitionCount < logs.length) yield* this.describe(name);
      if (known.partitionCount < logs.length) return false;
      partitions.push(...known.partitions.slice(0, logs.length));
    }
    const records = [];
    const program = this;
    function* write() {
      for (const partition of partitions) records.push(accumulator.append(partition));
      yield* program.flush();
    }
    if (core.transactions && (yield* this.transact(write)).error) return false;
    if (!core.transactions) yield* write();
    yield* this.pause(100);
    return records.every(
      ({ outcome, copies }) => !outcome.error && copies.some(({ fate }) => fate === 'committed'),
    );
  }
}
