import { refusal, type Settings, toError } from '@millrace/contract';
import {
  type Accumulator,
  Append,
  type Arena,
  BLOCK_BYTES,
  blocksNeededBy,
  Deque,
  dequeAt,
  Placement,
  RecordSize,
  State,
} from '@millrace/shared-memory';
import { LONE_RECORD_OVERHEAD_BYTES } from '../options/producer-options';
import { Choice, Gate, type Outgoing } from '../records/outgoing';
import { ENTRANCE } from './lane';
import { noSuchPartition, whyGateIsShut, whyStopped } from './refusals';
import { Sticky } from './sticky';
import type { Tickets } from './tickets';

/** What keeps a record out of the arena. */
export enum Obstacle {
  none,
  /** Earlier records of this thread are waiting. */
  queue,
  room,
  stagingRoom,
  metadata,
  /** The record names a partition that may have been added since the last refresh. */
  unknownPartition,
}

/** Routes a record to its deque and appends it. It never waits: see `Backlog`. */
export class Placer {
  readonly sticky: Sticky;
  readonly #words: Int32Array;
  readonly #maxBodyBytes: number;

  constructor(
    private readonly arena: Arena,
    private readonly settings: Settings,
    private readonly accumulator: Accumulator,
    private readonly tickets: Tickets,
  ) {
    this.#words = arena.words;
    this.sticky = new Sticky(arena.words, accumulator.pool, accumulator.writer, settings.batchBytes);
    this.#maxBodyBytes = Math.min(
      settings.maxRequestBytes - LONE_RECORD_OVERHEAD_BYTES,
      arena.blockCount * BLOCK_BYTES - RecordSize.maxOverheadBytes,
    );
  }

  /** False says nothing: call `place`. */
  placeQuickly(record: Outgoing): boolean {
    const { route } = record;
    if (record.gate !== route.fastGate) return false;
    const partition = this.#partitionOf(record);
    if (partition >= route.deques.length) return false;
    record.placement = Placement.decided;
    return this.#append(record, route.deques[partition]) === Append.done;
  }

  /** Throws if the record can never enter. After an obstacle, the record says where it must wait. */
  place(record: Outgoing): Obstacle {
    const { route } = record;
    for (;;) {
      this.checkAdmission(record);
      record.laneKey = ENTRANCE;
      if (record.waiting === null && route.lanes.has(ENTRANCE)) return Obstacle.queue;
      const obstacle = route.deques.length === 0 ? this.#stage(record) : this.#route(record);
      if (obstacle !== null) return obstacle;
    }
  }

  /** Throws if the producer or the record's transaction takes no more, or if the record is too large. */
  checkAdmission(record: Outgoing): void {
    const { route } = record;
    route.sync();
    const isSend = record.waiting?.isProbe === false;
    if (route.state > (isSend ? State.closing : State.running)) throw toError(whyStopped(this.arena));
    if (record.gate !== route.gate) throw toError(whyGateIsShut(record.gate));
    this.checkSize(record);
  }

  checkSize(record: Outgoing): void {
    if (!record.exact) record.measure(true);
    if (record.bodyBytes <= this.#maxBodyBytes) return;
    const { maxRequestBytes, bufferBytes } = this.settings;
    throw refusal(
      'RECORD_TOO_LARGE',
      `Topic "${record.route.name}": a record of ${record.bodyBytes} bytes is over the limit of ${this.#maxBodyBytes}. ` +
        (maxRequestBytes <= bufferBytes
          ? "Send less, or raise maxRequestBytes and the topic's max.message.bytes."
          : 'Send less, or raise bufferBytes.'),
    );
  }

  #partitionOf(record: Outgoing): number {
    const { partition, route } = record;
    if (partition === Choice.hashed) return (record.hash >>> 0) % route.deques.length;
    if (partition === Choice.keyless) return this.sticky.partitionOf(route);
    if (partition === Choice.deferred) record.partition = (record.choose as () => number)();
    return record.partition;
  }

  /** Null means: route it again. */
  #stage(record: Outgoing): Obstacle | null {
    if (record.partition === Choice.deferred) return Obstacle.metadata;
    const byKey = record.useCrc32 ? Placement.crc32 : Placement.murmur2;
    record.placement = record.partition >= 0 ? record.partition : byKey;
    const result = this.#enter(record, dequeAt(record.route.index));
    if (result === Append.stale) return null;
    return result === Append.done ? Obstacle.none : Obstacle.stagingRoom;
  }

  #route(record: Outgoing): Obstacle | null {
    const { route, waiting } = record;
    if (record.partition === Choice.deferred) {
      // The user's function may itself send or close, so everything is checked again after it.
      this.#partitionOf(record);
      return null;
    }
    const partition = this.#partitionOf(record);
    // A keyless record waits without a partition, and goes to whichever first has room.
    const isKeyless = record.partition === Choice.keyless;
    if (!isKeyless) record.partition = record.laneKey = partition;
    if (partition >= route.deques.length) {
      if (waiting && waiting.refreshesSeen < route.refreshes)
        throw toError(noSuchPartition(route, partition));
      return Obstacle.unknownPartition;
    }
    const lane = route.lanes.get(partition);
    let obstacle = Obstacle.queue;
    if (lane === undefined || lane === waiting?.lane) {
      record.placement = Placement.decided;
      const result = this.#enter(record, route.deques[partition]);
      if (result !== Append.noRoom) return result === Append.done ? Obstacle.none : null;
      obstacle = Obstacle.room;
    }
    return isKeyless && this.sticky.escape(route, blocksNeededBy(record)) ? null : obstacle;
  }

  #enter(record: Outgoing, deque: number): Append {
    record.share = this.#words[deque + Deque.share];
    if (!record.waiting?.isProbe) return this.#append(record, deque);
    return this.accumulator.pool.admits(record.share, blocksNeededBy(record)) ? Append.done : Append.noRoom;
  }

  /** Returns `done`, `noRoom`, or `stale` if the record must be routed again. */
  #append(record: Outgoing, deque: number): Append {
    const { route, onOutcome } = record;
    record.ticket = onOutcome === null ? 0 : this.#ticketFor(record);
    let result = this.accumulator.tryAppend(deque, record, route.generation);
    if (result !== Append.done) result = this.#appendSlowly(record, deque, result);
    if (result !== Append.done) return result;
    if (onOutcome !== null) this.tickets.issue(onOutcome, route.name, record.timestamp);
    // The record is kept for reuse, and must not keep the caller's context.
    record.onOutcome = null;
    if (record.partition === Choice.keyless) route.stickyBytes += record.bodyBytes;
    return result;
  }

  #ticketFor(record: Outgoing): number {
    return record.interception !== null && record.isUnawaited ? -this.tickets.next : this.tickets.next;
  }

  #appendSlowly(record: Outgoing, deque: number, firstTry: Append): Append {
    const { route } = record;
    let result = firstTry;
    this.checkSize(record);
    if (result === Append.mismeasured) {
      route.hasWideText = true;
      result = this.accumulator.tryAppend(deque, record, route.generation);
    }
    if (result === Append.stale) route.fastGate = Gate.shut;
    if (result === Append.done || result === Append.stale) return result;
    const isSticky = record.partition === Choice.keyless && record.placement === Placement.decided;
    if (result === Append.needsBatch && isSticky && this.sticky.moveOn(route)) return Append.stale;
    return this.accumulator.appendWithMemory(deque, record, route.generation);
  }
}
