import { toError } from '@millrace/contract';
import { checkUnexpired, type GiveUp, type Settle, withinChecked } from '../thread/deadline';
import type { Session } from '../thread/session';
import type { Deadline, ProducerError, ThreadOptions } from '../types';
import { asRefusal, referenceClosed } from './failures';
import { refuse } from './refusal';

/** What the records of one reference to the producer, or of one transaction, have in common. */
export class Scope {
  isClosed = false;
  /** Whether an interceptor awaits each record's outcome. */
  readonly hearsOutcomes: boolean;

  constructor(
    readonly session: Session,
    readonly options: ThreadOptions,
    /** A transaction's number, or a `NoTransaction`. */
    readonly transaction: number,
  ) {
    this.hearsOutcomes = options.interceptors?.some((interceptor) => interceptor.onOutcome) ?? false;
  }

  checkOpen(): void {
    if (this.isClosed) throw toError(referenceClosed());
  }

  refuse(error: unknown, records = 1): ProducerError {
    return refuse(this.session.writer, this.transaction, asRefusal(error), 'at the call', records);
  }

  /** Runs a call that sends some records. A deadline that is invalid or already over refuses them. */
  sendWithin<T>(
    deadline: Deadline | undefined,
    records: number,
    start: (settle: Settle<T>) => GiveUp,
  ): Promise<T> {
    let checked: Deadline;
    try {
      checked = checkUnexpired(deadline);
    } catch (error) {
      return Promise.reject(this.refuse(error, records));
    }
    return withinChecked(this.session.link, checked, start);
  }
}
