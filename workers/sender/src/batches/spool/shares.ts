import type { Topic } from '../../core/topic';
import type { TopicDeque, TopicState } from '../topics';
import type { Backlog } from './backlog';
import type { SpoolParts } from './parts';
import { shareUsed } from './problems';

/** A topic with a backlog may use this multiple of the space that it leaves free, as a broker may of the buffer. */
const BACKLOG_RATIO = 7;
/** Backlogs leave this share of the spool to partitions that flow. */
const FLOWING_SHARE = 1 / 32;
/** Topics that the cluster does not have, or does not allow, use this share together. */
const MISSING_SHARE = 1 / 4;
/** A topic stops accepting with a buffer's worth of its room left, or with this share of a small spool. */
const MAX_MARGIN_SHARE = 1 / 16;
/** While handlers run the spool may grow to this, since each refused topic may have a buffer's worth to write. */
const lentBytesOf = (maxBytes: number, bufferBytes: number): number => 2 * maxBytes + 5 * bufferBytes;
/** Backlogs leave the rest of that to dead letters. */
const LENT_BACKLOG_SHARE = 3 / 4;
const RECHECK_MS = 100;

const storedBytesOf = (topics: { storedBytes: number }[]): number =>
  topics.reduce((sum, { storedBytes }) => sum + storedBytes, 0);

/**
 * Divides the spool's space among topics. A topic's partitions with a backlog stop accepting before its room has
 * run out, so what they have in the arena can still be written, and no `persist` waits for them.
 */
export class Shares {
  /** It is set once the log is open. */
  backlog: Backlog | null = null;
  recheckAtMs = Infinity;
  /** The topics that have closed deques, or are about to. */
  readonly #closed = new Set<TopicState>();
  /** What the missing topics use, as of this time. */
  #missing = { bytes: 0, atMs: -Infinity };

  constructor(private readonly parts: SpoolParts) {}

  /** Whether freeing space would let a topic accept again. */
  get needsSpace(): boolean {
    return this.#closed.size > 0 && [...this.#closed].some(({ topic }) => !topic.lastError);
  }

  hasBacklog({ queue, topic, partition, state }: TopicDeque): boolean {
    if (this.backlog?.refusals.holdsUp(this.backlog.topics.get(topic.name))) return true;
    if (!partition && state.phase !== 'staging') return false;
    return topic.lastError !== null || (this.backlog?.of(queue)?.isBehind ?? false);
  }

  /** How many more bytes of this deque the spool takes now. */
  roomFor(source: TopicDeque): number {
    const { log } = this.backlog as Backlog;
    if (!this.hasBacklog(source)) return log.capacityBytes - log.bytes;
    return Math.max(
      this.#backlogRoomOf(source.topic),
      source.topic.lastError ? 0 : this.#lentRoom(LENT_BACKLOG_SHARE),
    );
  }

  /**
   * A record that is large for the spool might never fit, and its segment is freed only after later writes. So while
   * the spool is mostly drained, a topic that has nothing in it may write one batch beyond its size.
   */
  takesOneMore({ topic }: TopicDeque, bytes: number): boolean {
    const { log, topics } = this.backlog as Backlog;
    if (log.state.isEmpty || topic.lastError || topics.has(topic.name)) return log.state.isEmpty;
    return bytes <= this.#lentRoom(1) || storedBytesOf([...topics.values()]) <= log.capacityBytes / 2;
  }

  /** Call this when a deque has brought a batch, while that must wait, and once it is written. The next poll closes it. */
  review(source: TopicDeque): void {
    if (source.isClosed || !this.hasBacklog(source) || !this.#isFull(source.topic)) return;
    const { topics, surroundings, settings } = this.parts;
    const problem = shareUsed(settings.directory, source.topic.name);
    surroundings.status.note(problem, 'warn');
    topics.noteProblem(source.topic, problem);
    this.#closed.add(source.state);
    this.recheckAtMs = 0;
  }

  /** Closes the deques that lack room, and opens those that have it again. */
  poll(nowMs: number): void {
    if (nowMs < this.recheckAtMs) return;
    for (const state of this.#closed) this.#update(state);
    this.recheckAtMs = this.#closed.size > 0 ? nowMs + RECHECK_MS : Infinity;
  }

  /** Refused records leave only after their dead letters, so backlogs must leave those the buffer, and some spool. */
  #lentRoom(share: number): number {
    const { log, refusals } = this.backlog as Backlog;
    const limitBytes =
      share * lentBytesOf(this.parts.settings.maxBytes, this.parts.core.context.settings.bufferBytes);
    return refusals.awaitsHandlers ? Math.min(limitBytes, log.diskCapacityBytes) - log.bytes : 0;
  }

  #update(state: TopicState): void {
    const { topics } = this.parts;
    const isInUse = topics.stateOf(state.topic) === state;
    const isFull = this.#isFull(state.topic);
    const sources = isInUse ? [state.stagingDeque, ...state.deques] : [];
    for (const source of sources) {
      const wasClosed = source.isClosed;
      source.isClosed = isFull && this.hasBacklog(source);
      if (source.isClosed !== wasClosed) topics.steer(source);
    }
    if (!sources.some(({ isClosed }) => isClosed)) this.#closed.delete(state);
  }

  #isFull(topic: Topic): boolean {
    if (!this.backlog || this.backlog.log.state.isEmpty) return false;
    // Each new missing topic brings some records before it is known to be missing, so those keep the whole margin.
    const bytesToCome = topic.lastError ? Infinity : this.parts.core.context.settings.bufferBytes;
    return (
      this.#backlogRoomOf(topic) < Math.min(bytesToCome, MAX_MARGIN_SHARE * this.backlog.log.capacityBytes)
    );
  }

  #backlogRoomOf({ name, lastError }: Topic): number {
    const { log, topics } = this.backlog as Backlog;
    const { capacityBytes } = log;
    const freeBytes = (1 - FLOWING_SHARE) * capacityBytes - log.bytes;
    const usedBytes = topics.get(name)?.storedBytes ?? 0;
    const roomBytes = (BACKLOG_RATIO * freeBytes - usedBytes) / (BACKLOG_RATIO + 1);
    if (!lastError) return roomBytes;
    const { nowMs } = this.parts.core.context;
    if (this.#missing.atMs !== nowMs) {
      const missing = [...topics.values()].filter(({ topic }) => topic.lastError);
      this.#missing = { bytes: storedBytesOf(missing), atMs: nowMs };
    }
    return Math.min(roomBytes, MISSING_SHARE * capacityBytes - this.#missing.bytes);
  }
}
