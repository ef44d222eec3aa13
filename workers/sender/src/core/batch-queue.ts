import type { Failure } from '@millrace/contract';
import { Backoff } from './backoff';
import { type BrokerNode, MAX_IN_FLIGHT } from './broker-node';
import type { Context } from './context';
import type { BrokerConnection } from './environment';
import type { BatchSequence, Payload, ProducerIdAndEpoch } from './payload';

export const MAX_EPOCH = 32767;
export const NO_SEQUENCE = -1;
/** A broker forgets a producer that is quiet for long, and then takes any sequence as the first. */
const PIPELINING_LAPSES_MS = 10_000;

const sequenceAfter = (sequence: number, records: number): number => (sequence + records) % 2 ** 31;

/** What the broker said of a batch that it has written. The last two are -1 if it gave none. */
export interface Acknowledgement {
  baseOffset: number | null;
  appendTimeMs: number;
  logStartOffset: number;
}

const WRITTEN_EARLIER: Acknowledgement = { baseOffset: null, appendTimeMs: -1, logStartOffset: -1 };

export interface Batch {
  readonly payload: Payload;
  sequence: number;
  /** Some attempt had an unknown fate. Nothing but a success overrides that. */
  maybeWritten: boolean;
  /** It may be written, and goes again although the broker may not recognise it. Only a spool allows that, since it must lose nothing. */
  mayRepeat: boolean;
  /** It is half of a batch that the broker found too large, and no attempt of its own had an unknown fate. */
  wasTooLarge: boolean;
  /** The broker did not recognise it, so a later batch is sent to learn whether it is written. See `passOver`. */
  isPassedOver: boolean;
  inFlight: boolean;
  /** Records were taken out of it, so the numbers after its last will stay unused. */
  leavesGap: boolean;
  /** An acknowledged batch waits for earlier ones, so that outcomes keep their order. */
  acknowledgement: Acknowledgement | null;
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

export interface ProducerIdSource {
  readonly producer: ProducerIdAndEpoch | null;
  /** The epoch in which a partition starts to use the producer id. */
  readonly firstEpoch: number;
  /** Says that a partition has used up this producer id's epochs. */
  retire(producer: ProducerIdAndEpoch): void;
}

/**
 * One partition's detached batches, oldest first, and their sequence numbers. Only the oldest batch is
 * ever settled. Batches are pipelined only on a connection that acknowledged the last one; after any
 * failure they go one at a time. Brokers check epochs by partition, so each has its own.
 */
export class BatchQueue {
  readonly queue: Batch[] = [];
  /** When threads began the batch that they are filling. */
  openSinceMs = Infinity;
  lastError: Failure | null = null;
  readonly backoff: Backoff;
  inFlight = 0;
  inFlightTo: BrokerNode | null = null;
  producer: ProducerIdAndEpoch | null = null;
  epoch = -1;
  nextSequence = 0;
  #gap = Gap.none;
  /** How many batches at the front of the queue have been sent since none was in flight. */
  #cursor = 0;
  /** The connection on which several batches may be in flight. */
  #pipelinedOn: BrokerConnection | null = null;
  #acknowledgedAtMs = 0;
  #passedOverOn: BrokerConnection | null = null;
  #passedOverAtMs = 0;
  #lastOffset = -1;

