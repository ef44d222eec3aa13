import { type BatchHeader, KafkaError } from '@millrace/protocol';

/** Kafka recognises a repeat of any of a producer's last five batches. */
const REMEMBERED_BATCHES = 5;
/** Stands in for Kafka's expiry by age: the producer that has been quiet longest is forgotten. */
const REMEMBERED_PRODUCERS = 1000;
const SEQUENCE_MODULUS = 2 ** 31;

interface ProducerState {
  epoch: number;
  batches: Pick<BatchHeader, 'baseSequence' | 'recordCount' | 'baseOffset'>[];
}

export type Verdict =
  | { kind: 'append' }
  | { kind: 'duplicate'; baseOffset: number }
  | { kind: 'refuse'; errorCode: number; errorMessage: string };

/** One partition's memory of its idempotent producers. */
export class ProducerStates {
  private readonly states = new Map<bigint, ProducerState>();

  judge({ producerId, producerEpoch, baseSequence, recordCount }: BatchHeader): Verdict {
    const state = this.states.get(producerId);
    // Kafka 2.5 and later accept any first sequence from a producer that they do not know.
    if (!state) return { kind: 'append' };
    if (producerEpoch < state.epoch) {
      const errorMessage = `Producer ${producerId} is at epoch ${state.epoch}, not ${producerEpoch}.`;
      return { kind: 'refuse', errorCode: KafkaError.INVALID_PRODUCER_EPOCH, errorMessage };
    }

    const batches = producerEpoch === state.epoch ? state.batches : [];
    const original = batches.find(
      (old) => old.baseSequence === baseSequence && old.recordCount === recordCount,
    );
    if (original) return { kind: 'duplicate', baseOffset: original.baseOffset };

    const last = batches.at(-1);
    const expected = last ? (last.baseSequence + last.recordCount) % SEQUENCE_MODULUS : 0;
    if (baseSequence === expected) return { kind: 'append' };
    const errorMessage = `Producer ${producerId} sent sequence ${baseSequence}; ${expected} comes next.`;
    return { kind: 'refuse', errorCode: KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER, errorMessage };
  }

  remember({ producerId, producerEpoch, baseSequence, recordCount }: BatchHeader, baseOffset: number): void {
    if (producerId < 0n) return;
    const state = this.states.get(producerId);
    const batches = state?.epoch === producerEpoch ? state.batches.slice(1 - REMEMBERED_BATCHES) : [];
    batches.push({ baseSequence, recordCount, baseOffset });
    // A Map keeps insertion order, so deleting first leaves the quietest producer at the front.
    this.states.delete(producerId);
    this.states.set(producerId, { epoch: producerEpoch, batches });
    if (this.states.size > REMEMBERED_PRODUCERS)
      this.states.delete(this.states.keys().next().value as bigint);
  }

  clear(): void {
    this.states.clear();
  }
}
