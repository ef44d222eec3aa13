import type { Settings } from '@millrace/contract';
import { type Action, produceRule } from './broker-errors';

/**
 * What the core does about a batch that the cluster will not take now. Memory is scarce, so there a batch fails as soon
 * as trying again looks pointless. One on disk fails only for an answer about its own records, or for the user's timeout.
 */
export const retryPolicyOf = (settings: Settings) => ({
  /**
   * A batch outlasts all that an operator can mend, and the producer's close. One that may be written goes again
   * even if the broker cannot recognise it, and is then counted as a possible duplicate.
   */
  keepsBatches: Boolean(settings.spool),
  unknownTopicTimeoutMs: (settings.spool ?? settings).unknownTopicTimeoutMs,
  actionFor(errorCode: number): Action {
    const { action } = produceRule(errorCode);
    return settings.spool && (action === 'fail' || action === 'fatal') ? 'refreshAndRetry' : action;
  },
});
