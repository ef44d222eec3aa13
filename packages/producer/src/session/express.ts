import { KEYLESS, Slip, scratch } from '@millrace/shared-memory';
import { isWhole } from '../options/rules';
import type { AnyMessage, Composer } from '../records/composer';
import { isOwnField } from '../records/fields';
import type { Scope } from '../scope';
import type { OnOutcome } from '../types';
import type { Route } from './route';

/** False if the record was not taken. `Session.declined` then has its fields, so that no getter runs twice. */
export type Express = (message: AnyMessage, onOutcome: OnOutcome | null) => boolean;

/**
 * The way of nearly every record: short, in need of no user code, and bound for a batch that has room.
 * It refuses nothing. What it does not take goes through `Composer` and `Placer`, which say what is wrong.
 * A closure, because V8 compiles what one has captured as constants.
 */
export function createExpress(scope: Scope, route: Route, { headerMemo, useCrc32, tag }: Composer): Express {
  const { clock, tickets, declined, accumulator, placer } = scope.session;
  const { appendShort } = accumulator;
  const { sticky } = placer;
  const { encode, hashKey } = scratch;
  const slip = new Slip(tag);

  const stamp = (timestamp: unknown): boolean => {
    if (!isWhole(timestamp, 0, Number.MAX_SAFE_INTEGER)) return false;
    slip.timestamp = timestamp;
    return true;
  };

  const stampNow = (): boolean => {
    clock.update();
    slip.timestamp = clock.nowMs;
    return true;
  };

  const appendKeyless = (bodyBytes: number): boolean => {
    if (!appendShort(route.deques[sticky.partitionOf(route)], route.generation, bodyBytes, slip))
      return false;
    route.stickyBytes += bodyBytes;
    return true;
  };

  const appendKeyed = (bodyBytes: number): boolean => {
    const hash = hashKey(useCrc32);
    if (hash === KEYLESS) return appendKeyless(bodyBytes);
    const { deques } = route;
    return appendShort(deques[hash % deques.length], route.generation, bodyBytes, slip);
  };

  const appendTo = (partition: unknown, bodyBytes: number): boolean =>
    isWhole(partition, 0, route.deques.length - 1) &&
    appendShort(route.deques[partition], route.generation, bodyBytes, slip);

  return (message, onOutcome) => {
    const { key = null, value, headers: given, partition, timestamp } = message;
    const headers = given === undefined ? given : headerMemo.read(given);
    // No user code runs from here on, so nothing else can use the scratch buffer or the slip.
    const encodedHeaders = headers === undefined ? null : headerMemo.encodingOf(headers);
    const isPlain =
      scope.gate === route.fastGate &&
      (key === null || isOwnField(key)) &&
      isOwnField(value) &&
      (headers === undefined || encodedHeaders !== null) &&
      (timestamp === undefined ? stampNow() : stamp(timestamp));
    const bodyBytes = isPlain ? encode(key, value, encodedHeaders) : -1;
    if (bodyBytes >= 0) {
      slip.ticket = onOutcome === null ? 0 : tickets.next;
      let isTaken: boolean;
      if (partition !== undefined) isTaken = appendTo(partition, bodyBytes);
      else isTaken = key === null ? appendKeyless(bodyBytes) : appendKeyed(bodyBytes);
      if (isTaken && onOutcome !== null) tickets.issue(onOutcome, route.name, slip.timestamp);
      if (isTaken) return true;
    }
    declined.key = key;
    declined.value = value;
    declined.headers = headers as AnyMessage['headers'];
    declined.partition = partition;
    declined.timestamp = timestamp;
    return false;
  };
}
