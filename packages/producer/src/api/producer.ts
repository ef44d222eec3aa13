import { type Failure, failure, type GroupOffset, type GroupPartitions, toError } from '@millrace/contract';
import { State } from '@millrace/shared-memory';
import { checkGroupPartitions } from '../options/group-offsets';
import { checkBlockingDeadline, checkStatsOptions } from '../options/thread-options';
import { notInOpenTransaction, statusOf, whyStopped, withLikelyCause } from '../send/failures';
import { Scope } from '../send/scope';
import { mayStillArrive, timedOut, within } from '../thread/deadline';
import type { Session } from '../thread/session';
import type {
  Bytes,
  Deadline,
  Delivery,
  OpenTransaction,
  Producer,
  ProducerError,
  ProducerHandle,
  ProducerRecord,
  RecordCounts,
  Stats,
  ThreadOptions,
  Topic,
  TopicOptions,
  TopicStats,
  Transaction,
} from '../types';
import { handleOf, type Opener } from './handle';
import { Sending } from './sending';
import { countsOf, statsOf } from './stats';
import { beginTransaction, runTransaction } from './transaction';

/** A blocking call must end even if records never expire. */
const LONGEST_DEFAULT_BLOCK_MS = 120_000;

type Close = (options: Deadline | undefined) => Promise<RecordCounts>;

/** What users hold of a producer. Only closing differs between its creator and other references. */
export class Reference implements Producer {
  readonly handle: ProducerHandle;
  readonly #scope: Scope;
  readonly #sending: Sending;
  readonly #close: Close;

  constructor(scope: Scope, close: Close) {
    this.handle = handleOf(scope.session, scope.transaction);
    this.#scope = scope;
    this.#sending = new Sending(scope);
    this.#close = close;
    if (scope.options.onError) scope.session.reports.add(scope.options.onError);
  }

  connect(options?: Deadline): Promise<void> {
    const { arena, link, settings } = this.#scope.session;
    const timeoutMs = settings.requestTimeoutMs;
    const reason = failure('CONNECTION_FAILED', `No broker answered within ${timeoutMs} ms.`);
    return within<void>(
      link,
      options,
      (settle) => {
        this.#checkOpen();
        const { fatal } = statusOf(arena);
        if (fatal) throw toError(fatal);
        const withdraw = link.ask({ kind: 'connect' }, (error) => {
          const cause = statusOf(arena).fatal ?? error;
          settle(cause && toError(cause));
        });
        return (error) => {
          withdraw();
          settle(error);
        };
      },
      { timeoutMs, reason },
    );
  }

  send(record: ProducerRecord, options?: Deadline): Promise<Delivery> {
    return this.#sending.send(record, options);
  }

  sendBatch(records: readonly ProducerRecord[], options?: Deadline): Promise<Delivery[]> {
    return this.#sending.sendBatch(records, options);
  }

  persistBatch(records: readonly ProducerRecord[], options?: Deadline): Promise<void> {
    return this.#sending.persistBatch(records, options);
  }

  topic<V = Bytes, K = Bytes>(name: string, options?: TopicOptions<V, K>): Topic<V, K> {
    return this.#sending.topic(name, options);
  }

  flush(options?: Deadline): Promise<void> {
    const { session } = this.#scope;
    return within<void>(session.link, options, (settle) => session.flush(settle));
  }

  persist(options?: Deadline): Promise<void> {
    const { session } = this.#scope;
    return within<void>(session.link, options, (settle) => session.persist(settle));
  }

  flushSync(options?: { timeoutMs?: number }): void {
    const { session } = this.#scope;
    const { deliveryTimeoutMs } = session.settings;
    const defaultMs = deliveryTimeoutMs === Infinity ? LONGEST_DEFAULT_BLOCK_MS : deliveryTimeoutMs;
    const { timeoutMs = defaultMs } = checkBlockingDeadline(options);
    let result: ProducerError | null | undefined;
    const stop = session.flush((error) => {
      result = error;
    });
    let deadlock: Failure | null = null;
    session.blockUntil(() => {
      deadlock = session.deadlock;
      return result !== undefined || deadlock !== null;
    }, timeoutMs);
    if (result === undefined) {
      stop();
      if (deadlock) throw toError(mayStillArrive(deadlock));
      throw toError(withLikelyCause(session.arena, mayStillArrive(timedOut(timeoutMs)), timeoutMs));
    }
    if (result) throw result;
  }

  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return runTransaction(() => this.beginTransaction(), work);
  }

  async beginTransaction(): Promise<OpenTransaction> {
    this.#checkOpen();
    return beginTransaction(this.#scope);
  }

  committedOffsets(wanted: GroupPartitions, options?: Deadline): Promise<GroupOffset[]> {
    const { link } = this.#scope.session;
    return within<GroupOffset[]>(link, options, (settle) => {
      this.#checkOpen();
      const withdraw = link.ask(
        { kind: 'committedOffsets', wanted: checkGroupPartitions(wanted) },
        (error, _, offsets) => settle(error && toError(error), offsets),
      );
      return (error) => {
        withdraw();
        settle(error);
      };
    });
  }

  stats(options: { topics: true }): Stats & { topics: TopicStats[] };
  stats(options?: { topics?: boolean }): Stats;
  stats(options?: { topics?: boolean }): Stats {
    return statsOf(this.#scope.session.arena, checkStatsOptions(options).topics === true);
  }

  close(options?: Deadline): Promise<RecordCounts> {
    return this.#close(options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  #checkOpen(): void {
    const { session } = this.#scope;
    if (session.arena.state !== State.running) throw toError(whyStopped(session.arena));
    this.#scope.checkOpen();
  }
}

/** References from `attach`. Closing one waits for the thread's waiting sends, which would not outlive the thread. */
export function openerOf(session: Session): Opener {
  const { arena, writer, waiting } = session;
  return (transaction: number, options: ThreadOptions): Producer => {
    if (arena.state !== State.running) throw toError(whyStopped(arena));
    if (transaction > 0) {
      if (writer.openTransaction !== transaction) throw toError(notInOpenTransaction(transaction));
      writer.join(transaction);
    }
    const scope = new Scope(session, options, transaction);
    return new Reference(scope, (deadline) =>
      within(session.link, deadline, (settle) => {
        // The thread stays joined while its sends wait, whatever the deadline, so that a commit cannot miss them.
        if (transaction > 0 && !scope.isClosed) waiting.watch(() => writer.leave(transaction));
        scope.isClosed = true;
        const finish = (): void => {
          if (options.onError) session.reports.forget(options.onError);
          settle(null, countsOf(arena));
        };
        const unwatch = waiting.watch(finish);
        return () => {
          unwatch();
          finish();
        };
      }),
    );
  };
}
