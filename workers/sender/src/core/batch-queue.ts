import type { Failure } from '@millrace/contract';
import { Backoff } from './backoff';
import { type Batch, Doubt, indexesOf, NO_SEQUENCE, sequenceAfter } from './batch';
import { type BrokerNode, MAX_IN_FLIGHT } from './broker-node';
import type { BrokerConnection, Context } from './context';
import type { Acknowledgement, BatchSequence, Payload, ProducerIdAndEpoch } from './payload';
import { Probe } from './probe';

export const MAX_EPOCH = 32767;
/**
 * By default a broker forgets a producer a day after the timestamp of its last stored batch, and then takes any
 * sequence as the first. Under the first age it surely remembers, and over the second it may not: clocks differ.
 */
const REMEMBERED_MS = 3_600_000;
const MAY_BE_FORGOTTEN_MS = 23 * 3_600_000;
/** A broker may be set to forget much sooner, so pipelining also ends after a pause of this length. */
const PIPELINING_LAPSES_MS = 10_000;

export interface ProducerIdSource {
  readonly producer: ProducerIdAndEpoch | null;
  /** The epoch in which a partition starts to use the producer id. */
  readonly firstEpoch: number;
  /** Says that a partition has used up this producer id's epochs. */
  retire(producer: ProducerIdAndEpoch): void;
}

/** What is known of the sequence numbers just before the oldest batch. */
enum Gap {
  none,
  /** A batch of unknown fate had them. If it was written, the broker takes the batches behind it. */
  possible,
  /** They will never be written, so only a broker that lost our state takes a batch behind them. */
  certain,
  /** The gap is certain, and the broker has refused the oldest batch for it. */
  confirmed,
}

/**
 * One partition's detached batches, oldest first, and their sequence numbers. Batches are pipelined only on a
 * connection that acknowledged the last one; after any failure they go one at a time. Brokers check epochs by
 * partition, so each has its own.
 */
export class BatchQueue {
  readonly queue: Batch[] = [];
  /** When threads began the batch that they are filling, and whether a caller awaits a record of it. */
  openSinceMs = Infinity;
  isAwaited = false;
  lastError: Failure | null = null;
  readonly backoff: Backoff;
  readonly probe = new Probe();
  inFlight = 0;
  inFlightTo: BrokerNode | null = null;
  producer: ProducerIdAndEpoch | null = null;
  epoch = -1;
  nextSequence = 0;
  lastOffset = -1;
  #gap = Gap.none;
  /** How many batches at the front of the queue have been sent since none was in flight. */
  #cursor = 0;
  /** The connection on which several batches may be in flight. An acknowledgement sets it. */
  protected pipelinedOn: BrokerConnection | null = null;
  #acknowledgedAtMs = 0;
  #acknowledgedTimestamp = 0;
  /** The broker gives each batch its own time, so the records' timestamps cannot make it forget. */
  #hasAppendTimes = false;

  constructor(
    private readonly context: Context,
    private readonly topicName: string,
  ) {
    this.backoff = new Backoff(context);
  }

  get oldestAtMs(): number {
    return this.queue.length > 0 ? this.queue[0].payload.createdAtMs : this.openSinceMs;
  }

  get hasGap(): boolean {
    return this.#gap !== Gap.none;
  }

  /** The batch that would go next, if it has been detached. */
  get nextBatch(): Batch | undefined {
    const index = this.#nextIndex;
    return index < this.queue.length ? this.queue[index] : undefined;
  }

  /** Gives the batches of the queue the numbers under which an earlier process may have sent them. */
  restore(found: ProducerIdAndEpoch & { lastKafkaOffset: number }, sequences: number[]): void {
    this.producer = { producerId: found.producerId, epoch: found.epoch };
    this.epoch = found.epoch;
    this.lastOffset = found.lastKafkaOffset;
    for (const [index, sequence] of sequences.entries()) {
      const batch = this.queue[index];
      const next = sequences[index + 1] ?? NO_SEQUENCE;
      batch.sequence = sequence;
      batch.doubt = sequence === NO_SEQUENCE ? Doubt.none : Doubt.underItsNumbers;
      batch.leavesGap = next !== NO_SEQUENCE && next !== sequenceAfter(sequence, batch.payload.recordCount);
    }
  }

