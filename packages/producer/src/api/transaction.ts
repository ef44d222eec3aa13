import { type GroupOffsets, type Request, refusal, toError } from '@millrace/contract';
import { checkGroupOffsets } from '../options/group-offsets';
import { show } from '../options/rules';
import { Scope } from '../send/scope';
import { within } from '../thread/deadline';
import type { Session } from '../thread/session';
import type { Deadline, OpenTransaction, ProducerError, Transaction } from '../types';
import { handleOf } from './handle';
import { Sending } from './sending';

function ask({ link }: Session, request: Request): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    link.ask(request, (failure, transactionNumber) =>
      failure ? reject(toError(failure)) : resolve(transactionNumber),
    );
  });
}

/** How one transaction ends. It is asked of the sender once, and each later call learns that answer. */
class Ending {
  #result: Promise<unknown> | null = null;
  #isCommit = false;

  constructor(
    private readonly session: Session,
    private readonly transactionNumber: number,
  ) {}

  async commit(): Promise<void> {
    if (this.#result && !this.#isCommit) {
      throw refusal(
        'TRANSACTION_STATE',
        'This transaction was aborted, so it cannot commit. Begin a new one.',
      );
    }
    this.#isCommit = true;
    this.session.writer.markEnding(this.transactionNumber);
    // With no send waiting, it is asked within this call, and so before a close() that follows.
    this.#result ??= new Promise((resolve) => this.session.waiting.watch(() => resolve(this.#end(true))));
    await this.#result;
  }

  async abort(): Promise<void> {
    this.session.writer.markEnding(this.transactionNumber);
    this.#result ??= this.#end(false);
    if (!this.#isCommit) {
      await this.#result;
      return;
    }
    const error = await this.#result.then(
      () => refusal('TRANSACTION_STATE', 'This transaction has committed, so it cannot be aborted.'),
      (failed: ProducerError) => failed,
    );
    // A commit that failed for certain has already aborted.
    if (error.code === 'TRANSACTION_STATE' || error.code === 'TRANSACTION_UNKNOWN') throw error;
  }

  async #end(commit: boolean): Promise<void> {
    const { session, transactionNumber } = this;
    const wasStopped = session.link.ended !== null;
    try {
      await ask(session, { kind: 'end', transactionNumber, commit });
    } catch (error) {
      if (!commit || wasStopped || !session.link.ended) throw error;
      throw Object.assign(
        refusal(
          'TRANSACTION_UNKNOWN',
          'The producer stopped during the commit, so it may or may not have happened. Read the topic to find out.',
          error,
        ),
        { written: 'maybe' },
      );
    } finally {
      session.waiting.retry();
    }
  }
}

export async function beginTransaction({ session, options }: Scope): Promise<OpenTransaction> {
  const transactionNumber = (await ask(session, { kind: 'begin' })) as number;
  const scope = new Scope(session, options, transactionNumber);
  const sending = new Sending(scope);
  const ending = new Ending(session, transactionNumber);
  return {
    handle: handleOf(session, transactionNumber),
    send: (record, deadline) => sending.send(record, deadline),
    sendBatch: (records, deadline) => sending.sendBatch(records, deadline),
    topic: sending.topic.bind(sending),
    async sendOffsets(offsets: GroupOffsets, deadline?: Deadline): Promise<void> {
      try {
        const request = {
          kind: 'sendOffsets',
          transactionNumber,
          offsets: checkGroupOffsets(offsets),
        } as const;
        await within<void>(session.link, deadline, (settle) =>
          session.link.ask(request, (failure) => settle(failure && toError(failure))),
        );
      } catch (error) {
        throw scope.refuse(error, 0);
      }
    },
    commit: () => ending.commit(),
    abort: () => ending.abort(),
  };
}

export async function runTransaction<T>(
  begin: () => Promise<OpenTransaction>,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  if (typeof work !== 'function') {
    throw refusal(
      'INVALID_OPTION',
      `transaction takes a function, but got ${show(work)}. See also beginTransaction().`,
    );
  }
  const { commit, abort, ...transaction } = await begin();
  let result: T;
  try {
    result = await work(transaction);
  } catch (error) {
    // The work's own error is the one to tell, unless it is only the first sign of fencing.
    await abort().catch((failed: ProducerError) => {
      if (failed.code === 'FENCED' && (error as Error | null)?.name === 'ProducerError') throw failed;
    });
    throw error;
  }
  await commit();
  return result;
}