  constructor(private readonly context: Context) {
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

  /** Batches go one at a time until the next acknowledgement. */
  stopPipelining(): void {
    this.#pipelinedOn = null;
  }

  push(payload: Payload): void {
    this.queue.push({
      payload,
      sequence: NO_SEQUENCE,
      maybeWritten: false,
      mayRepeat: false,
      wasTooLarge: false,
      isPassedOver: false,
      inFlight: false,
      leavesGap: false,
      acknowledgement: null,
    });
  }

  /** Gives the batches of the queue the numbers under which an earlier process may have sent them. */
  restore(producer: ProducerIdAndEpoch, sequences: number[]): void {
    this.producer = producer;
    this.epoch = producer.epoch;
    for (const [index, sequence] of sequences.entries()) {
      const batch = this.queue[index];
      const next = sequences[index + 1] ?? NO_SEQUENCE;
      batch.sequence = sequence;
      batch.maybeWritten = sequence !== NO_SEQUENCE;
      batch.leavesGap = next !== NO_SEQUENCE && next !== sequenceAfter(sequence, batch.payload.recordCount);
    }
  }

  /** Damage to the spool has taken some of a payload's records. The rest keep its first sequence number. */
  onRecordsLost(payload: Payload): void {
    const batch = this.queue.find((each) => each.payload === payload);
    if (batch) batch.leavesGap = batch.sequence !== NO_SEQUENCE;
  }

  /** Whether another batch may go to `node` now. */
  maySendTo(node: BrokerNode): boolean {
    if (this.inFlight === 0) return this.backoff.isOver;
    const { idempotent, acks } = this.context.settings;
    // Without sequences, a retry could overtake. With acks=0 nothing that reached the socket is retried.
    if (this.inFlightTo !== node || this.#cursor >= MAX_IN_FLIGHT) return false;
    return (idempotent || acks === 0) && this.#pipelinedOn === node.connection;
  }

  /** Numbers `nextBatch` unless it is a retry. Returns null if it must wait for a producer id. */
  assignSequence(source: ProducerIdSource): BatchSequence | null {
    if (this.inFlight === 0) this.#prepareSequences(source);
    const batch = this.nextBatch;
    if (!batch || !this.producer) return null;
    // A broker drops a batch whose numbers it has seen, so nothing new is numbered under a recovered producer id.
    if (this.producer === source.producer) {
      this.#number(batch);
      // One sync then puts the numbers of a whole pipeline on disk.
      if (this.context.settings.spool)
        for (const later of this.queue.slice(0, MAX_IN_FLIGHT)) this.#number(later);
    }
    if (batch.sequence === NO_SEQUENCE) return null;
    const transactional = this.context.settings.transactionalId !== null;
    return {
      producerId: this.producer.producerId,
      epoch: this.epoch,
      sequence: batch.sequence,
      transactional,
    };
  }

  onSent(batch: Batch, node: BrokerNode): void {
    if (this.inFlight === 0 && this.context.nowMs - this.#acknowledgedAtMs > PIPELINING_LAPSES_MS)
      this.#pipelinedOn = null;
    this.#cursor = this.#nextIndex + 1;
    batch.inFlight = true;
    this.inFlight++;
    this.inFlightTo = node;
  }

  onAcknowledged(batch: Batch, acknowledgement: Acknowledgement): void {
    const connection = this.inFlightTo?.connection ?? null;
    this.#endAttempt(batch);
    batch.acknowledgement = acknowledgement;
    if (!this.#isFirstInTurn(batch)) return;
    for (let index = 0; this.queue[index] !== batch; index++)
      this.queue[index].acknowledgement = WRITTEN_EARLIER;
    this.#pipelinedOn = connection;
    this.#acknowledgedAtMs = this.context.nowMs;
    this.lastError = null;
    this.backoff.reset();
    this.#deliverAcknowledged();
  }

  /** Returns whether it is the oldest batch, or stands in for that. A later one may have failed only because of that one, so it just waits. */
  onAttemptFailed(batch: Batch, error: Failure, unknown: boolean): boolean {
    this.#endAttempt(batch);
    batch.maybeWritten ||= unknown;
    batch.wasTooLarge &&= !unknown;
    this.#pipelinedOn = null;
    if (!this.#isFirstInTurn(batch)) return false;
    this.lastError = error;
    return true;
  }

  /**
   * A restarted broker remembers only a producer's last batch, and refuses a repeat of an earlier one as out of
   * order. It takes no batch behind a gap, so if it acknowledges a later one, those passed over are written.
   * Returns false, and takes back all passing over, if no later batch can show that.
   */
  passOver(batch: Batch): boolean {
    this.#passedOverOn = this.inFlightTo?.connection ?? null;
    this.#passedOverAtMs = this.context.nowMs;
    const index = this.queue.indexOf(batch) + 1;
    // What is too large now was probably refused before, and a broker that had lost our state took the next batch.
    const mayBeStored = batch.maybeWritten && !batch.wasTooLarge;
    const isInDoubt = mayBeStored && !batch.mayRepeat && !batch.leavesGap && this.#gap < Gap.certain;
    const next = index < MAX_IN_FLIGHT ? this.queue[index] : undefined;
    batch.isPassedOver =
      isInDoubt && Boolean(next?.maybeWritten && !next.acknowledgement && !next.payload.defect);
    if (!batch.isPassedOver) this.endPassingOver();
    return batch.isPassedOver;
  }

  /** A broker that has lost its state takes any batch, so the refusals count only on their own connection, and briefly. */
  reviewPassingOver(leader: BrokerNode | undefined): void {
    if (this.inFlight > 0 || this.queue.length === 0 || !this.queue[0].isPassedOver) return;
    const isFresh =
      leader?.connection === this.#passedOverOn &&
      this.context.nowMs - this.#passedOverAtMs < PIPELINING_LAPSES_MS;
    if (!isFresh || this.nextBatch?.payload.defect) this.endPassingOver();
  }

  endPassingOver(): void {
    for (const batch of this.queue) batch.isPassedOver = false;
  }

  /**
   * Arranges to renumber the oldest batch, whose sequence the broker does not expect.
   * Returns false if that could reorder it or, without a spool, duplicate it.
   */
  resequence(): boolean {
    const mayRepeat = this.queue[0].maybeWritten && this.#gap < Gap.certain;
    if (this.#isOvertaken() || (mayRepeat && !this.context.settings.spool)) return false;
    if (mayRepeat) for (const batch of this.queue) batch.mayRepeat ||= batch.maybeWritten;
    this.#gap = Gap.confirmed;
    return true;
  }

  /** Whether retention has removed every record that the broker acknowledged, and our state with them. */
  isTrimmedBy(logStartOffset: number): boolean {
    return this.#lastOffset >= 0 && logStartOffset > this.#lastOffset;
  }

  failOldest(error: Failure): void {
    const batch = this.#shift();
    const maybeWritten = batch.maybeWritten || batch.inFlight;
    if (batch.sequence !== NO_SEQUENCE)
      this.#gap = Math.max(this.#gap, maybeWritten ? Gap.possible : Gap.certain);
    this.#pipelinedOn = null;
    batch.payload.fail({ ...error, written: maybeWritten ? 'maybe' : 'no' });
    this.#deliverAcknowledged();
  }

  failAll(error: Failure): void {
    while (this.queue.length > 0) this.failOldest(error);
  }

  /** The halves keep the batch's sequence range, so the batches behind it stay valid. */
  split(batch: Batch): void {
    const { payload, sequence } = batch;
    const indexes = Array.from({ length: payload.recordCount }, (_, index) => index);
    const half = indexes.length >> 1;
    const [first, second] = payload.divide([indexes.slice(0, half), indexes.slice(half)]);
    const secondSequence = sequence === NO_SEQUENCE ? NO_SEQUENCE : sequenceAfter(sequence, half);
    this.queue.splice(
      this.queue.indexOf(batch),
      1,
      { ...batch, payload: first, wasTooLarge: true, leavesGap: false },
      { ...batch, payload: second, wasTooLarge: true, sequence: secondSequence },
    );
  }

  /**
   * Fails some records of the oldest batch. The others keep its first sequence number, so they are
   * refused if an earlier attempt at the whole batch was written, and shut it out if it is still to come.
   */
  failRecords(bad: ReadonlySet<number>, error: Failure): void {
    const batch = this.queue[0];
    const indexes = Array.from({ length: batch.payload.recordCount }, (_, index) => index);
    const groups = [indexes.filter((index) => bad.has(index)), indexes.filter((index) => !bad.has(index))];
    const [refused, valid] = batch.payload.divide(groups);
    this.queue[0] = { ...batch, payload: valid, leavesGap: batch.sequence !== NO_SEQUENCE };
    refused.fail({ ...error, written: batch.maybeWritten ? 'maybe' : 'no' });
  }

  get #nextIndex(): number {
    let index = this.inFlight === 0 ? 0 : this.#cursor;
    while (index < this.queue.length && (this.queue[index].acknowledgement || this.queue[index].isPassedOver))
      index++;
    return index;
  }

  #isFirstInTurn(batch: Batch): boolean {
    return batch === this.queue[0] || batch === this.queue.find(({ isPassedOver }) => !isPassedOver);
  }

  #number(batch: Batch): void {
    if (batch.sequence !== NO_SEQUENCE) return;
    batch.sequence = this.nextSequence;
    this.nextSequence = sequenceAfter(batch.sequence, batch.payload.recordCount);
  }

  /** Renumbers if there is a gap that no retry can fill, and takes up a new producer id when it can. */
  #prepareSequences(source: ProducerIdSource): void {
    const oldest = this.queue[0];
    if (!oldest) return;
    // A batch of unknown fate goes again unchanged: only the broker's answer can tell whether it has it.
    const mustProbe = oldest.sequence !== NO_SEQUENCE && oldest.maybeWritten && this.#gap !== Gap.confirmed;
    if (this.hasGap && !mustProbe && !this.#isOvertaken()) this.#renumber(source);
    if (oldest.sequence !== NO_SEQUENCE || this.producer === source.producer || !source.producer) return;
    // A rebuilt cluster may give out the id that a spool has just used, and would take new batches for repeats.
    const isSameId = source.producer.producerId === this.producer?.producerId;
    const mustAdvance = isSameId && Boolean(this.context.settings.spool) && this.epoch < MAX_EPOCH;
    this.epoch = Math.max(source.firstEpoch, mustAdvance ? this.epoch + 1 : -1);
    this.producer = source.producer;
    this.#pipelinedOn = null;
    this.nextSequence = 0;
  }

  /** A later batch has been written, so the oldest is either in the log already or could only land out of order. */
  #isOvertaken(): boolean {
    return this.queue.some((batch) => batch.acknowledgement);
  }

  #renumber(source: ProducerIdSource): void {
    for (const batch of this.queue) {
      batch.sequence = NO_SEQUENCE;
      batch.leavesGap = false;
      batch.isPassedOver = false;
    }
    this.#gap = Gap.none;
    this.#pipelinedOn = null;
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
    this.#cursor = Math.max(0, this.#cursor - 1);
    return this.queue.shift() as Batch;
  }

  #deliverAcknowledged(): void {
    while (this.queue.length > 0 && this.queue[0].acknowledgement) {
      const { baseOffset, appendTimeMs, logStartOffset } = this.queue[0].acknowledgement;
      const { payload, leavesGap } = this.#shift();
      this.#gap = leavesGap ? Gap.certain : Gap.none;
      if (leavesGap) this.#pipelinedOn = null;
      if (baseOffset !== null) this.#lastOffset = baseOffset + payload.recordCount - 1;
      payload.deliver(baseOffset, appendTimeMs, logStartOffset);
    }
  }
}
