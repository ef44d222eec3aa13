import { type Failure, failure, type GroupOffsets } from '@millrace/contract';
import { type Arena, Control, Slot } from '@millrace/shared-memory';
import type { TransactionManager } from '../core/transactions';
import type { Intake } from './collector';
import type { ThreadLink, Threads } from './threads';

type Done = (failure: Failure | null, gate?: number) => void;

interface Open {
  gate: number;
  owner: ThreadLink;
  phase: 'beginning' | 'open' | 'ending';
}

const aborted = (why: string): Failure =>
  failure(
    'TRANSACTION_ABORTED',
    `The transaction was aborted, so none of its records will be visible: ${why}.`,
  );

/**
 * One transaction across all threads. An append carries its transaction's number and checks the gate
 * under its deque's lock; so once the gate is shut and the deques are swept, a record is inside or refused.
 */
export class TransactionGate {
  #open: Open | null = null;
  #lastGate = 0;
  #whenIdle: (() => void)[] = [];

  constructor(
    private readonly arena: Arena,
    private readonly transactions: TransactionManager,
    private readonly intake: Intake,
    private readonly threads: Threads,
    /** Runs after the events that are already pending, such as the news of a death. */
    private readonly later: (action: () => void) => void,
  ) {}

  begin(owner: ThreadLink, done: Done): void {
    if (this.#open) {
      done(
        failure(
          'TRANSACTION_STATE',
          'A transaction is already open, and a producer has one at a time. Await its end first, or join it through its handle.',
        ),
      );
      return;
    }
    const open: Open = { gate: ++this.#lastGate, owner, phase: 'beginning' };
    this.#open = open;
    this.transactions.begin((error) => {
      open.phase = 'open';
      if (error) this.#forget();
      else this.arena.setGate(open.gate);
      done(error, open.gate);
      if (!this.threads.of(owner.writer) || this.#whenIdle.length > 0) this.#abort();
    });
  }

  sendOffsets(gate: number, offsets: GroupOffsets, done: Done): void {
    if (this.#isOpen(gate)) this.transactions.sendOffsets(offsets, done);
    else
      done(
        failure(
          'TRANSACTION_STATE',
          'This transaction has ended, so it takes no more offsets. Begin a new one.',
        ),
      );
  }

  end(gate: number, commit: boolean, done: Done): void {
    const open = this.#open;
    if (!open || !this.#isOpen(gate)) {
      done(commit ? aborted('the producer is closing') : null);
      return;
    }
    open.phase = 'ending';
    this.arena.setGate(0);
    if (!commit) this.transactions.markAbortOnly(aborted('the program asked for that'));
    if (this.#members(gate).some((link) => link.read(Slot.waitingSends) > 0)) {
      this.transactions.markAbortOnly(
        aborted("a thread's sends were still waiting for room. Await them before committing"),
      );
    }
    const finish = (error: Failure | null): void => {
      this.#forget();
      done(error);
    };
    this.intake.flush(() =>
      this.later(() => {
        if (Atomics.load(this.arena.words, Control.spoiledGate) === gate) {
          this.transactions.markAbortOnly(
            aborted('one of its sends was refused. See the error of that send'),
          );
        }
        this.transactions.end(commit, finish);
      }),
    );
  }

  onRecordFailed(cause: Failure): void {
    this.transactions.markAbortOnly(cause);
  }

  onDeath(link: ThreadLink): void {
    const open = this.#open;
    if (open?.owner === link) this.#abort();
    else if (open && link.read(Slot.joinedGate) === open.gate) {
      this.transactions.markAbortOnly(
        aborted('a thread ended while it was joined. A thread that is done must close what attach() gave it'),
      );
    }
  }

  /** Aborts an open transaction, or lets one that is ending finish. */
  close(done: () => void): void {
    this.#whenIdle.push(done);
    if (this.#open) this.#abort();
    else this.#forget();
  }

  #abort(): void {
    if (this.#open) this.end(this.#open.gate, false, () => {});
  }

  #forget(): void {
    this.#open = null;
    for (const done of this.#whenIdle.splice(0)) done();
  }

  #isOpen(gate: number): boolean {
    return this.#open?.gate === gate && this.#open.phase === 'open';
  }

  #members(gate: number): ThreadLink[] {
    return [...this.threads.all].filter((link) => link.read(Slot.joinedGate) === gate);
  }
}
