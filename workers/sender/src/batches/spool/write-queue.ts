import type { Failure } from '@millrace/contract';
import type { NewBatch } from '@millrace/spool';
import { LingerQueue } from '../../core/linger';
import type { BatchPayload } from '../payload';
import { placementRunsOf } from '../placement';
import type { BatchStore } from '../store';
import type { TopicDeque } from '../topics';
import type { Backlog } from './backlog';
import type { SpoolParts } from './parts';
import type { Shares } from './shares';

/** Behind a backlog a batch gains nothing by leaving early, so it stays open this long and makes a fuller frame. */
const BACKLOG_LINGER_MS = 100;
/** About what a frame takes besides its records and its topic's name. */
const FRAME_OVERHEAD_BYTES = 64;

export const frameBytesOf = (topic: string, recordBytes: number): number =>
  recordBytes + topic.length + FRAME_OVERHEAD_BYTES;

export type Write = NewBatch & { onWritten(): void };

/** The store on disk, as the collector sees it. It holds batches in the arena until a commit has written them. */
export class WriteQueue implements BatchStore {
  /** The last `choose` left out a batch for lack of room. */
  isBlocked = false;
  /** Deques take turns, so one that has just been written from goes last. */
  readonly #waiting = new Map<TopicDeque, BatchPayload[]>();
  readonly #lingering = new LingerQueue<TopicDeque>();
  /** These were part of a write that failed, so a restart might yet find them. */
  readonly #attempted = new WeakSet<BatchPayload>();
  #hasLingerEnded = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly shares: Shares,
  ) {}

  add(payload: BatchPayload): void {
    const source = payload.destination as TopicDeque;
    if (!this.#waiting.get(source)?.push(payload)) this.#waiting.set(source, [payload]);
    this.shares.review(source);
  }

  /** An open batch stays open while earlier ones wait here: taking it would free nothing. */
  onOpenBatch(source: TopicDeque): void {
    const { core } = this.parts;
    const { linger, openSinceMs, isAwaited, partition, state } = source;
    if (!partition && state.phase === 'staging') core.metadata.markStale(state.topic);
    if (openSinceMs === Infinity || this.#waiting.has(source)) linger.heap?.delete(linger);
    else {
      const lingerMs = Math.max(
        core.context.settings.lingerMs,
        this.shares.hasBacklog(source) && !isAwaited ? BACKLOG_LINGER_MS : 0,
      );
      this.#lingering.heapFor(isAwaited).set(linger, openSinceMs + lingerMs);
    }
  }

  endLinger(): void {
    this.#hasLingerEnded = true;
  }

  batchesOf(source: TopicDeque): BatchPayload[] {
    return this.#waiting.get(source) ?? [];
  }

  /** Staged batches are written as they are, and placed when they are read back. */
  takeStaged(): BatchPayload[] {
    return [];
  }

  /** Takes the open batches that are due. Call it only between commits. Returns when the next one is. */
  collect(nowMs: number): number {
    const dueByMs = this.#hasLingerEnded ? Infinity : nowMs;
    this.#hasLingerEnded = false;
    for (let left = this.#lingering.size; left > 0; left--) {
      const source = this.#lingering.firstDue(dueByMs, true);
      if (!source) break;
      source.linger.heap?.delete(source.linger);
      this.parts.arena.deques.detach(source.deque, true);
    }
    return this.#lingering.firstAtMs;
  }

  /** Picks the batches of the next commit, which stay here until they are written. */
  choose(groupBytes: number): BatchPayload[] {
    const chosen: BatchPayload[] = [];
    let bytes = 0;
    this.isBlocked = false;
    for (const [source, batches] of this.#waiting) {
      // Staged records were accepted before any that went straight to a partition.
      if (source.partition && this.#waiting.has(source.state.stagingDeque)) continue;
      const roomBytes = this.shares.roomFor(source);
      for (const payload of batches) {
        if (!payload.ready) break;
        const bytesWith = bytes + frameBytesOf(source.topic.name, payload.byteLength);
        if (bytesWith > groupBytes && bytes > 0) return chosen;
        if (bytesWith > roomBytes && !(bytes === 0 && this.shares.takesOneMore(source, bytesWith))) {
          this.isBlocked = true;
          break;
        }
        chosen.push(payload);
        bytes = bytesWith;
      }
    }
    if (this.isBlocked) for (const source of this.#waiting.keys()) this.shares.review(source);
    return chosen;
  }

  writeOf(payload: BatchPayload, backlog: Backlog): Write {
    const { originMs, surroundings, outcomes } = this.parts;
    const source = payload.destination as TopicDeque;
    const { topic, queue } = source;
    const head = {
      offset: 0,
      recordCount: payload.recordCount,
      topic: topic.name,
      partition: queue.index,
      acceptedAtMs: Math.ceil(originMs + payload.createdAtMs),
      codec: payload.codec,
      isCompressed: payload.isCompressed,
      plainBytes: payload.plainBytes,
      baseTimestamp: payload.baseTimestamp,
      maxTimestamp: payload.maxTimestamp,
      keylessChoice: queue.index < 0 ? Math.floor(surroundings.random() * 2 ** 27) : 0,
      runs: placementRunsOf(payload.marks()),
      replaces: null,
    };
    const onWritten = (): void => {
      backlog.add(head, frameBytesOf(topic.name, payload.byteLength), outcomes.tellPersisted(payload));
      this.#shift(source);
      payload.leaveArena();
      this.shares.review(source);
    };
    return { head, records: payload.chunks(), onWritten };
  }

  onWriteFailed(payloads: BatchPayload[]): void {
    for (const payload of payloads) this.#attempted.add(payload);
  }

  /**
   * Fails the batches that cannot be compressed or have waited too long, or with `failureForAll` all that are here.
   * Call it only between commits. Returns when the oldest of the others was accepted.
   */
  failSome(nowMs: number, failureForAll: Failure | null, cause: Failure | null): number {
    const { expiry } = this.parts.core;
    let oldestAtMs = Infinity;
    for (const [source, batches] of [...this.#waiting]) {
      while (
        batches.length > 0 &&
        (failureForAll || batches[0].defect || expiry.deadlineOf(batches[0].createdAtMs) <= nowMs)
      ) {
        const payload = this.#shift(source);
        const reason = payload.defect ?? failureForAll ?? expiry.timeoutOf(source.queue, cause);
        payload.fail({ ...reason, written: this.#attempted.has(payload) ? 'maybe' : 'no' });
      }
      oldestAtMs = Math.min(oldestAtMs, batches[0]?.createdAtMs ?? Infinity);
    }
    return oldestAtMs;
  }

  #shift(source: TopicDeque): BatchPayload {
    const batches = this.batchesOf(source);
    const payload = batches.shift() as BatchPayload;
    this.#waiting.delete(source);
    if (batches.length > 0) this.#waiting.set(source, batches);
    else this.onOpenBatch(source);
    return payload;
  }
}
