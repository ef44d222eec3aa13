import type { OpenTransaction, RecordCounts } from 'millrace';
import type { Positions } from '../checkpoint/positions';
import { type ExactlyOnceState, isInDoubt, type SavedProgress } from '../checkpoint/saved';
import type { CheckpointStore } from '../checkpoint/store';
import type { Clock } from '../clock';
import { hostName } from '../format/source-info';
import type { Cause } from '../pipeline/task';
import type { ExactlyOnce } from '../plan';
import { judge, markerAfter } from './marker';
import { resumeFrom, settleDoubt, unstableMarker } from './resume';
import type { TransactionText } from './transaction-text';
import type { TransactionalProducer } from './transactional-producer';

/** Kafka's answers after which the same records may well commit in another transaction. */
const PASSING_ERRORS = [
  ...['INVALID_PRODUCER_EPOCH', 'PRODUCER_FENCED', 'INVALID_PRODUCER_ID_MAPPING', 'UNKNOWN_PRODUCER_ID'],
  ...['INVALID_TXN_STATE', 'TRANSACTION_ABORTABLE', 'OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_SERVER_ERROR'],
];
const PASSING_CODES = ['TRANSACTION_ABORTED', 'TRANSACTION_UNKNOWN', 'TRANSACTION_STATE', 'FENCED'];

const mayPass = ({ code, kafkaError }: Cause) =>
  kafkaError ? PASSING_ERRORS.includes(kafkaError) : PASSING_CODES.includes(code ?? '');

/** The run stops when the same lines have been aborted this often. */
const MAX_ATTEMPTS = 5;

/** Each abort may show only one of a transaction's refused lines. */
const MAX_MENDS = 1000;

/** The broker's clock is not ours, so a transaction that is nearly as old as its timeout may have met it. */
const TIMEOUT_MARGIN = 0.9;

interface Parts {
  options: ExactlyOnce;
  follow: boolean;
  producer: TransactionalProducer;
  text: TransactionText;
  positions: Positions;
  store: CheckpointStore;
  /** Resolves once the checkpoint and the bad lines are safe. */
  save(): Promise<void>;
  clock: Clock;
  warn(message: string): void;
}

/**
 * Commits the open transaction's records and the checkpoint as one.
 *
 * Invariant: a transaction's progress and marker are on disk, as pending, before its commit is asked for. The
 * marker is in the transaction. So after any crash, the group's marker says whether that progress is true.
 */
export class Transactions {
  private transaction!: OpenTransaction;
  private transactions = 0;
  /** When the open transaction was first used. One clock stands still in a suspend, and the other can be set. */
  private used?: { wallMs: number; steadyMs: number };
  private committedRecords = 0;
  private isOutcomeUnknown = false;

  constructor(private readonly parts: Parts) {}

  get counts(): RecordCounts {
    const { records } = this.parts.text;
    const unknown = this.isOutcomeUnknown ? records : 0;
    return { delivered: this.committedRecords, failed: records - unknown, unknown };
  }

  private get state(): ExactlyOnceState {
    return this.parts.store.exactlyOnce as ExactlyOnceState;
  }

  /** Takes the id, and settles what the last run left in doubt. No file's progress is true before that. */
  async resume(): Promise<void> {
    const { options, producer, store, warn } = this.parts;
    const { id, markerTopic: topic } = options;
    await this.begin();
    const earlier = this.state;
    if (earlier.id !== id) {
      const cause =
        `it has the id "${earlier.id}". A run with --exactly-once ${earlier.id} would find out. ` +
        `The transaction held ${this.pendingLines()}`;
      this.settle(isInDoubt(earlier) && settleDoubt(cause, options, warn), { id, topic, committed: null });
    } else if (earlier.topic !== topic) {
      if (earlier.committed !== null) await this.resumeFromMarker();
      // The marker on the earlier topic has shown that the checkpoint is the latest, so its own old one may be there.
      const found = await producer.readMarker(topic);
      const isOwn = ['ahead', 'behind'].includes(judge(found, this.state, store.id).kind);
      this.settle(false, { id, topic, committed: isOwn ? (found as string) : null });
    }
    await this.resumeFromMarker();
  }

