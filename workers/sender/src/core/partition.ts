import type { Failure } from '@millrace/contract';
import { type BrokerNode, MAX_IN_FLIGHT } from './broker-node';
import { Backoff, type Context } from './context';
import type { Identity, Link, Payload, Stamp } from './host';
import type { Topic } from './topic';

export const NO_LEADER = -1;
export const MAX_EPOCH = 32767;
const UNSTAMPED = -1;
/** A broker forgets a producer that is quiet for long, and then takes any sequence as the first. */
const TRUST_LAPSES_MS = 10_000;

const sequenceAfter = (sequence: number, records: number): number => (sequence + records) % 2 ** 31;

export interface Batch {
  readonly payload: Payload;
  sequence: number;
  /** Some attempt had an unknown fate. Nothing but a success overrides that. */
  maybeWritten: boolean;
  inFlight: boolean;
  /** Records were taken out of it, so the numbers after its last will stay unused. */
  leavesGap: boolean;
  /** Acknowledged, but waiting for an earlier batch, so that outcomes keep their order. */
  receipt: { baseOffset: number | null; appendTimeMs: number } | null;
}

/** What is known of the sequence numbers just before the oldest batch. */
enum Gap {
  none,
  /** They may never be written. Or they may, and so may the batches behind them. */
  possible,
  /** They will never be written, so only a broker that lost our state takes a batch behind them. */
  certain,
  /** Certain, and the broker has refused the oldest batch for it. */
  confirmed,
}

export interface IdentitySource {
  readonly identity: Identity | null;
  /** A partition has used up this identity's epochs. */
  retire(identity: Identity): void;
}

/**
 * One partition's detached batches, oldest first, and their sequence numbers. Only the oldest batch is
 * ever settled. Batches are pipelined only on a connection that acknowledged the last one; after any
 * failure they go one at a time. Brokers check epochs by partition, so each has its own.
 */
export class Partition {
  leaderId = NO_LEADER;
  leaderEpoch = -1;
  replicas: number[] = [];
  inSyncReplicas: number[] = [];
  /** `slow`: its leader is not answering. `troubled`: it has no leader, or its batches are being refused. */
  health: 'well' | 'slow' | 'troubled' = 'well';
  readonly queue: Batch[] = [];
  /** When threads began the batch that they are filling. */
  openSinceMs = Infinity;
  lastError: Failure | null = null;
  readonly backoff: Backoff;
  inFlight = 0;
  inFlightTo: BrokerNode | null = null;
  epoch = -1;
  nextSequence = 0;
  #identity: Identity | null = null;
  #gap = Gap.none;
  #cursor = 0;
  #trustedLink: Link | null = null;
  #acknowledgedAtMs = 0;
  #lastOffset = -1;

  constructor(
    private readonly context: Context,
    readonly topic: Topic,
    readonly index: number,
  ) {
    this.backoff = new Backoff(context);
  }

  get label(): string {
    return `Topic "${this.topic.name}" partition ${this.index}`;
  }

  get oldestAtMs(): number {
    return this.queue[0]?.payload.createdAtMs ?? this.openSinceMs;
  }

  get hasGap(): boolean {
    return this.#gap !== Gap.none;
  }

  setLeader(leaderId: number, leaderEpoch: number): void {
    if (leaderId !== this.leaderId || leaderEpoch !== this.leaderEpoch) this.#trustedLink = null;
    this.leaderId = leaderId;
    this.leaderEpoch = leaderEpoch;
  }

  push(payload: Payload): void {
    this.queue.push({
      payload,
      sequence: UNSTAMPED,
      maybeWritten: false,
      inFlight: false,
      leavesGap: false,
      receipt: null,
    });
  }

