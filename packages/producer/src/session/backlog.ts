import { type Failure, type Settings, toError } from '@millrace/contract';
import {
  type Arena,
  blocksNeededBy,
  Control,
  Ring,
  ring,
  Slot,
  State,
  slotAt,
} from '@millrace/shared-memory';
import type { Outgoing, Waiting } from '../records/outgoing';
import type { ProducerError } from '../types';
import { Lane } from './lane';
import { Obstacle, type Placer } from './placer';
import { waitedTooLong, withLikelyCause } from './refusals';
import type { Route } from './route';
import type { SenderLink } from './sender-link';
import { spoil } from './spoil';

/** What a waiting record counts for besides its bytes: roughly the objects that hold it. */
export const WAITING_OVERHEAD_BYTES = 512;
/** How often waits are checked for their end, and keyless records for a better partition. */
const REVIEW_EVERY_MS = 50;

type OnLeave = (error: ProducerError | null) => void;

/** Waits for the sends that were in the backlog at some moment. */
interface Watch {
  lastSerial: number;
  left: number;
  error: ProducerError | null;
  done: OnLeave;
}

/** One thread's records that wait for room or metadata. Each partition has a lane, so a stalled one holds up no other. */
export class Backlog {
  readonly maxBytes: number;
  bytesLeft: number;
  sends = 0;
  /** The lane that has gone longest without progress is first. */
  readonly #lanes = new Set<Lane>();
  readonly #awaitedShares = new Set<number>();
  readonly #refreshes = new Map<Route, () => void>();
  readonly #watches = new Set<Watch>();
  #lastSerial = 0;
  #isPumping = false;
  #freeBlocksSeen = -1;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly arena: Arena,
    private readonly settings: Settings,
    private readonly slot: number,
    private readonly link: SenderLink,
    private readonly placer: Placer,
  ) {
    this.maxBytes = settings.maxBlockMs === 0 ? 0 : settings.maxWaitingBytes;
    this.bytesLeft = this.maxBytes;
  }

  /** Takes over a record that `Placer.place` has just refused, with that obstacle. */
  add(record: Outgoing, obstacle: Obstacle, onLeave: OnLeave | null): void {
    record.takeCopy();
    this.bytesLeft -= record.bodyBytes + WAITING_OVERHEAD_BYTES;
    this.#countSends(1);
    this.#enqueue(record, false, onLeave);
    this.#askSender(record, obstacle);
  }

  /** Holds a place for a record like this one, which was refused some time ago. */
  addProbe(record: Outgoing, onLeave: OnLeave): void {
    this.#enqueue(record, true, onLeave);
    this.pump();
  }

  /** Fails the record, if it is still waiting. */
  withdraw(record: Outgoing, error: ProducerError): void {
    if (!record.waiting) return;
    const wasFirst = record.waiting.previous === null;
    this.#leave(record.waiting, error);
    if (wasFirst) this.pump();
  }

  /** Calls back once the sends that wait now have left, with the first failure. Returns a way to stop. */
  watch(done: OnLeave): () => void {
    const watch: Watch = { lastSerial: this.#lastSerial, left: this.sends, error: null, done };
    if (this.sends === 0) done(null);
    else this.#watches.add(watch);
    return () => this.#watches.delete(watch);
  }

  onRoom(share: number): void {
    this.#awaitedShares.delete(share);
    this.pump();
  }

  /** For a thread that keeps sending and may never read its port. */
  pumpIfMemoryMoved(): void {
    if (this.#lanes.size === 0) return;
    if (Atomics.load(this.arena.words, Control.freeBlocks) !== this.#freeBlocksSeen) this.pump();
  }

  /** Places what can be placed, and fails what has waited too long. */
  pump(): void {
    if (this.#isPumping) return;
    this.#isPumping = true;
    try {
      for (let hasMoved = true; hasMoved; ) {
        this.#freeBlocksSeen = Atomics.load(this.arena.words, Control.freeBlocks);
        hasMoved = false;
        for (const lane of [...this.#lanes]) hasMoved = this.#advance(lane) || hasMoved;
      }
    } finally {
      this.#isPumping = false;
    }
  }

  failAll(reason: Failure): void {
    for (const lane of this.#lanes) this.#failLane(lane, toError(reason), Infinity);
  }

  /** Asks for fresh metadata, unless that is under way. */
  refresh(route: Route): void {
    if (this.#refreshes.has(route) || this.link.ended) return;
    const withdraw = this.link.askIdly({ kind: 'describe', topic: route.index }, (failure) => {
      this.#refreshes.delete(route);
      route.refreshes++;
      route.sync();
      for (const lane of route.lanes.values()) {
        const lacksMetadata = route.deques.length === 0 || lane.key >= route.deques.length;
        if (failure && lacksMetadata) this.#failLane(lane, toError(failure), performance.now());
      }
      this.pump();
    });
    this.#refreshes.set(route, withdraw);
  }

  /** Returns whether any record left the lane. */
  #advance(lane: Lane): boolean {
    const first = lane.head;
    while (lane.head && this.#step(lane.head));
    const expiredUntilMs = performance.now() - this.settings.maxBlockMs;
    if (lane.head && lane.head.sinceMs <= expiredUntilMs) {
      const reason = waitedTooLong(lane.route, this.settings);
      this.#failLane(
        lane,
        toError(withLikelyCause(this.arena, reason, this.settings.maxBlockMs)),
        expiredUntilMs,
      );
    }
    if (lane.head === first) return false;
    if (this.#lanes.delete(lane)) this.#lanes.add(lane);
    return true;
  }

  /** Returns whether the record left its lane. */
  #step(waiting: Waiting): boolean {
    const { record } = waiting;
    let obstacle: Obstacle;
    try {
      obstacle = this.placer.place(record);
    } catch (error) {
      this.#leave(waiting, error as ProducerError);
      return true;
    }
    if (obstacle === Obstacle.none) this.#leave(waiting, null);
    else if (record.laneKey !== waiting.lane.key) {
      const next = this.#laneFor(record);
      this.#unlink(waiting);
      next.push(waiting);
    } else {
      this.#askSender(record, obstacle);
      return false;
    }
    return true;
  }

  #askSender(record: Outgoing, obstacle: Obstacle): void {
    if (obstacle === Obstacle.queue) return;
    if (obstacle !== Obstacle.room) this.refresh(record.route);
    const lacksRoom = obstacle === Obstacle.room || obstacle === Obstacle.stagingRoom;
    if (!lacksRoom || this.#awaitedShares.has(record.share)) return;
    this.#awaitedShares.add(record.share);
    this.link.post({ kind: 'wait', share: record.share, blocks: blocksNeededBy(record) });
  }

  #failLane(lane: Lane, error: ProducerError, untilMs: number): void {
    while (lane.head && lane.head.sinceMs <= untilMs) this.#leave(lane.head, error);
  }

  #enqueue(record: Outgoing, isProbe: boolean, onLeave: OnLeave | null): void {
    const lane = this.#laneFor(record);
    record.waiting = {
      record,
      serial: ++this.#lastSerial,
      sinceMs: performance.now(),
      refreshesSeen: record.route.refreshes,
      isProbe,
      onLeave,
      lane,
      previous: null,
      next: null,
    };
    lane.push(record.waiting);
  }

  #laneFor({ route, laneKey }: Outgoing): Lane {
    const known = route.lanes.get(laneKey);
    if (known) return known;
    if (this.#lanes.size === 0) this.#timer = setInterval(() => this.pump(), REVIEW_EVERY_MS);
    const lane = new Lane(route, laneKey);
    route.addLane(lane);
    this.#lanes.add(lane);
    return lane;
  }

  #unlink(waiting: Waiting): void {
    const { lane } = waiting;
    const { route } = lane;
    lane.remove(waiting);
    if (lane.head) return;
    route.lanes.delete(lane.key);
    this.#lanes.delete(lane);
    if (this.#lanes.size === 0) this.#stopWaiting();
    if (route.lanes.size > 0) return;
    this.#refreshes.get(route)?.();
    this.#refreshes.delete(route);
  }

  /** A place left in the sender's queue would count as a waiter, and hold blocks back from other threads. */
  #stopWaiting(): void {
    clearInterval(this.#timer);
    if (this.#awaitedShares.size === 0) return;
    this.#awaitedShares.clear();
    this.link.post({ kind: 'stopWaiting' });
  }

  #leave(waiting: Waiting, error: ProducerError | null): void {
    const { record } = waiting;
    if (record.waiting !== waiting) return;
    record.waiting = null;
    this.#unlink(waiting);
    if (!waiting.isProbe) {
      // Before the count falls: a commit looks at the count first.
      if (error) spoil(this.arena, record.gate);
      this.bytesLeft += record.bodyBytes + WAITING_OVERHEAD_BYTES;
      this.#countSends(-1);
      if (this.#watches.size > 0) this.#tellWatches(waiting.serial, error);
    }
    if (error) record.onOutcome?.(error);
    waiting.onLeave?.(error);
  }

  #tellWatches(serial: number, error: ProducerError | null): void {
    for (const watch of this.#watches) {
      if (serial > watch.lastSerial) continue;
      watch.error ??= error;
      if (--watch.left > 0) continue;
      this.#watches.delete(watch);
      watch.done(watch.error);
    }
  }

  #countSends(change: number): void {
    const { words } = this.arena;
    this.sends += change;
    Atomics.store(words, slotAt(this.slot) + Slot.waitingSends, this.sends);
    if (this.sends === 0 && this.arena.state !== State.running) ring(words, Ring.urgent);
  }
}