  /** Whether another batch may go to `node` now. */
  maySendTo(node: BrokerNode): boolean {
    if (this.inFlight === 0) return this.backoff.isOver;
    if (this.inFlightTo !== node || this.#cursor >= MAX_IN_FLIGHT || this.pipelinedOn !== node.connection)
      return false;
    const { idempotent, acks, transactionalId } = this.context.settings;
    // Without sequences, a retry could overtake. With acks=0 nothing that reached the socket is retried.
    if (!idempotent) return acks === 0;
    // A broker that had forgotten us would take this batch although it refused one before. It keeps open transactions.
    return (
      transactionalId !== null ||
      (this.#isYounger(this.#acknowledgedTimestamp, REMEMBERED_MS) && this.#areRemembered(this.#cursor))
    );
  }

  /** Numbers `nextBatch` unless it is a retry. Returns null if it must wait for a producer id. */
  assignSequence(source: ProducerIdSource): BatchSequence | null {
    if (this.inFlight === 0) this.#prepareSequences(source);
    const { queue, producer } = this;
    const batch = this.nextBatch;
    if (!batch || !producer) return null;
    // A broker drops a batch whose numbers it has seen, so nothing new is numbered under a recovered producer id.
    if (producer === source.producer) {
      this.#number(batch);
      // Numbers that must be on disk are given to all that may be pipelined, so that one sync serves them.
      const end = this.context.policy.keepsBatches ? Math.min(queue.length, MAX_IN_FLIGHT) : 0;
      for (let index = 1; index < end && this.#areRemembered(index); index++) this.#number(queue[index]);
    }
    if (batch.sequence === NO_SEQUENCE) return null;
    const transactional = this.context.settings.transactionalId !== null;
    return { producerId: producer.producerId, epoch: this.epoch, sequence: batch.sequence, transactional };
  }

  onSent(batch: Batch, node: BrokerNode): void {
    if (this.inFlight === 0 && this.context.nowMs - this.#acknowledgedAtMs > PIPELINING_LAPSES_MS)
      this.pipelinedOn = null;
    if (batch.doubt !== Doubt.none && this.#mayBeForgotten()) this.countAsRepeat(batch);
    this.#cursor = this.#nextIndex + 1;
    batch.inFlight = true;
    this.inFlight++;
    this.inFlightTo = node;
  }

  onAcknowledged(batch: Batch, acknowledgement: Acknowledgement): void {
    this.#endAttempt(batch);
    batch.acknowledgement = acknowledgement;
    if (batch !== this.queue[this.probe.skipped]) return;
    this.pipelinedOn = this.inFlightTo?.connection ?? null;
    this.#acknowledgedAtMs = this.context.nowMs;
    this.lastError = null;
    this.backoff.reset();
    this.#deliverAcknowledged();
  }

  /**
   * Returns whether the caller must act on the error, as it must for the oldest batch and for a probe.
   * A later batch may have failed only because of an earlier one, so it just waits for its turn.
   */
  onAttemptFailed(batch: Batch, error: Failure, unknown: boolean): boolean {
    this.#endAttempt(batch);
    if (unknown) batch.doubt = Doubt.underItsNumbers;
    this.pipelinedOn = null;
    if (batch !== this.queue[this.probe.skipped]) return false;
    this.lastError = error;
    return true;
  }

  /** The broker has not recognised a batch. Returns false if no later batch can show that it is written. */
  probeFurther(): boolean {
    if (this.#gap >= Gap.certain || this.#mayBeForgotten()) {
      this.probe.end();
      return false;
    }
    const result = this.probe.onRefused(this.queue, this.inFlightTo?.connection, this.context.nowMs);
    return result === 'answered' ? this.#deliverAcknowledged() : result === 'probing';
  }

  reviewProbe(leader: BrokerNode | undefined): void {
    if (this.probe.skipped > 0 && this.inFlight === 0)
      this.probe.review(this.queue, leader?.connection, this.context.nowMs);
  }

  /**
   * Arranges to renumber the batches, since the broker does not expect the oldest one's sequence.
   * Returns false if that could reorder or duplicate it, and the policy would rather fail it.
   */
  resequence(): boolean {
    const mayRepeat = this.queue[0].doubt !== Doubt.none && this.#gap < Gap.certain;
    if ((mayRepeat || this.#isOvertaken()) && !this.context.policy.keepsBatches) return false;
    for (const batch of this.queue)
      if (mayRepeat && batch.doubt !== Doubt.none && !batch.acknowledgement) this.countAsRepeat(batch);
    this.#gap = Gap.confirmed;
    return true;
  }

  /** Counts, once, a batch that is sent although the broker may have it and not know. */
  countAsRepeat(batch: Batch): void {
    if (!batch.isCountedAsRepeat) this.context.host.onMayRepeat(this.topicName, batch.payload.recordCount);
    batch.isCountedAsRepeat = true;
  }

  /** Whether retention has removed every record that the broker acknowledged, and our state with them. */
  isTrimmedBy(logStartOffset: number): boolean {
    return this.lastOffset >= 0 && logStartOffset > this.lastOffset;
  }

  failOldest(error: Failure): void {
    const batch = this.#shift();
    const maybeWritten = batch.doubt !== Doubt.none || batch.inFlight;
    if (batch.sequence !== NO_SEQUENCE)
      this.#gap = Math.max(this.#gap, maybeWritten ? Gap.possible : Gap.certain);
    this.pipelinedOn = null;
    batch.payload.fail({ ...error, written: maybeWritten ? 'maybe' : 'no' });
    this.#deliverAcknowledged();
  }

  /** The halves keep the batch's sequence range, so the batches behind it stay valid. */
  split(batch: Batch): void {
    const { payload, sequence } = batch;
    const indexes = indexesOf(payload);
    const half = indexes.length >> 1;
    const [first, second] = payload.divide([indexes.slice(0, half), indexes.slice(half)]);
    const secondSequence = sequence === NO_SEQUENCE ? NO_SEQUENCE : sequenceAfter(sequence, half);
    const doubt = batch.doubt && Doubt.underOtherNumbers;
    this.queue.splice(
      this.queue.indexOf(batch),
      1,
      { ...batch, doubt, payload: first, leavesGap: false },
      { ...batch, doubt, payload: second, sequence: secondSequence },
    );
  }

  /**
   * Fails some records of the oldest batch. The others keep its first sequence number, so they are
   * refused if an earlier attempt at the whole batch was written, and shut it out if it is still to come.
   */
  failRecords(bad: ReadonlySet<number>, error: Failure): void {
    const batch = this.queue[0];
    const indexes = indexesOf(batch.payload);
    const groups = [indexes.filter((index) => bad.has(index)), indexes.filter((index) => !bad.has(index))];
    const [refused, valid] = batch.payload.divide(groups);
    this.queue[0] = { ...batch, payload: valid, leavesGap: batch.sequence !== NO_SEQUENCE };
    refused.fail({ ...error, written: batch.doubt === Doubt.none ? 'no' : 'maybe' });
  }

  get #nextIndex(): number {
    let index = this.inFlight === 0 ? this.probe.skipped : this.#cursor;
    while (index < this.queue.length && this.queue[index].acknowledgement) index++;
    return index;
  }

  #isYounger(timestamp: number, ageMs: number): boolean {
    return this.#hasAppendTimes || timestamp > this.context.host.dateMs() - ageMs;
  }

  /** Whether a broker that stored any of the first `count` batches would still remember us. */
  #areRemembered(count: number): boolean {
    let oldest = Infinity;
    for (let index = 0; index < count; index++)
      oldest = Math.min(oldest, this.queue[index].payload.maxTimestamp);
    return this.#isYounger(oldest, REMEMBERED_MS);
  }

  #mayBeForgotten(): boolean {
    const { idempotent, transactionalId } = this.context.settings;
    const isOld = ({ doubt, payload, acknowledgement }: Batch): boolean =>
      (doubt !== Doubt.none || acknowledgement !== null) &&
      !this.#isYounger(payload.maxTimestamp, MAY_BE_FORGOTTEN_MS);
    return idempotent && transactionalId === null && this.queue.some(isOld);
  }

  #number(batch: Batch): void {
    if (batch.sequence !== NO_SEQUENCE) return;
    batch.sequence = this.nextSequence;
    this.nextSequence = sequenceAfter(batch.sequence, batch.payload.recordCount);
  }

  /** Renumbers if there is a gap that no retry can fill, and takes up a new producer id when it can. */
  #prepareSequences(source: ProducerIdSource): void {
    const { policy, settings } = this.context;
    const oldest = this.queue[0];
    if (!oldest) return;
    // A batch of unknown fate goes again unchanged: only the broker's answer can tell whether it has it.
    const mustRepeat =
      oldest.sequence !== NO_SEQUENCE && oldest.doubt !== Doubt.none && this.#gap !== Gap.confirmed;
    if (this.hasGap && !mustRepeat && (policy.keepsBatches || !this.#isOvertaken())) this.#renumber(source);
    if (oldest.sequence !== NO_SEQUENCE || this.producer === source.producer || !source.producer) return;
    // A rebuilt cluster may give out the id that was just in use, and would take new batches for repeats.
    const isSameId = source.producer.producerId === this.producer?.producerId;
    const mustAdvance = isSameId && settings.transactionalId === null && this.epoch < MAX_EPOCH;
    this.epoch = Math.max(source.firstEpoch, mustAdvance ? this.epoch + 1 : -1);
    this.producer = source.producer;
    this.pipelinedOn = null;
    this.nextSequence = 0;
  }

  /** A later batch has been written, so the oldest is either in the log already or could only land out of order. */
  #isOvertaken(): boolean {
    return this.queue.some((batch) => batch.acknowledgement);
  }

  #renumber(source: ProducerIdSource): void {
    for (const batch of this.queue.splice(0)) {
      if (batch.acknowledgement) this.#deliver(batch.payload, batch.acknowledgement);
      else this.queue.push(batch);
      batch.sequence = NO_SEQUENCE;
      batch.doubt &&= Doubt.underOtherNumbers;
      batch.leavesGap = false;
    }
    this.probe.end();
    this.#gap = Gap.none;
    this.pipelinedOn = null;
    this.nextSequence = 0;
    // A transaction's epochs come from its coordinator.
    if (this.context.settings.transactionalId !== null) return;
    if (this.producer && ++this.epoch > MAX_EPOCH) source.retire(this.producer);
  }

  #endAttempt(batch: Batch): void {
    batch.inFlight = false;
    this.inFlight--;
  }

  #shift(): Batch {
    this.probe.end();
    this.#cursor = Math.max(0, this.#cursor - 1);
    return this.queue.shift() as Batch;
  }

  /** Returns false if a probe ends with no proof of the batches that it skipped. */
  #deliverAcknowledged(): boolean {
    if (this.probe.skipped > 0 && !this.probe.conclude(this.queue, this.lastOffset)) return false;
    while (this.queue.length > 0 && this.queue[0].acknowledgement) {
      const { payload, leavesGap, acknowledgement } = this.#shift();
      this.#gap = leavesGap ? Gap.certain : Gap.none;
      if (leavesGap) this.pipelinedOn = null;
      this.#deliver(payload, acknowledgement as Acknowledgement);
    }
    return true;
  }

  #deliver(payload: Payload, acknowledgement: Acknowledgement): void {
    const { baseOffset, appendTimeMs } = acknowledgement;
    if (baseOffset !== null) this.lastOffset = baseOffset + payload.recordCount - 1;
    this.#acknowledgedTimestamp = payload.maxTimestamp;
    this.#hasAppendTimes = appendTimeMs >= 0;
    payload.deliver(acknowledgement);
  }
}
