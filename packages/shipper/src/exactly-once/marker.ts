import { randomBytes } from 'node:crypto';
import type { ExactlyOnceState } from '../checkpoint/saved';

/** What a transaction commits as the metadata of a group's offset. No two transactions have the same. */
interface Marker {
  millrace: 1;
  /** The checkpoint's id. */
  checkpoint: string;
  /** Counts that checkpoint's transactions. */
  number: number;
  /** Tells apart the transactions of two copies of one checkpoint. */
  nonce: string;
  host: string;
}

function parseMarker(text: string | null): Marker | undefined {
  try {
    const marker = JSON.parse(text ?? '');
    return marker.millrace === 1 ? marker : undefined;
  } catch {
    return undefined;
  }
}

export function markerAfter(previous: string | null, checkpoint: string, host: string): string {
  const number = (parseMarker(previous)?.number ?? 0) + 1;
  const nonce = randomBytes(8).toString('hex');
  return JSON.stringify({ millrace: 1, checkpoint, number, nonce, host } satisfies Marker);
}

/** Stands for a marker that a transaction's outcome has not reached, though that transaction has ended. */
export const UNSTABLE = Symbol('unstable');
export type FoundMarker = string | null | typeof UNSTABLE;

export type Verdict =
  /** Whether the pending transaction, if there is one, has committed. */
  | { kind: 'committed' | 'not committed' }
  /** The group has no marker or will not tell it, and so says nothing of the pending transaction. */
  | { kind: 'missing' | 'unstable' }
  /** The offset is a consumer's. */
  | { kind: 'no marker' }
  /** The last commit came from another checkpoint, or from a later or an earlier state of this one. */
  | { kind: 'foreign' | 'ahead' | 'behind'; host: string };

/** `found` is the group's marker, read when no transaction could still change it. */
export function judge(found: FoundMarker, state: ExactlyOnceState, checkpoint: string): Verdict {
  if (found === UNSTABLE) return { kind: 'unstable' };
  if (found === null) return { kind: 'missing' };
  if (found === state.pending?.marker) return { kind: 'committed' };
  if (found === state.committed) return { kind: 'not committed' };
  const marker = parseMarker(found);
  if (!marker) return { kind: 'no marker' };
  const { host, number } = marker;
  if (marker.checkpoint !== checkpoint) return { kind: 'foreign', host };
  return { kind: number < (parseMarker(state.committed)?.number ?? 0) ? 'behind' : 'ahead', host };
}
