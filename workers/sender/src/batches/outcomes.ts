import type { Failure } from '@millrace/contract';
import { Gauge, kindOfTicket, type Marks, NO_TOPIC, NONE, TicketKind } from '@millrace/shared-memory';
import { type Acknowledgement, WRITTEN } from '../core/payload';
import { FailureHistory } from './failure-history';
import type { SenderParts } from './parts';
import { copyGroups } from './records';
import type { ThreadLink } from './thread-link';
import type { Destination } from './topics';

/** A batch in the arena, or one from the spool. */
export interface EndedBatch {
  readonly destination: Destination;
  readonly recordCount: number;
  readonly byteLength: number;
  readonly createdAtMs: number;
  readonly baseTimestamp: number;
  marks(): Marks;
  read(then: (plain: Buffer) => void): void;
}

/** Numbers an offer of a spool's refused records, given by their indexes, to one thread's handlers. */
export type Offer = (indexes: number[]) => number;

/** Those of a failed batch's records that one thread wrote, and that are told in the same way. */
interface FailedGroup {
  readonly writer: number;
  /** `reported`: to `onError`. `awaited`: to promises and callbacks. `unhurried`: to callbacks that get the records. */
  readonly way: 'reported' | 'awaited' | 'unhurried';
  readonly indexes: number[];
  /** The `FailedRun` structs of their tickets. */
  readonly runs: number[];
  refusal?: number;
  /** The message that has told the tickets. */
  rejection?: { author: ThreadLink; serial: number };
}

/** Gives each record its one outcome: to the thread that awaits it, to `onError`, and to the counters. */
export class Outcomes {
  readonly failures = new FailureHistory();
  /** The batches that failed in the arena, and so never reached a spool. */
  readonly unspooledFailures = new FailureHistory();

  constructor(private readonly parts: SenderParts) {}

  tellDelivered(payload: EndedBatch, acknowledgement: Acknowledgement): void {
    const { arena, core } = this.parts;
    const { destination, recordCount, byteLength, createdAtMs } = payload;
    this.#addReceipts(payload, payload.marks(), null, acknowledgement);
    arena.countDeliveredBatch(recordCount, byteLength, core.context.nowMs - createdAtMs);
    if (destination.deque !== NONE)
      arena.deques.setLogStartOffset(destination.deque, acknowledgement.logStartOffset);
    if (destination.topicIndex !== NO_TOPIC)
      arena.topics.counters.addDelivered(destination.topicIndex, recordCount);
  }

  /** Answers the calls that await only the spool. Returns the batch's marks, in which their records have no ticket now. */
  tellPersisted(payload: EndedBatch): Marks {
    const marks = payload.marks();
    this.#addReceipts(payload, marks, TicketKind.persisted, WRITTEN);
    return marks;
  }

