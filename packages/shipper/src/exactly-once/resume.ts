// What a run does with the marker that it finds when it starts.
import { type ExactlyOnceState, isInDoubt } from '../checkpoint/saved';
import type { ExactlyOnce } from '../plan';
import type { Verdict } from './marker';

const RESEND = 'run once with --on-doubt resend';

export const unstableMarker = ({ id }: ExactlyOnceState) =>
  `the marker in the group "${id}" stays unstable (UNSTABLE_OFFSET_COMMIT). Kafka leaves it so if the group's ` +
  'partition of __consumer_offsets had no leader when a transaction ended (KAFKA-20734)';

/**
 * Whether the pending transaction counts as committed, when Kafka cannot say. `cause` completes "because ".
 * Throws unless the user has chosen.
 */
export function settleDoubt(
  cause: string,
  { onDoubt }: ExactlyOnce,
  warn: (message: string) => void,
): boolean {
  const doubt = `It is unknown whether the last transaction was committed, because ${cause}.`;
  if (onDoubt === 'stop') {
    throw new Error(
      `${doubt} Nothing more was sent. See whether a read_committed consumer gets its lines. If it does, run once ` +
        `with --on-doubt skip. If not, or to risk repeats rather than a loss, ${RESEND}.`,
    );
  }
  const fate = onDoubt === 'skip' ? 'are skipped, and may be lost' : 'are sent again, and may be repeated';
  warn(`${doubt} As --on-doubt says, its lines ${fate}.`);
  return onDoubt === 'skip';
}

/** Whether the pending transaction has committed. Throws if the run may not go on from the checkpoint. */
export function resumeFrom(
  verdict: Verdict,
  state: ExactlyOnceState,
  options: ExactlyOnce,
  pendingLines: string,
  warn: (message: string) => void,
): boolean {
  const group = `the group "${state.id}"`;
  switch (verdict.kind) {
    case 'committed':
      return true;
    case 'not committed':
      return false;
    case 'unstable':
      return (
        isInDoubt(state) &&
        settleDoubt(`${unstableMarker(state)}. The transaction held ${pendingLines}`, options, warn)
      );
    case 'missing': {
      const cause =
        `${group} has no marker on the topic "${state.topic}": it has expired or was deleted, or this is ` +
        `another cluster. The transaction held ${pendingLines}`;
      return isInDoubt(state) && settleDoubt(cause, options, warn);
    }
    case 'no marker':
      throw new Error(
        `A consumer keeps its offset for the topic "${state.topic}" in ${group}. Nothing was sent. ` +
          'Give --exactly-once an id that is no consumer group.',
      );
  }
  const cause = {
    foreign: `The id "${state.id}" was last used with another checkpoint, on ${verdict.host}.`,
    ahead: `Kafka has later commits for the id "${state.id}", from ${verdict.host}, than the checkpoint knows of.`,
    behind: `Kafka lacks the checkpoint's last commits for the id "${state.id}", so it may have lost lines too.`,
  }[verdict.kind];
  if (options.onDoubt === 'resend') {
    warn(`${cause} As --on-doubt says, the run goes on from the checkpoint.`);
    return false;
  }
  const remedy = {
    foreign: 'Give each shipper its own id, and keep its checkpoint. To take the id over',
    ahead:
      'The checkpoint is a copy, was restored, or is damaged. Use the latest one. To repeat what came after it',
    behind: 'Check that this is the right cluster. To go on without them',
  }[verdict.kind];
  throw new Error(`${cause} Nothing was sent. ${remedy}, ${RESEND}.`);
}
