import { refusal } from '@millrace/contract';
import { warn } from '../session/warnings';
import type { Interceptor, OnOutcome, ProducerRecord } from '../types';
import type { AnyMessage } from './composer';
import { checkMessage, reasonOf } from './fields';

type AnyRecord = ProducerRecord<unknown, unknown>;

/** One record's way through the interceptors. Each that saw it hears of its outcome once. */
export class Interception {
  readonly #seen: AnyRecord[] = [];

  constructor(
    private readonly interceptors: readonly Interceptor[],
    private readonly caller: OnOutcome | null,
  ) {}

  onSend(topic: string, message: AnyMessage): AnyMessage {
    checkMessage(message);
    let record: AnyRecord = { ...message, topic };
    for (const interceptor of this.interceptors) {
      try {
        record = interceptor.onSend?.(record) ?? record;
      } catch (error) {
        throw refusal('INVALID_RECORD', `An interceptor refused a record: ${reasonOf(error)}`, error);
      }
      this.#seen.push(record);
      if (record.topic !== topic) {
        throw refusal(
          'INVALID_RECORD',
          `An interceptor's onSend must return nothing, or a record whose topic is still "${topic}".`,
        );
      }
    }
    return record;
  }

  readonly tellInterceptors: OnOutcome = (error, delivery) => {
    for (const [index, record] of this.#seen.splice(0).entries()) {
      try {
        this.interceptors[index].onOutcome?.({ record, error, delivery });
      } catch (thrown) {
        warn('INTERCEPTOR_FAILED', `An interceptor's onOutcome threw: ${reasonOf(thrown)}`);
      }
    }
  };

  readonly onOutcome: OnOutcome = (error, delivery) => {
    this.tellInterceptors(error, delivery);
    this.caller?.(error, delivery);
  };
}