  /** With a `kind`, it answers only the tickets of that kind, and takes them off the marks. */
  #addReceipts(
    { destination, recordCount }: EndedBatch,
    marks: Marks,
    kind: TicketKind | null,
    { baseOffset, appendTimeMs }: Acknowledgement,
  ): void {
    const partition = destination.partition?.index ?? -1;
    let link: ThreadLink | undefined;
    for (let mark = 0, { length } = marks; mark < length; mark++) {
      const ticket = marks.ticket(mark);
      if (ticket === 0 || (kind !== null && kindOfTicket(ticket) !== kind)) continue;
      if (link?.writer !== marks.writer(mark)) link = this.parts.threads.of(marks.writer(mark));
      const first = marks.firstRecord(mark);
      const count = marks.endRecord(mark, recordCount) - first;
      const offset = baseOffset === null ? -1 : baseOffset + first;
      link?.addReceipt(ticket, marks.index(mark), count, partition, offset, appendTimeMs);
      if (kind !== null) marks.dropTicket(mark);
    }
  }

  /** Calls back once the reports have been posted or queued. With `offer`, each thread says whether it took its records. */
  tellFailed(payload: EndedBatch, failure: Failure, onTold: () => void, offer?: Offer): void {
    const { threads, surroundings } = this.parts;
    const groups = this.#groupsOf(payload.marks(), payload.recordCount);
    if (surroundings.disk && !offer) this.#note(this.unspooledFailures, payload.destination, failure, true);
    for (const group of groups) {
      const { writer, way, indexes, runs } = group;
      const author = threads.of(writer);
      if (way !== 'reported' || threads.reports.readerFor(author).slot.hasOnError)
        group.refusal = offer?.(indexes);
      if (!author || runs.length === 0 || way === 'unhurried') continue;
      const serial = author.postFailed(runs, failure, way === 'awaited' ? group.refusal : undefined);
      if (way === 'awaited') group.rejection = { author, serial };
    }
    // The other threads' records are kept until they have read the message, in case they never do.
    const withRecords = groups.filter(({ rejection }) => rejection?.author !== threads.reports.fallback);
    if (withRecords.length === 0) onTold();
    else this.#report(payload, withRecords, failure, onTold, offer !== undefined);
  }

  /** Tells only the tickets, for records that are not counted as failed here. */
  failListeners(marks: Marks, recordCount: number, failure: Failure): void {
    for (const { writer, runs } of this.#groupsOf(marks, recordCount))
      if (runs.length > 0) this.parts.threads.of(writer)?.postFailed(runs, failure);
  }

  /** For spooled records of which nothing is left but their number. */
  tellLost(destination: Destination, records: number, failure: Failure): void {
    this.countFailed(destination, records, failure, true);
    this.parts.threads.reports.reportCount(records, failure);
  }

  /** This comes before `tellFailed`, while the records still count as pending, so that an exit sees one or the other. */
  countFailed(destination: Destination, records: number, failure: Failure, isUnheard = false): void {
    const { arena, core, topics, surroundings } = this.parts;
    const { topic, topicIndex } = destination;
    arena.addToGauge(failure.written === 'no' ? Gauge.failed : Gauge.unknown, records);
    if (topicIndex !== NO_TOPIC)
      arena.topics.counters.addFailed(topicIndex, records, failure.written !== 'no');
    this.#note(this.failures, destination, failure, isUnheard);
    topics.noteProblem(topic, failure);
    surroundings.status.note(failure, 'error');
    core.transactions?.markAbortOnly(failure);
  }

  #note(history: FailureHistory, { topic }: Destination, failure: Failure, isUnheard: boolean): void {
    const { arena } = this.parts;
    const count = arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown);
    history.note(topic.name, { failure, count }, isUnheard);
  }

  #groupsOf(marks: Marks, recordCount: number): FailedGroup[] {
    const groups = new Map<string, FailedGroup>();
    for (let mark = 0; mark < marks.length; mark++) {
      const ticket = marks.ticket(mark);
      const writer = marks.writer(mark);
      // A promise that ends with its thread tells nobody, so its record is reported like one that had none.
      const kind =
        ticket !== 0 && this.parts.threads.of(writer)?.isExiting === false ? kindOfTicket(ticket) : null;
      const way =
        kind === null || kind === TicketKind.observed
          ? 'reported'
          : kind === TicketKind.unhurried
            ? 'unhurried'
            : 'awaited';
      const group = groups.get(way + writer) ?? { writer, way, indexes: [], runs: [] };
      const first = marks.firstRecord(mark);
      const end = marks.endRecord(mark, recordCount);
      groups.set(way + writer, group);
      if (kind !== null) group.runs.push(ticket, marks.index(mark), end - first);
      for (let record = first; record < end; record++) group.indexes.push(record);
    }
    return [...groups.values()];
  }

  #report(
    payload: EndedBatch,
    groups: FailedGroup[],
    failure: Failure,
    onTold: () => void,
    isSpooled: boolean,
  ): void {
    const { threads } = this.parts;
    payload.read((bytes) => {
      const { recordCount, baseTimestamp, destination } = payload;
      const whole = { bytes, baseTimestamp, recordCount };
      const indexes = groups.map((group) => group.indexes);
      const copies = indexes[0].length === recordCount ? [whole] : copyGroups(whole, indexes);
      for (const [index, { writer, way, runs, refusal, rejection }] of groups.entries()) {
        const copy = copies[index];
        const author = threads.of(writer);
        const report = {
          failure,
          topic: destination.topic.name,
          partition: destination.partition?.index ?? null,
          // A message would carry all the memory behind a view, so the bytes get a buffer of their own.
          records: new Uint8Array(copy.bytes),
          baseTimestamp: copy.baseTimestamp,
          count: copy.recordCount,
          allowsDeadLetters: threads.reports.allowsDeadLetters,
          refusal,
        };
        if (way === 'unhurried' && author?.isExiting === false)
          threads.reports.rejectWithContents(author, runs, report);
        else if (rejection && author) threads.reports.keepRejected(author, rejection.serial, report);
        // The thread may have died while its batch was being decompressed.
        else if (!rejection || rejection.serial > rejection.author.unreadRejections.read) {
          // Spooled records that no handler is offered go to the spool's file, with a warning of their own.
          if (!isSpooled || refusal !== undefined) threads.reports.report(author, report);
          this.#note(this.failures, destination, failure, true);
        }
      }
      onTold();
    });
  }
}
