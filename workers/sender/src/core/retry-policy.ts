import type { Settings } from '@millrace/contract';
import { type Action, produceRule } from './broker-errors';

/** What the core does about a batch that the cluster will not take now. It depends on where the batch is stored. */
export interface RetryPolicy {
  /**
   * A batch outlasts all that an operator can mend, and the producer's close. One that may be written goes again
   * even if the broker cannot recognise it, and is then counted as a possible duplicate.
   */
  readonly keepsBatches: boolean;
  readonly unknownTopicTimeoutMs: number;
  actionFor(errorCode: number): Action;
}

/**
 * Memory is scarce, so there a batch fails as soon as trying again looks pointless.
 * A batch on disk fails only for an answer about its own records, or for a timeout that the user has set.
 */
export const retryPolicyOf = (settings: Settings): RetryPolicy => ({
  keepsBatches: Boolean(settings.spool),
  unknownTopicTimeoutMs: (settings.spool ?? settings).unknownTopicTimeoutMs,
  actionFor(errorCode) {
    const { action } = produceRule(errorCode);
    return settings.spool && (action === 'fail' || action === 'fatal') ? 'refreshAndRetry' : action;
  },
});
