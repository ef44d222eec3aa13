import type { Failure } from '@millrace/contract';

export interface ProducerIdAndEpoch {
  producerId: bigint;
  epoch: number;
}

/** The fields of a batch's header by which a broker recognises a repeat or a gap. */
export interface BatchSequence extends ProducerIdAndEpoch {
  sequence: number;
  transactional: boolean;
}

/** The records of one batch. The core decides their fate and never reads them. */
export interface Payload {
  readonly recordCount: number;
  /** The size of the records as they will travel. It is final once the payload is `ready`. */
  readonly byteLength: number;
  readonly createdAtMs: number;
  readonly maxTimestamp: number;
  /** False while the payload is being compressed or cut from another. The host resumes its partition when that ends. */
  readonly ready: boolean;
  /** Set in place of `ready` if that work failed. */
  readonly defect: Failure | null;
  /** Returns the batch's bytes. They stay unchanged until `giveBack`, even if the batch is settled meanwhile. */
  lend(sequence: BatchSequence): Uint8Array[];
  giveBack(): void;
  /** Exactly one of the next three ends a payload. The groups hold record indexes, and cover them all. */
  divide(groups: number[][]): Payload[];
  /** The last two are -1 if the broker gave none. */
  deliver(baseOffset: number | null, appendTimeMs: number, logStartOffset: number): void;
  fail(failure: Failure): void;
}
