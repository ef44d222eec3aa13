import { becauseOf, type Failure, failure } from '@millrace/contract';
import { type NewBatch, NoPartition } from '@millrace/spool';
import { Heap, HeapEntry } from '../../core/heap';
import type { BatchPayload } from '../payload';
import { stagedRunsOf } from '../staged-partitions';
import type { TopicDeque } from '../topics';
import type { SpoolParts } from './parts';

/** Behind a backlog a batch gains nothing by leaving early, so it stays open this long and makes a fuller frame. */
const BACKLOG_LINGER_MS = 100;
/** About what a frame takes besides its records and its topic's name. */
const FRAME_OVERHEAD_BYTES = 64;

/** One deque's way into the spool. It exists while the deque has an open batch, or batches that wait here. */
class Inlet {
  readonly batches: BatchPayload[] = [];
  openSinceMs = Infinity;
  readonly linger: HeapEntry<Inlet> = new HeapEntry(this);
  readonly age: HeapEntry<Inlet> = new HeapEntry(this);

  constructor(readonly source: TopicDeque) {}
}

export interface Room {
  /** The most that one commit takes, unless its first batch is larger. */
  groupBytes: number;
  bytes: number;
  /** Partitions with a backlog stop here, so that a stalled one cannot shut out those which flow. */
  backloggedBytes: number;
  /** An empty spool takes one batch of any size. */
  isEmpty: boolean;
}

