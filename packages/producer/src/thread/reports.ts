import { type Failure, type FailureReport, toError } from '@millrace/contract';
import { decodeRecords } from '@millrace/protocol';
import type { Writer } from '@millrace/shared-memory';
import type { FailedRecord, ThreadOptions } from '../types';
import { HandlerResult } from './refusal-handlers';
import { throwLater, warn } from './warnings';

type OnError = NonNullable<ThreadOptions['onError']>;

export function recordsOf({ records, topic, partition, baseTimestamp }: FailureReport): FailedRecord[] {
  const bytes = Buffer.from(records.buffer, records.byteOffset, records.length);
  return decodeRecords(bytes).map(({ key, value, headers, timestampDelta }) => ({
    topic,
    partition,
    key,
    value,
    headers,
    timestamp: baseTimestamp + timestampDelta,
  }));
}

/** Tells the user of failed records that nothing awaited. */
export class Reports {
  /** The newest handler gets every report, because records do not say which reference sent them. */
  readonly #handlers: OnError[] = [];
  #lastHandler: OnError | undefined;

  constructor(private readonly writer: Writer) {}

  get hasHandler(): boolean {
    return this.#lastHandler !== undefined;
  }

  add(onError: OnError): void {
    this.forget(onError);
    this.#handlers.push(onError);
    this.#lastHandler = onError;
    this.writer.markHasOnError();
  }

  /** The last handler stays in use, because its records may fail after its reference is closed. */
  forget(onError: OnError): void {
    const index = this.#handlers.lastIndexOf(onError);
    if (index >= 0) this.#handlers.splice(index, 1);
  }

  /** `isKept` says that the sender keeps, and warns of, the records that nobody takes. */
  onReport(report: FailureReport, isKept: boolean): unknown {
    if (isKept && !this.hasHandler) return HandlerResult.nobody;
    const result = this.tell(report.failure, report.count, () => recordsOf(report));
    return report.records.length > 0 ? result : HandlerResult.nobody;
  }

  /** Returns what the handler returned, or `HandlerResult.nobody`. */
  tell(reason: Failure, count: number, records: () => FailedRecord[]): unknown {
    const onError = this.#handlers.at(-1) ?? this.#lastHandler;
    const fate = reason.written === 'no' ? 'not delivered' : 'not acknowledged';
    const summary = `${count} ${count === 1 ? 'record was' : 'records were'} ${fate}. ${reason.message}`;
    if (!onError) {
      warn(reason.code, count === 0 ? reason.message : `${summary} Pass onError to receive such records.`);
      return HandlerResult.nobody;
    }
    try {
      const contents = records();
      return onError(toError(contents.length === count ? reason : { ...reason, message: summary }), contents);
    } catch (thrown) {
      throwLater(thrown);
      return HandlerResult.nobody;
    }
  }
}
