import type { Acknowledgement, Payload } from './payload';

export const NO_SEQUENCE = -1;

export const sequenceAfter = (sequence: number, records: number): number => (sequence + records) % 2 ** 31;

export const indexesOf = (batch: { recordCount: number }): number[] => [...Array(batch.recordCount).keys()];

/** Whether a batch that has no acknowledgement may be written all the same. */
export enum Doubt {
  none,
  /** An attempt under its present numbers had an unknown fate. */
  underItsNumbers,
  /** Its records may be written as part of a larger batch, or under earlier numbers. */
  underOtherNumbers,
}

/** A payload in its partition's queue, and what its attempts have shown. */
export class Batch {
  sequence = NO_SEQUENCE;
  doubt = Doubt.none;
  inFlight = false;
  /** Records were taken out of it, so the numbers after its last will stay unused. */
  leavesGap = false;
  isCountedAsRepeat = false;
  /** An acknowledged batch waits for earlier ones, so that outcomes keep their order. */
  acknowledgement: Acknowledgement | null = null;

  constructor(readonly payload: Payload) {}
}
