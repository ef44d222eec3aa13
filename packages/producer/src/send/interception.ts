import { warn } from '../thread/warnings';
import type { Delivery, Interceptor, ProducerError, ProducerRecord } from '../types';
import { type AnyMessage, invalid, reasonOf } from './fields';

type AnyRecord = ProducerRecord<unknown, unknown>;

/** Passes a message through each `onSend`. `seen` gets the record as each interceptor left it. */
export function intercept(
  interceptors: readonly Interceptor[],
  topic: string,
  message: AnyMessage,
  seen: AnyRecord[] | undefined,
): AnyMessage {
  // Node 20 is ten times slower at adding a field after a spread than before it.
  let record: AnyRecord = { topic, ...message };
  record.topic = topic;
  if (Object.getPrototypeOf(message) !== Object.prototype) addInheritedFields(record, message);
  for (let index = 0; index < interceptors.length; index++) {
    try {
      record = interceptors[index].onSend?.(record) ?? record;
    } catch (error) {
      throw invalid(`An interceptor refused a record: ${reasonOf(error)}`, error);
    }
    seen?.push(record);
    if (record.topic !== topic) {
      throw invalid(
        `An interceptor's onSend must return nothing, or a record whose topic is still "${topic}".`,
      );
    }
  }
  return record;
}

/** A spread leaves out what a message inherits, such as the getters of its class. */
function addInheritedFields(record: AnyRecord, message: AnyMessage): void {
  for (const name of ['key', 'value', 'headers', 'partition', 'timestamp'] as const) {
    if (name in message && !Object.hasOwn(message, name)) Object.assign(record, { [name]: message[name] });
  }
}

/** Tells each interceptor that saw a record of its outcome, once. */
export class Interception {
  readonly seen: AnyRecord[] = [];

  constructor(private readonly interceptors: readonly Interceptor[]) {}

  tell(error: ProducerError | null, delivery?: Delivery): void {
    for (const [index, record] of this.seen.splice(0).entries()) {
      try {
        this.interceptors[index].onOutcome?.({ record, error, delivery });
      } catch (thrown) {
        warn('INTERCEPTOR_FAILED', `An interceptor's onOutcome threw: ${reasonOf(thrown)}`);
      }
    }
  }
}