  /** Commits a new marker alone. That proves the rights, and shows an earlier shipper that it has been replaced. */
  claim(): Promise<void> {
    return this.commit([]);
  }

  /** Commits the same marker again, which keeps it from expiring, and finds out if the id was taken. */
  renew(): Promise<void> {
    return this.commit(undefined);
  }

  /** Call before a record goes into the open transaction. */
  use(): void {
    this.used ??= { wallMs: this.parts.clock.wallMs(), steadyMs: this.parts.clock.now() };
  }

  /**
   * Resolves once the transaction's records are committed with this progress, and the next transaction is open.
   * No chunk may be out.
   */
  async commit(progress: SavedProgress[] | undefined): Promise<void> {
    const { text, follow, warn } = this.parts;
    for (let attempts = 1, mends = 0; ; attempts++) {
      const cause = await this.attempt(progress);
      if (!cause) break;
      // Once the refused lines are left out or have another time, the rest can commit.
      const isMended = !this.isOutcomeUnknown && mends < MAX_MENDS && (await text.mendRefusals(mends));
      if (!isMended && !mayPass(cause)) throw new Error(cause.message);
      if (isMended) mends++;
      const isLate = this.isLate();
      if (await this.recover()) break;
      const reason = isLate
        ? `A transaction outlived its timeout of ${this.parts.producer.timeoutMs} ms, and was aborted.`
        : cause.message;
      const remedy = isLate ? ' If no outage explains that, raise -X transaction.timeout.ms.' : '';
      // A follower outlasts any number of outages.
      if (isMended || (isLate && follow)) attempts--;
      if (attempts === MAX_ATTEMPTS)
        throw new Error(`${reason} That happened ${attempts} times in a row.${remedy}`);
      if (isLate && !text.isEmpty) warn(`${reason} Its lines are sent again.${remedy}`);
      this.use();
      await text.replay();
    }
    this.committed();
  }

  /** Opens the next transaction after a commit, unless recovering has. */
  async next(): Promise<void> {
    if (!this.parts.text.transaction) await this.reopen();
  }

  /** Resolves to why the transaction is not known to have committed. */
  private async attempt(progress: SavedProgress[] | undefined): Promise<Cause | undefined> {
    const { text, producer, store, save } = this.parts;
    const { transaction } = this;
    text.transaction = undefined;
    this.use();
    let cause = text.mismatch;
    if (!cause) {
      const { committed, topic } = this.state;
      const marker = (!progress && committed) || markerAfter(committed, store.id, hostName());
      if (marker !== committed)
        store.exactlyOnce = { ...this.state, pending: { marker, files: progress ?? [] } };
      const sent = producer.sendMarker(transaction, topic, marker).then(() => undefined, causeOf);
      await save();
      cause = await sent;
    }
    if (cause) {
      // Whatever keeps this from getting through, the next begin meets again.
      await transaction.abort().catch(() => {});
      return cause;
    }
    cause = await transaction.commit().then(() => undefined, causeOf);
    this.isOutcomeUnknown = cause?.code === 'TRANSACTION_UNKNOWN';
    return cause;
  }

  private committed(): void {
    const { text } = this.parts;
    this.committedRecords += text.records;
    this.isOutcomeUnknown = false;
    text.clear();
    if (this.state.pending) this.settle(true);
  }

  /** Opens another transaction, and resolves to whether the last one has committed after all. */
  private async recover(): Promise<boolean> {
    const { options, warn } = this.parts;
    await this.reopen();
    const { kind } = await this.checkMarker();
    if (kind === 'committed') return true;
    if ((kind === 'missing' || kind === 'unstable') && this.isOutcomeUnknown && isInDoubt(this.state)) {
      const cause = kind === 'missing' ? 'its marker has expired or was deleted' : unstableMarker(this.state);
      const why = `${cause}. The transaction held ${this.pendingLines()}`;
      if (settleDoubt(why, options, warn)) return true;
    }
    this.isOutcomeUnknown = false;
    this.settle(false);
    return false;
  }

