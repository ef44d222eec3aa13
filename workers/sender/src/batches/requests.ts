import { type Failure, failure, type GroupOffset, type Request } from '@millrace/contract';
import { MAX_TOPICS, NO_TOPIC } from '@millrace/shared-memory';
import type { IdleTopics } from './idle-topics';
import type { PayloadParts } from './payload';
import type { Spool } from './spool/spool';
import type { BatchStore } from './store';
import type { ThreadLink } from './thread-link';
import type { TransactionBarrier } from './transaction-barrier';

type Describe = Extract<Request, { kind: 'describe' }> & { id: number };
type Flush = Extract<Request, { kind: 'flush' | 'persist' }>;
type Reply = (failure: Failure | null, transaction?: number, offsets?: GroupOffset[]) => void;

/** All the sender's parts, as requests and a close need them. */
export interface StoreParts extends PayloadParts {
  readonly store: BatchStore;
  readonly spool: Spool | null;
  readonly idleTopics: IdleTopics;
  readonly transaction: TransactionBarrier | null;
}

const NOT_TRANSACTIONAL = failure(
  'TRANSACTION_STATE',
  'This producer has no transactionalId. Pass one to createProducer to use transactions.',
);

/** Answers what threads ask of the sender. */
export class Requests {
  constructor(
    private readonly parts: StoreParts,
    /** Makes what a reply announces visible first. */
    private readonly beforeReply: () => void,
  ) {}

  answer(link: ThreadLink, request: Request & { id: number }): void {
    const { core, idleTopics, threads, transaction, surroundings } = this.parts;
    const { id } = request;
    const reply: Reply = (error, number, offsets) => {
      link.questions.delete(id);
      link.lastContactMs = surroundings.nowMs();
      this.beforeReply();
      link.post({ kind: 'reply', id, failure: error, transactionNumber: number, offsets });
    };
    if (request.kind === 'connect') link.questions.set(id, this.#connect(reply));
    else if (request.kind === 'describe') this.#describe(link, request, reply);
    else if (request.kind === 'flush' || request.kind === 'persist')
      link.questions.set(id, this.#flush(link, request, reply));
    else if (request.kind === 'committedOffsets') {
      const withdraw = core.offsets.read(request.wanted, (error, offsets) =>
        reply(error, undefined, offsets),
      );
      link.questions.set(id, withdraw);
    } else if (request.kind === 'collectUnread') {
      threads.reports.fallback = link;
      threads.reports.recallAll(threads.all);
      reply(null);
    } else if (!transaction) reply(NOT_TRANSACTIONAL);
    else if (request.kind === 'begin') {
      idleTopics.beforeTransaction(surroundings.nowMs());
      transaction.begin(link, reply);
    } else if (request.kind === 'sendOffsets')
      link.questions.set(id, transaction.sendOffsets(request.transactionNumber, request.offsets, reply));
    else transaction.end(request.transactionNumber, request.commit, reply);
  }

  /** Returns a way to withdraw. A spool that cannot be used outranks any other failure. */
  #connect(reply: Reply): () => void {
    const { core, spool } = this.parts;
    if (!spool) return core.metadata.describe(null, reply);
    let withdraw = core.metadata.describe(null, (error) => {
      withdraw = spool.onceChecked(() => reply(spool.refusal ?? error));
    });
    return () => withdraw();
  }

  /** A reply with no failure tells the thread to look at the table again, where it may have to register anew. */
  #describe(link: ThreadLink, { id, topic, name }: Describe, reply: Reply): void {
    const { core, topics, idleTopics, surroundings } = this.parts;
    const state = topic === NO_TOPIC ? undefined : topics.stateAt(topic);
    if (state?.topic.name === name) {
      topics.noteUse(state);
      const withdraw = (): void => {
        state.questions.delete(answer);
        stopAsking();
      };
      const answer = (error: Failure | null = null): void => {
        withdraw();
        reply(error);
      };
      const stopAsking = core.metadata.describe(name, (error) => answer(error ?? state.problem));
      state.questions.add(answer);
      link.questions.set(id, withdraw);
    } else if (topic !== NO_TOPIC || idleTopics.makeRoom(surroundings.nowMs())) reply(null);
    else {
      const message = `${MAX_TOPICS} topics are in use at once, and "${name}" would be one more. Send to it when others are idle, or use a second producer.`;
      reply(failure('LIMIT_EXCEEDED', message));
    }
  }

  /** Returns a way to withdraw. A flush that nobody awaits any more must leave a failure for the next one to report. */
  #flush(link: ThreadLink, { kind, failuresAtCall, topic }: Flush, reply: Reply): () => void {
    const { flushes, outcomes, threads } = this.parts;
    // What a broker later says of spooled records is no concern of a persist.
    const isPersist = kind === 'persist';
    const history = isPersist ? outcomes.unspooledFailures : outcomes.failures;
    const earlier = history.since(failuresAtCall, topic) ?? history.unreported(link, topic);
    const done = (awaited: Failure | null): void => {
      // The failure of a record that came after the call is left for the next one.
      const cause = awaited ?? earlier;
      if (cause) history.markReported(link, topic);
      threads.reports.postOverflow(link);
      const fate = isPersist ? 'reached the spool' : 'was delivered';
      reply(cause && { ...cause, message: `Not every record ${fate}. ${cause.message}` });
    };
    return flushes.flush(done, isPersist, topic);
  }
}
