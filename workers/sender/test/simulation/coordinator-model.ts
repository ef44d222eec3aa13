import { KafkaError } from '@millrace/protocol';

const { NONE, CONCURRENT_TRANSACTIONS, INVALID_TXN_STATE, PRODUCER_FENCED } = KafkaError;
/** The last epoch is kept for the coordinator's own fencing. */
const LAST_CLIENT_EPOCH = 32766;

/** The transaction coordinator of one transactional id, and the offsets that its transactions commit. */
export class CoordinatorModel {
  /** 'empty', 'ongoing', 'committed' or 'aborted'. */
  state = 'empty';
  producerId = -1n;
  epoch = -1;
  /** `{ offset, fate }` for each offset that was sent. */
  offsets = [];
  duringNextTransaction = [];
  /** The id and epoch before the last bump, by which a repeated request is recognised. */
  #former = null;
  #isWritingMarkers = false;
  #members = new Set();
  #transactionCount = 0;
  #timeoutMs = Infinity;
  #lastProducerId = 0n;

  constructor(world) {
    this.world = world;
  }

  /** Real brokers start at epoch 0. Starting near the end brings the overflow within a short run. */
  newIdentity() {
    const { dice, plan } = this.world;
    const epoch = plan.epochsNearEnd ? LAST_CLIENT_EPOCH - dice.between(0, 2) : 0;
    return { errorCode: NONE, producerId: ++this.#lastProducerId, producerEpoch: epoch };
  }

  init({ producerId, producerEpoch, transactionTimeoutMs }, isLate) {
    this.#timeoutMs = transactionTimeoutMs;
    if (this.#isWritingMarkers) return { errorCode: CONCURRENT_TRANSACTIONS };
    // Kafka cannot tell a late copy of this request from a rival's.
    if (isLate && (this.state === 'ongoing' || producerId === -1n)) this.world.mayBeFatal = true;
    if (this.state === 'ongoing') {
      this.fence();
      return { errorCode: CONCURRENT_TRANSACTIONS };
    }
    if (producerId === -1n || this.#isCurrent(producerId, producerEpoch)) {
      this.#bump();
      this.#former = producerId === -1n ? null : { producerId, epoch: producerEpoch, byInit: true };
      this.state = 'empty';
    } else if (!this.#former?.byInit || !this.#isFormer(producerId, producerEpoch))
      return { errorCode: PRODUCER_FENCED };
    return { errorCode: NONE, producerId: this.producerId, producerEpoch: this.epoch };
  }

  /** `members` are logs, or this object for the group's offsets. */
  add(members, producerId, epoch, isLate) {
    if (!this.#isCurrent(producerId, epoch)) return PRODUCER_FENCED;
    if (this.#isWritingMarkers) return CONCURRENT_TRANSACTIONS;
    if (this.state !== 'ongoing') this.#open(isLate);
    for (const member of members) this.#members.add(member);
    return NONE;
  }

  /** A leader asks before a transaction's first write: to add its partition (v2), or whether it was added (v1). */
  admit(member, { producerId, epoch }, isV2) {
    if (!this.#isCurrent(producerId, epoch)) return KafkaError.INVALID_PRODUCER_EPOCH;
    if (isV2) return this.add([member], producerId, epoch, false);
    return this.state === 'ongoing' && this.#members.has(member) ? NONE : INVALID_TXN_STATE;
  }

  commitOffsets({ producerId, producerEpoch, topics }, isV2) {
    if (topics.length === 0) return NONE;
    const errorCode = this.admit(this, { producerId, epoch: producerEpoch }, isV2);
    const offset = Number(topics[0].partitions[0].committedOffset);
    if (errorCode === NONE) this.offsets.push({ offset, fate: 'open' });
    return errorCode;
  }

  end({ producerId, producerEpoch, committed }, isV2, isLate) {
    const fate = committed ? 'committed' : 'aborted';
    if (isLate && this.state === 'ongoing' && !this.#isCurrent(producerId, producerEpoch)) {
      this.world.count(`late EndTxn met the next transaction, ${isV2 ? 'v2' : 'v1'}`);
    }
    const isRepeat = isV2 && this.state !== 'ongoing' && this.#isFormer(producerId, producerEpoch);
    if (!isRepeat && !this.#isCurrent(producerId, producerEpoch)) return { errorCode: PRODUCER_FENCED };
    if (this.#isWritingMarkers) return { errorCode: CONCURRENT_TRANSACTIONS };
    if (this.state === 'ongoing' || (isV2 && !isRepeat && !committed)) {
      this.#finish(fate, this.epoch + (isV2 ? 1 : 0));
      if (isV2) this.#bump();
    } else if (this.state !== fate || (isV2 && !isRepeat)) return { errorCode: INVALID_TXN_STATE };
    return isV2
      ? { errorCode: NONE, producerId: this.producerId, producerEpoch: this.epoch }
      : { errorCode: NONE, producerId: -1n, producerEpoch: -1 };
  }

  /** Aborts what is open, and shuts its owner out. */
  fence() {
    this.epoch++;
    this.#former = null;
    if (this.state === 'ongoing') this.#finish('aborted', this.epoch);
  }

  writeMarker(_producerId, _epoch, fate) {
    for (const entry of this.offsets) if (entry.fate === 'open') entry.fate = fate;
  }

  #open(isLate) {
    const { world } = this;
    const number = ++this.#transactionCount;
    this.state = 'ongoing';
    for (const action of this.duringNextTransaction.splice(0))
      world.clock.after(world.dice.spread(30), action);
    // The producer knows nothing of a transaction that a late request opened, and its next bump fences it.
    if (isLate) world.mayBeFatal = true;
    world.clock.after(this.#timeoutMs, () => {
      if (this.state !== 'ongoing' || this.#transactionCount !== number) return;
      world.count('transaction timed out');
      world.mayBeFatal = true;
      this.fence();
    });
  }

  #finish(fate, markerEpoch) {
    const { producerId, world } = this;
    this.state = fate;
    this.#isWritingMarkers = true;
    world.clock.after(world.dice.spread(40), () => {
      for (const member of this.#members) member.writeMarker(producerId, markerEpoch, fate);
      this.#members.clear();
      this.#isWritingMarkers = false;
    });
  }

  #bump() {
    this.#former = { producerId: this.producerId, epoch: this.epoch };
    if (this.producerId !== -1n && this.epoch < LAST_CLIENT_EPOCH) this.epoch++;
    else ({ producerId: this.producerId, producerEpoch: this.epoch } = this.newIdentity());
  }

  #isCurrent(producerId, epoch) {
    return producerId === this.producerId && epoch === this.epoch;
  }

  #isFormer(producerId, epoch) {
    return producerId === this.#former?.producerId && epoch === this.#former.epoch;
  }
}