  /** Kafka gives one answer to a producer that was replaced and to one whose transaction timed out. */
  private async reopen(): Promise<void> {
    const { producer } = this.parts;
    for (;;) {
      const cause = await this.begin().then(() => undefined, causeOf);
      if (!cause) return;
      // Kafka forgets an id that has not been used for a week.
      const isForgotten = cause.kafkaError === 'INVALID_PRODUCER_ID_MAPPING';
      if (cause.code !== 'FENCED' && !isForgotten) throw new Error(cause.message);
      if (!isForgotten && !this.isLate()) throw this.fenced('Another shipper');
      await producer.replace();
      // Beginning would fence a successor, so its marker is looked for first.
      await this.checkMarker();
    }
  }

  private async begin(): Promise<void> {
    const { producer, text } = this.parts;
    this.transaction = await producer.begin();
    text.transaction = { number: ++this.transactions, handle: this.transaction.handle };
    this.used = undefined;
  }

  /** Throws if the marker is not this run's. */
  private async checkMarker() {
    const { producer, store, options } = this.parts;
    const verdict = judge(await producer.readMarker(this.state.topic), this.state, store.id);
    if (verdict.kind === 'foreign' || verdict.kind === 'ahead')
      throw this.fenced(`A shipper on ${verdict.host}`);
    // These two throw, with the cause and the way on.
    if (verdict.kind === 'behind' || verdict.kind === 'no marker')
      resumeFrom(verdict, this.state, { ...options, onDoubt: 'stop' }, '', () => {});
    return verdict;
  }

  private async resumeFromMarker(): Promise<void> {
    const { options, producer, store, warn } = this.parts;
    const { state } = this;
    const found = await producer.readMarker(state.topic);
    const hasCommitted = resumeFrom(judge(found, state, store.id), state, options, this.pendingLines(), warn);
    this.settle(hasCommitted, { committed: typeof found === 'string' ? found : state.committed });
  }

  /** The progress and the end of the doubt change together, so that no save has one without the other. */
  private settle(hasCommitted: boolean, fields: Partial<ExactlyOnceState> = {}): void {
    const { positions, store } = this.parts;
    const { state } = this;
    const done = hasCommitted ? state.pending : null;
    if (done) positions.acknowledge(positions.cursorOf(done.files));
    store.exactlyOnce = { ...state, committed: done?.marker ?? state.committed, pending: null, ...fields };
  }

  private isLate(): boolean {
    const { used } = this;
    const { clock } = this.parts;
    const ageMs = used ? Math.max(clock.wallMs() - used.wallMs, clock.now() - used.steadyMs) : 0;
    return ageMs >= TIMEOUT_MARGIN * this.parts.producer.timeoutMs;
  }

  private fenced(who: string): Error {
    return new Error(
      `${who} has taken over the id "${this.state.id}", so this one is fenced, and stops. What it had not ` +
        'committed is not visible. Give each running shipper its own --exactly-once id.',
    );
  }

  /** Tells the user what to look for. */
  private pendingLines(): string {
    const files = new Map(this.state.pending?.files.map((file) => [file.id, file]));
    const ranges = [...this.parts.positions.all].flatMap(({ id, path, acknowledged }) => {
      const last = files.get(id)?.progress.lines ?? 0;
      return last > acknowledged.lines ? `lines ${acknowledged.lines + 1} to ${last} of ${path}` : [];
    });
    return ranges.length > 1
      ? `${ranges[0]}, and lines of other files`
      : (ranges[0] ?? 'no line that is left');
  }
}

/** Any error that is not the producer's ends the run. */
function causeOf(error: Error & Cause): Cause {
  if (error.name === 'ProducerError') return error;
  throw error;
}
