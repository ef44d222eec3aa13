import { failure } from '@millrace/contract';

/** Stands in for a batch's blocks, and checks the core's side of the contract in `core/host.ts`. */
class SimulatedPayload {
  ready = true;
  defect = null;
  loans = 0;
  hasEnded = false;

  constructor(accumulator, records, createdAtMs) {
    const { world } = accumulator;
    this.accumulator = accumulator;
    this.world = world;
    this.records = records;
    this.recordCount = records.length;
    this.byteLength = records.reduce((bytes, record) => bytes + record.bytes, 0);
    this.createdAtMs = createdAtMs;
    accumulator.heldPayloads++;
    if (!world.plan.compresses) return;
    this.ready = false;
    world.clock.after(world.dice.spread(8), () => {
      if (world.weather.strikes('compression fails'))
        this.defect = failure('COMPRESSION_FAILED', 'It failed.');
      else this.ready = true;
      world.wake();
    });
  }

  lend(stamp) {
    this.world.require(
      this.ready && !this.hasEnded,
      'A batch was sent before it was ready, or after its end',
    );
    this.loans++;
    for (const record of this.records) record.attempts++;
    return [{ records: this.records, stamp, byteLength: this.byteLength }];
  }

  giveBack() {
    this.world.require(--this.loans >= 0, 'A batch was given back twice');
    this.#freeIfUnused();
  }

  divide(groups) {
    this.#end();
    this.world.count('batch divided');
    const covers = groups.flat().length === this.recordCount && groups.every((group) => group.length > 0);
    this.world.require(covers, 'The pieces of a batch do not cover it');
    return groups.map((indexes) => {
      const records = indexes.map((index) => this.records[index]);
      return new SimulatedPayload(this.accumulator, records, this.createdAtMs);
    });
  }

  deliver(baseOffset) {
    this.#end();
    for (const [index, record] of this.records.entries()) {
      this.accumulator.settle(record, { offset: baseOffset === null ? null : baseOffset + index });
    }
  }

  fail(error) {
    if (error.code === 'DELIVERY_TIMEOUT') {
      const { clock, settings } = this.world;
      this.world.require(
        clock.nowMs >= this.createdAtMs + settings.deliveryTimeoutMs,
        'A batch expired early',
      );
      if (this.loans > 0) this.world.count('expired while the socket held it');
    }
    this.#end();
    for (const record of this.records) this.accumulator.settle(record, { error });
  }

  #end() {
    this.world.require(!this.hasEnded, 'A batch was ended twice');
    this.hasEnded = true;
    this.#freeIfUnused();
  }

  #freeIfUnused() {
    if (this.hasEnded && this.loans === 0) this.accumulator.heldPayloads--;
  }
}

/** Stands in for the deques: it gathers records into batches, and hands them to the core. */
export class Accumulator {
  records = [];
  heldPayloads = 0;
  /** Partitions whose lock a writer holds, so that their open batch cannot be taken yet. */
  locked = new Set();
  #unsettled = 0;
  #open = new Map();
  #whenSettled = [];

  constructor(world) {
    this.world = world;
  }

  append(partition, traits = {}) {
    const { clock, core, settings } = this.world;
    const lane = this.world.laneOf(partition.topic.name, partition.index);
    const record = {
      id: this.records.length,
      lane,
      appendedAtMs: clock.nowMs,
      bytes: traits.bytes ?? 10,
      isBad: traits.isBad ?? false,
      attempts: 0,
      copies: [],
      outcome: null,
      deservesFailure: false,
      isUnguarded: false,
    };
    this.records.push(record);
    lane.records.push(record);
    this.#unsettled++;
    let batch = this.#open.get(partition);
    if (!batch) {
      batch = { records: [], bytes: 0 };
      this.#open.set(partition, batch);
      core.setOpenSince(partition, clock.nowMs);
      this.world.wake();
    }
    batch.records.push(record);
    batch.bytes += record.bytes;
    if (batch.bytes >= settings.batchBytes) this.#detach(partition);
    return record;
  }

  take(partition) {
    const { clock, dice, plan } = this.world;
    if (!this.#open.has(partition) || this.locked.has(partition)) return;
    if (!dice.chance(plan.contention)) {
      this.#detach(partition);
      return;
    }
    this.locked.add(partition);
    clock.after(1, () => this.unlock(partition));
  }

  unlock(partition) {
    this.locked.delete(partition);
    this.#detach(partition);
  }

  flush(done) {
    for (const partition of [...this.#open.keys()]) this.take(partition);
    if (this.#unsettled === 0) this.world.clock.after(0, done);
    else this.#whenSettled.push(done);
  }

  settle(record, outcome) {
    const { world } = this;
    const { error } = outcome;
    world.trace?.(
      `record ${record.id}: ${error ? `written: ${error.written}. ${error.message}` : 'delivered'}`,
    );
    world.require(!record.outcome, 'A record has two outcomes');
    record.outcome = outcome;
    record.settledAtMs = world.clock.nowMs;
    if (error) world.core.transactions?.markAbortOnly(error);
    else {
      world.require(record.id > record.lane.lastDeliveredId, 'Deliveries were reported out of order');
      record.lane.lastDeliveredId = record.id;
    }
    if (--this.#unsettled === 0) for (const done of this.#whenSettled.splice(0)) world.clock.after(0, done);
  }

  #detach(partition) {
    const { core } = this.world;
    const batch = this.#open.get(partition);
    if (!this.#open.delete(partition)) return;
    core.enqueue(partition, new SimulatedPayload(this, batch.records, batch.records[0].appendedAtMs));
    core.setOpenSince(partition, Infinity);
    if (!this.world.isPolling) this.world.wake();
  }
}