/** Holds the batches that have left their deques until they are on disk, and ends the linger of open ones. */
export class Intake {
  /** The last `choose` left out a batch for lack of room. */
  isBlocked = false;
  readonly #inlets = new Map<number, Inlet>();
  readonly #lingering = new Heap<Inlet>();
  /** The inlets with batches, by the age of their oldest. */
  readonly #waiting = new Heap<Inlet>();
  /** These were part of a write that failed, so a restart might yet find them. */
  readonly #attempted = new WeakSet<BatchPayload>();
  #hasLingerEnded = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly hasBacklog: (source: TopicDeque) => boolean,
  ) {}

  get oldestAtMs(): number {
    return this.#waiting.firstAtMs;
  }

  batchesOf(deque: number): BatchPayload[] {
    return this.#inlets.get(deque)?.batches ?? [];
  }

  openSinceMs(deque: number): number {
    return this.#inlets.get(deque)?.openSinceMs ?? Infinity;
  }

  add(payload: BatchPayload): void {
    const inlet = this.#inletOf(payload.destination as TopicDeque);
    inlet.batches.push(payload);
    this.#schedule(inlet);
  }

  setOpenSince(source: TopicDeque, sinceMs: number): void {
    const inlet = this.#inletOf(source);
    inlet.openSinceMs = sinceMs;
    this.#schedule(inlet);
  }

  endLinger(): void {
    this.#hasLingerEnded = true;
  }

  /** Takes the open batches that are due. Returns when the next one is. */
  collect(nowMs: number): number {
    const dueByMs = this.#hasLingerEnded ? Infinity : nowMs;
    this.#hasLingerEnded = false;
    for (let left = this.#lingering.size; left > 0; left--) {
      const inlet = this.#lingering.firstBy(dueByMs);
      if (!inlet) break;
      this.#lingering.delete(inlet.linger);
      this.parts.takeAll(inlet.source.deque);
    }
    return this.#lingering.firstAtMs;
  }

  /** Picks the batches of the next commit, oldest deque first. They stay here until `onWritten`. */
  choose(room: Room): BatchPayload[] {
    const chosen: BatchPayload[] = [];
    let bytes = 0;
    this.isBlocked = false;
    for (const { source, batches } of this.#waiting.items().sort((a, b) => ageOf(a) - ageOf(b))) {
      // Staged records were accepted before any that went straight to a partition.
      if (source.partition && this.batchesOf(source.state.stagingDeque.deque).length > 0) continue;
      const roomBytes = this.hasBacklog(source) ? room.backloggedBytes : room.bytes;
      for (const payload of batches) {
        if (!payload.ready) break;
        const bytesWith = bytes + payload.byteLength + source.topic.name.length + FRAME_OVERHEAD_BYTES;
        if (bytesWith > room.groupBytes && bytes > 0) return chosen;
        if (bytesWith > roomBytes && !(room.isEmpty && bytes === 0)) {
          this.isBlocked = true;
          break;
        }
        chosen.push(payload);
        bytes = bytesWith;
      }
    }
    return chosen;
  }

  frameOf(payload: BatchPayload): NewBatch {
    const { dateMs, nowMs, random } = this.parts.surroundings;
    const { topic, partition } = payload.destination;
    const head = {
      offset: 0,
      recordCount: payload.recordCount,
      topic: topic.name,
      partition: partition?.index ?? NoPartition.staged,
      acceptedAtMs: Math.ceil(dateMs() - nowMs() + payload.createdAtMs),
      codec: payload.codec,
      isCompressed: payload.isCompressed,
      plainBytes: payload.plainBytes,
      baseTimestamp: payload.baseTimestamp,
      maxTimestamp: payload.maxTimestamp,
      keylessChoice: partition ? 0 : Math.floor(random() * 2 ** 27),
      stagedRuns: partition ? [] : stagedRunsOf(payload.marks()),
    };
    return { head, records: payload.chunks() };
  }

  /** Frees a chosen batch's memory. */
  onWritten(payload: BatchPayload): void {
    this.#shift(this.#inlets.get(payload.destination.deque) as Inlet);
    this.parts.outcomes.onLeavingArena(payload);
    payload.dissolve();
  }

  onWriteFailed(payloads: BatchPayload[]): void {
    for (const payload of payloads) this.#attempted.add(payload);
  }

  /**
   * Fails the batches that cannot be compressed or have waited too long, or with a veto all that are here.
   * Call it only between commits. Returns when the next one expires.
   */
  failSome(nowMs: number, veto: Failure | null, cause: Failure | null): number {
    const { deliveryTimeoutMs } = this.parts.core.context.settings;
    const hasExpired = ({ createdAtMs }: BatchPayload): boolean => createdAtMs + deliveryTimeoutMs <= nowMs;
    for (const inlet of this.#waiting.items()) {
      const { batches, source } = inlet;
      while (batches.length > 0 && (veto || batches[0].defect || hasExpired(batches[0]))) {
        const payload = this.#shift(inlet);
        const message = `Topic "${source.topic.name}": its records were not spooled within ${deliveryTimeoutMs} ms.`;
        const reason = payload.defect ?? becauseOf(veto ?? failure('DELIVERY_TIMEOUT', message), cause);
        payload.fail({ ...reason, written: this.#attempted.has(payload) ? 'maybe' : 'no' });
      }
    }
    return this.oldestAtMs + deliveryTimeoutMs;
  }

  #shift(inlet: Inlet): BatchPayload {
    const payload = inlet.batches.shift() as BatchPayload;
    this.#schedule(inlet);
    return payload;
  }

  #inletOf(source: TopicDeque): Inlet {
    const inlet = this.#inlets.get(source.deque) ?? new Inlet(source);
    this.#inlets.set(source.deque, inlet);
    return inlet;
  }

  /** An open batch stays open while earlier ones wait here: taking it would free nothing. */
  #schedule(inlet: Inlet): void {
    const { batches, openSinceMs, source } = inlet;
    const { lingerMs } = this.parts.core.context.settings;
    if (batches.length > 0) this.#waiting.set(inlet.age, ageOf(inlet));
    else this.#waiting.delete(inlet.age);
    if (batches.length > 0 || openSinceMs === Infinity) this.#lingering.delete(inlet.linger);
    else {
      const leastMs = this.hasBacklog(source) ? BACKLOG_LINGER_MS : 0;
      this.#lingering.set(inlet.linger, openSinceMs + Math.max(lingerMs, leastMs));
    }
    if (batches.length === 0 && openSinceMs === Infinity) this.#inlets.delete(source.deque);
  }
}

const ageOf = ({ batches }: Inlet): number => batches[0].createdAtMs;
