import { Draft } from '@millrace/shared-memory';
import type { Lane } from '../session/lane';
import type { Route } from '../session/route';
import type { OnOutcome, ProducerError } from '../types';
import type { Interception } from './interception';

/** How a record that names no partition gets one. */
export enum Choice {
  keyless = -1,
  hashed = -2,
  /** By `Outgoing.choose`, once the topic's partitions are known. */
  deferred = -3,
}

/** What a record carries in place of a transaction's number. */
export enum Gate {
  noTransactions = 0,
  /** The producer has a transactional id, and the record is in no transaction. */
  outside = -1,
  /** The reference that sends it was closed. */
  released = -2,
  /** Never on a record, so it matches none. */
  shut = -3,
}

/** A record from the call that sends it until it is in the arena. Reused, unless it has to wait. */
export class Outgoing extends Draft {
  /** A partition's id, or a `Choice`. */
  partition: number = Choice.keyless;
  hash = 0;
  useCrc32 = false;
  choose: (() => number) | null = null;
  gate: number = Gate.noTransactions;
  onOutcome: OnOutcome | null = null;
  interception: Interception | null = null;
  /** With an interception: only the interceptors hear the outcome, so a failure must reach `onError` too. */
  isUnawaited = false;

  /** Its place in a `sendBatch`. */
  index = 0;

  /** Set by a refusal: the lane in which to wait, and the share in which room is lacking. */
  laneKey = 0;
  share = 0;
  waiting: Waiting | null = null;

  constructor(public route: Route) {
    super();
  }

  /** Lets go of the caller's data while the record is not in use. */
  forget(): void {
    this.key = null;
    this.value = null;
    this.onOutcome = null;
    this.interception = null;
    this.choose = null;
    if (this.headerFields > 0) this.headers.fill(null);
  }
}

/** A record's place in a lane. */
export interface Waiting {
  readonly record: Outgoing;
  readonly serial: number;
  readonly sinceMs: number;
  /** The topic's `Route.refreshes` when the wait began. */
  readonly refreshesSeen: number;
  /** It only holds a place for `ready()`, and leaves when a record of its size could enter. */
  readonly isProbe: boolean;
  readonly onLeave: ((error: ProducerError | null) => void) | null;
  lane: Lane;
  previous: Waiting | null;
  next: Waiting | null;
}
