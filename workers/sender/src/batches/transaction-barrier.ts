import { type Failure, failure, type GroupOffsets } from '@millrace/contract';
import type { TransactionManager } from '../core/transactions';
import type { SenderParts } from './parts';
import type { ThreadLink } from './thread-link';

type Done = (failure: Failure | null, number?: number) => void;

interface Open {
  number: number;
  owner: ThreadLink;
  phase: 'beginning' | 'open' | 'ending';
}

const aborted = (why: string): Failure =>
  failure(
    'TRANSACTION_ABORTED',
    `The transaction was aborted, so none of its records will be visible: ${why}.`,
  );

const ALREADY_OPEN =
  'A transaction is already open, and a producer has one at a time. Await its end first, or join it through its handle.';
const ENDED = 'This transaction has ended, so it takes no more offsets. Begin a new one.';
const STILL_WAITING = aborted("a thread's sends were still waiting for room. Await them before committing");
const SEND_REFUSED = aborted('one of its sends was refused. See the error of that send');
const MEMBER_DIED = aborted(
  'a thread ended while it was joined. A thread that is done must close what attach() gave it',
);

/**
 * One transaction across all threads. An append checks under its deque's lock that its transaction is the
 * open one. So once none is open and every lock has been passed, each record is either inside or refused.
 */
export class TransactionBarrier {
  #open: Open | null = null;
  #lastNumber = 0;
  #whenIdle: (() => void)[] = [];

  constructor(
    private readonly parts: SenderParts,
    private readonly transactions: TransactionManager,
    /** Runs after the events that are already pending, such as the closing of a dead thread's port. */
    private readonly later: (action: () => void) => void,
  ) {}

  begin(owner: ThreadLink, done: Done): void {
    if (this.#open) {
      done(failure('TRANSACTION_STATE', ALREADY_OPEN));
      return;
    }
    const open: Open = { number: ++this.#lastNumber, owner, phase: 'beginning' };
    this.#open = open;
    this.transactions.begin((error) => {
      open.phase = 'open';
      if (error) this.#forget();
      else this.parts.arena.setOpenTransaction(open.number);
      done(error, open.number);
      if (!this.parts.threads.of(owner.writer) || this.#whenIdle.length > 0) this.#abort();
    });
  }

  /** Returns a way to withdraw. */
  sendOffsets(number: number, offsets: GroupOffsets, done: Done): () => void {
    if (this.#isOpen(number)) return this.transactions.sendOffsets(offsets, done);
    done(failure('TRANSACTION_STATE', ENDED));
    return () => {};
  }

  end(number: number, commit: boolean, done: Done): void {
    const open = this.#open;
    if (!open || !this.#isOpen(number)) {
      done(commit ? aborted('the producer is closing') : null);
      return;
    }
    open.phase = 'ending';
    this.parts.arena.setOpenTransaction(0);
    if (!commit) this.transactions.markAbortOnly(aborted('the program asked for that'));
    const isWaiting = ({ slot }: ThreadLink): boolean =>
      slot.joinedTransaction === number && slot.waitingSends > 0;
    if ([...this.parts.threads.all].some(isWaiting)) this.transactions.markAbortOnly(STILL_WAITING);
    const finish = (error: Failure | null): void => {
      this.#forget();
      done(error);
    };
    this.parts.flushes.barrier(() =>
      this.later(() => {
        if (this.parts.arena.isAbortOnly(number)) this.transactions.markAbortOnly(SEND_REFUSED);
        this.transactions.end(commit, finish);
      }),
    );
  }

  onDeath(link: ThreadLink): void {
    const open = this.#open;
    if (open?.owner === link) this.#abort();
    else if (link.slot.joinedTransaction === open?.number) this.transactions.markAbortOnly(MEMBER_DIED);
  }

  /** Aborts an open transaction, or lets one that is ending finish. */
  close(done: () => void): void {
    this.#whenIdle.push(done);
    if (this.#open) this.#abort();
    else this.#forget();
  }

  #abort(): void {
    if (this.#open) this.end(this.#open.number, false, () => {});
  }

  #forget(): void {
    this.#open = null;
    for (const done of this.#whenIdle.splice(0)) done();
  }

  #isOpen(number: number): boolean {
    return this.#open?.number === number && this.#open.phase === 'open';
  }
}
