import type { SpoolSettings } from '@millrace/contract';
import type { PayloadParts } from '../payload';

/** What the spool needs of the rest of the sender. */
export interface SpoolParts extends PayloadParts {
  settings: SpoolSettings;
  /** The date at which the sender's clock read 0. It is read once, so a step of the wall clock ages no record. */
  originMs: number;
}
