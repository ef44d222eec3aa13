import { KafkaError } from '@millrace/protocol';
import { EPOCH_MS } from './thread';

const REMEMBERED_BATCHES = 5;
export const PRODUCER_EXPIRY_MS = 24 * 3_600_000;
const MAX_EPOCH = 32767;
const wrap = (sequence) => sequence % 2 ** 31;

/** One partition as its leader keeps it. Replication is perfect, so the next leader has the same. */
export class PartitionLog {
  /** `{ record, producerId, fate }` by offset. The fate is 'open' until a transaction's marker comes. */
  entries = [];
  producers = new Map();
  startOffset = 0;
  leaderEpoch = 0;

  constructor(world, topic, index, leader) {
    this.world = world;
    this.topic = topic;
    this.index = index;
    this.leader = leader;
    this.lane = world.laneOf(topic.name, index);
  }

  /** Returns `{ errorCode, baseOffset }`, by the rules of Kafka's ProducerAppendInfo. */
  append(records, { producerId, epoch, sequence, transactional }, mustStartAtZero = false) {
    const { world } = this;
    const baseOffset = this.entries.length;
    if (producerId >= 0n) {
      world.require(epoch <= MAX_EPOCH && sequence === wrap(sequence), 'An epoch or sequence overflowed');
      let state = this.producers.get(producerId);
      const next = wrap(sequence + records.length);
      const twin =
        state?.epoch === epoch &&
        state.batches.find((seen) => seen.sequence === sequence && seen.next === next);
      if (twin) {
        world.count('repeat recognised');
        return world.release.isAncient && world.dice.chance(0.3)
          ? { errorCode: KafkaError.DUPLICATE_SEQUENCE_NUMBER }
          : { errorCode: KafkaError.NONE, baseOffset: twin.baseOffset };
      }
      const errorCode = this.#checkSequence(state, epoch, sequence, mustStartAtZero);
      if (errorCode !== KafkaError.NONE) return { errorCode };
      if (!state && (this.lane.hasLostState || world.fewestPartitions.has(this.topic.name)))
        this.#excuseLeap(records[0]);
      if (state?.epoch !== epoch) state = { epoch, batches: [] };
      if (!this.producers.has(producerId) && this.producers.size > 0) world.count('producer id replaced');
      if (next < sequence) world.count('sequence wrapped');
      if (state.batches.push({ sequence, next, baseOffset }) > REMEMBERED_BATCHES) state.batches.shift();
      state.next = next;
      state.timestamp = Math.max(...records.map(({ timestamp }) => timestamp));
      state.inTransaction = transactional;
      this.producers.set(producerId, state);
    }
    for (const record of records) {
      const entry = {
        record,
        producerId,
        fate: transactional ? 'open' : 'committed',
        offset: this.entries.length,
      };
      this.entries.push(entry);
      record.copies.push(entry);
    }
    return { errorCode: KafkaError.NONE, baseOffset };
  }

  writeMarker(producerId, epoch, fate) {
    for (const entry of this.entries) {
      if (entry.fate === 'open' && entry.producerId === producerId) entry.fate = fate;
    }
    const state = this.producers.get(producerId);
    if (state && state.epoch >= epoch) state.inTransaction = false;
    else this.producers.set(producerId, { epoch, next: 0, batches: [] });
  }

  /** As when retention removes a producer's last batch. Nobody can then recognise a repeat of what was stored. */
  forgetProducers() {
    this.producers.clear();
    this.startOffset = this.entries.length;
    this.lane.hasLostState = true;
    // A record that expired unacknowledged may still have a repeat on its way.
    for (const { record } of this.entries)
      record.isUnguarded ||= !record.outcome || 'error' in record.outcome;
  }

  /** Kafka forgets a producer a day after the timestamp of its last batch. That excuses no loss, and no uncounted repeat. */
  sweepProducers() {
    const { world } = this;
    for (const [producerId, { timestamp, inTransaction }] of this.producers) {
      if (inTransaction || !(timestamp < EPOCH_MS + world.clock.nowMs - PRODUCER_EXPIRY_MS)) continue;
      world.count('producer forgotten by timestamp');
      world.trace?.(`  ${this.lane.name} forgets producer ${producerId}`);
      world.dropLateRequests();
      this.producers.delete(producerId);
      this.lane.wasSwept = true;
    }
  }

  #checkSequence(state, epoch, sequence, mustStartAtZero) {
    if (!state) {
      if (sequence === 0) return KafkaError.NONE;
      if (this.world.release.isAncient) return KafkaError.UNKNOWN_PRODUCER_ID;
      return mustStartAtZero ? KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER : KafkaError.NONE;
    }
    if (epoch < state.epoch) return KafkaError.INVALID_PRODUCER_EPOCH;
    const expected = epoch === state.epoch ? state.next : 0;
    return sequence === expected ? KafkaError.NONE : KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER;
  }

  /** A broker that lost its state in mid-stream lets a batch past earlier ones, and no client can prevent that. */
  #excuseLeap(first) {
    const unsettled = this.lane.records.filter((record) => !record.outcome);
    if (!unsettled.some((record) => record.id < first.id)) return;
    this.world.count('batch let past a gap');
    for (const record of unsettled) record.isUnguarded ||= record.attempts > 0;
  }
}