  /** Whether another batch may go to `node` now. */
  mayAdvance(node: BrokerNode): boolean {
    if (this.inFlight === 0) return this.backoff.isOver;
    const { idempotent, acks } = this.context.settings;
    // Without sequences, a retry could overtake. With acks=0 nothing that reached the socket is retried.
    if (this.inFlightTo !== node || this.#cursor >= MAX_IN_FLIGHT) return false;
    return (idempotent || acks === 0) && this.#trustedLink === node.link;
  }

  /** The batch that would go next, if it has been detached. */
  upNext(): Batch | undefined {
    if (this.inFlight === 0) this.#cursor = 0;
    while (this.queue[this.#cursor]?.receipt) this.#cursor++;
    return this.queue[this.#cursor];
  }

  /** Numbers `upNext()` unless it is a retry. Null if it must wait for a producer id. */
  stamp(source: IdentitySource): Omit<Stamp, 'transactional'> | null {
    if (this.inFlight === 0) this.#prepareSequences(source);
    const batch = this.upNext();
    if (!batch || !this.#identity) return null;
    if (batch.sequence === UNSTAMPED) {
      batch.sequence = this.nextSequence;
      this.nextSequence = sequenceAfter(batch.sequence, batch.payload.recordCount);
    }
    return { producerId: this.#identity.producerId, epoch: this.epoch, sequence: batch.sequence };
  }

  onSent(batch: Batch, node: BrokerNode): void {
    if (this.inFlight === 0 && this.context.nowMs - this.#acknowledgedAtMs > TRUST_LAPSES_MS)
      this.#trustedLink = null;
    batch.inFlight = true;
    this.inFlight++;
    this.inFlightTo = node;
    this.#cursor++;
  }

  onAcknowledged(batch: Batch, baseOffset: number | null, appendTimeMs: number): void {
    const link = this.inFlightTo?.link ?? null;
    this.#land(batch);
    batch.receipt = { baseOffset, appendTimeMs };
    if (batch !== this.queue[0]) return;
    this.#trustedLink = link;
    this.#acknowledgedAtMs = this.context.nowMs;
    this.lastError = null;
    this.backoff.reset();
    this.#deliverAcknowledged();
  }

  /** Returns whether it is the oldest batch. The errors of later ones say nothing until their turn comes. */
  onAttemptFailed(batch: Batch, error: Failure, unknown: boolean): boolean {
    this.#land(batch);
    batch.maybeWritten ||= unknown;
    this.#trustedLink = null;
    if (batch !== this.queue[0]) return false;
    this.lastError = error;
    return true;
  }

  /** The broker does not expect the oldest batch's sequence. False if renumbering could duplicate or reorder it. */
  resequence(): boolean {
    if (this.#isOvertaken() || (this.queue[0].maybeWritten && this.#gap < Gap.certain)) return false;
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
    if (batch.sequence !== UNSTAMPED)
      this.#gap = Math.max(this.#gap, maybeWritten ? Gap.possible : Gap.certain);
    this.#trustedLink = null;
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
    const secondSequence = sequence === UNSTAMPED ? UNSTAMPED : sequenceAfter(sequence, half);
    this.queue.splice(
      this.queue.indexOf(batch),
      1,
      { ...batch, payload: first, leavesGap: false },
      { ...batch, payload: second, sequence: secondSequence },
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
    const [refused, innocent] = batch.payload.divide(groups);
    this.queue[0] = { ...batch, payload: innocent, leavesGap: batch.sequence !== UNSTAMPED };
    refused.fail({ ...error, written: batch.maybeWritten ? 'maybe' : 'no' });
  }

  /** Renumbers if there is a gap that no retry can fill, and takes up a new producer id when it can. */
  #prepareSequences(source: IdentitySource): void {
    const oldest = this.queue[0];
    if (!oldest) return;
    // A batch of unknown fate goes again unchanged: only the broker's answer can tell whether it has it.
    const mustProbe = oldest.sequence !== UNSTAMPED && oldest.maybeWritten && this.#gap !== Gap.confirmed;
    if (this.hasGap && !mustProbe && !this.#isOvertaken()) this.#renumber(source);
    if (oldest.sequence !== UNSTAMPED || this.#identity === source.identity) return;
    this.#identity = source.identity;
    this.#trustedLink = null;
    this.epoch = source.identity?.epoch ?? -1;
    this.nextSequence = 0;
  }

  /** A later batch has been written, so the oldest is either in the log already or could only land out of order. */
  #isOvertaken(): boolean {
    return this.queue.some((batch) => batch.receipt);
  }

  #renumber(source: IdentitySource): void {
    for (const batch of this.queue) {
      batch.sequence = UNSTAMPED;
      batch.leavesGap = false;
    }
    this.#gap = Gap.none;
    this.#trustedLink = null;
    this.nextSequence = 0;
    // A transaction's epochs come from its coordinator.
    if (this.context.settings.transactionalId !== null) return;
    if (this.#identity && ++this.epoch > MAX_EPOCH) source.retire(this.#identity);
  }

  #land(batch: Batch): void {
    batch.inFlight = false;
    this.inFlight--;
  }

  #shift(): Batch {
    this.#cursor = Math.max(0, this.#cursor - 1);
    return this.queue.shift() as Batch;
  }

  #deliverAcknowledged(): void {
    for (let receipt = this.queue[0]?.receipt; receipt; receipt = this.queue[0]?.receipt) {
      const { payload, leavesGap } = this.#shift();
      this.#gap = leavesGap ? Gap.certain : Gap.none;
      if (leavesGap) this.#trustedLink = null;
      if (receipt.baseOffset !== null) this.#lastOffset = receipt.baseOffset + payload.recordCount - 1;
      payload.deliver(receipt.baseOffset, receipt.appendTimeMs);
    }
  }
}
