import type { SpoolSettings } from '@millrace/contract';
import type { PayloadParts } from '../payload';

/** What the spool needs of the rest of the sender. */
export interface SpoolParts extends PayloadParts {
  settings: SpoolSettings;
  /** The date at which the sender's clock read 0. It is read once, so a step of the wall clock ages no record. */
  originMs: number;
  /** Nothing more is sent or handed over. What is left stays on disk for the next run. */
  isHalted: boolean;
  /** What the disk has done, to be taken in by the next step. */
  results: (() => void)[];
}
