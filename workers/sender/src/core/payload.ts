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

/** What the broker said of a batch that it has written. The last two are -1 if it gave none. */
export interface Acknowledgement {
  baseOffset: number | null;
  appendTimeMs: number;
  logStartOffset: number;
}

/** For a batch that is known to be written, although no answer gave its offset. */
export const WRITTEN: Acknowledgement = { baseOffset: null, appendTimeMs: -1, logStartOffset: -1 };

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
  deliver(acknowledgement: Acknowledgement): void;
  fail(failure: Failure): void;
}
