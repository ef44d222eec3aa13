import { type Failure, type Settings, toError } from '@millrace/contract';
import { decodeRecordBody } from '@millrace/protocol';
import { blocksNeededBy, bodyEncoder, NONE, Partitioning, type Writer } from '@millrace/shared-memory';
import type { SenderLink } from '../thread/sender-link';
import type { FailedRecord, ProducerError } from '../types';
import { type Appender, WaitReason } from './appender';
import { displaced, waitedTooLong, withLikelyCause } from './failures';
import type { Limits } from './limits';
import { outsideCallersContext } from './listeners';
import { PendingSend } from './pending';
import { refuse } from './refusal';
import { SenderRequests } from './sender-requests';
import type { Tickets } from './tickets';
import { ADMITS_NONE, type TopicState, UNPARTITIONED, type WaitingSend, WaitQueue } from './topic-state';
import { Watches } from './watches';

/** A waiting send counts for this much besides its bytes, which is roughly the objects that hold it. */
const OVERHEAD_BYTES = 512;
/** Waits are checked this often for their end, and keyless records for a better partition. */
const REVIEW_EVERY_MS = 50;
/** A topic that has had no metadata for this long is taken to be missing rather than new. */
const MISSING_AFTER_MS = 1000;

type OnLeave = (error: ProducerError | null) => void;

/** What a record counts for while it waits. An interceptor or a partitioner keeps the caller's message too. */
export function waitingBytesOf({ bodyBytes, interception, choosePartition }: PendingSend): number {
  return OVERHEAD_BYTES + bodyBytes * (1 + (interception ? 1 : 0) + (choosePartition ? 2 : 0));
}

export interface WaitingParts {
  settings: Settings;
  writer: Writer;
  link: SenderLink;
  appender: Appender;
  tickets: Tickets;
  limits: Limits;
}

/**
 * One thread's sends that wait for room or metadata. Each partition has a queue, so a stalled one holds up no
 * other. Callers are told only after the queues are in order again, because their code may send or block.
 */
export class WaitingSends {
  readonly maxBytes: number;
  bytesLeft: number;
  count = 0;
  /** The queue that has gone longest without progress is first. */
  readonly queues = new Set<WaitQueue>();
  readonly requests: SenderRequests;
  readonly #watches = new Watches();
  /** These have left their queues, and their callers have not been told yet. */
  #untold: WaitingSend[] = [];
  #untoldSends = 0;
  #lastSerial = 0;
  #freeBlocksSeen = -1;
  #callsSinceRetry = 0;
  #mayFindStuck = true;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly parts: WaitingParts) {
    this.maxBytes = parts.settings.maxBlockMs === 0 ? 0 : parts.settings.maxWaitingBytes;
    this.bytesLeft = this.maxBytes;
    this.requests = new SenderRequests(parts.link, (topic, failure) => this.#onRefreshed(topic, failure));
  }

  /** Takes over a record for which `Appender.append` has just returned 0. It keeps a copy, with the ticket. */
  add(topic: TopicState, transaction: number, record: PendingSend, isBlocking = false): WaitingSend {
    const copy = Object.assign(new PendingSend(), record);
    copy.next = null;
    // A slice of Node's pool of buffers would keep all 8 KiB of it alive.
    bodyEncoder.moveOut(copy, new Uint8Array(record.bodyBytes));
    this.#askSender(topic, copy);
    const send = this.#enqueue(topic, transaction, copy, this.parts.appender.wait.queueKey, false);
    record.ticket = 0;
    this.bytesLeft -= send.bytes;
    this.count++;
    topic.waitingSends++;
    send.isBlocking = isBlocking;
    this.parts.writer.addWaitingSends(1, isBlocking);
    return send;
  }

  /** Holds a place for a record like this one, which was refused some time ago. */
  addProbe(topic: TopicState, transaction: number, record: PendingSend, onLeave: OnLeave): WaitingSend {
    const probe = this.#enqueue(topic, transaction, record, UNPARTITIONED, true);
    probe.onLeave = onLeave;
    this.#advance(probe.queue as WaitQueue);
    this.#tellCallers();
    return probe;
  }

  /** Fails those of the sends that still wait. */
  withdraw(sends: readonly WaitingSend[], error: ProducerError): void {
    const uncovered = new Set<WaitQueue>();
    for (const send of sends) {
      if (send.queue?.head === send) uncovered.add(send.queue);
      this.#leave(send, error);
    }
    for (const queue of uncovered) this.#advance(queue);
    this.#tellCallers();
  }

  /** Calls back once the sends that wait now have left, with the first failure. Returns a way to stop. */
  watch(done: OnLeave, topic?: TopicState): () => void {
    if (!topic) return this.#watches.add(this.#lastSerial, this.count + this.#untoldSends, done);
    topic.watches ??= new Watches();
    return topic.watches.add(this.#lastSerial, topic.waitingSends, done);
  }

  /** Appends what can be appended, fails what has waited too long, and tells the callers. */
  retry(): void {
    this.#advanceAll();
    this.#tellCallers();
  }

  /** For a thread that keeps sending and may never read its port. On average a call looks at one queue. */
  retryIfMemoryMoved(): void {
    if (++this.#callsSinceRetry < this.queues.size || this.parts.writer.freeBlocks === this.#freeBlocksSeen)
      return;
    this.#advanceAll();
    this.#tellCallersLater();
  }

  /**
   * Whether a healthy topic's sends of this size may wait. If the allowance is used up, the newest sends of
   * missing topics and stalled brokers fail to make room for them.
   */
  makeRoom(bytes: number): boolean {
    if (bytes <= this.bytesLeft || bytes > this.maxBytes || !this.#mayFindStuck)
      return bytes <= this.bytesLeft;
    // Freeing more than is needed spares the next sends this search.
    const wanted = Math.min(this.maxBytes, bytes + this.maxBytes / 16);
    for (const queue of this.queues) {
      if (this.bytesLeft >= wanted) break;
      if (!this.#isStuck(queue)) continue;
      const error = toError(displaced(queue.topic));
      while (queue.tail && this.bytesLeft < wanted) this.#leave(queue.tail, error);
    }
    this.#mayFindStuck = this.bytesLeft >= wanted;
    this.#tellCallersLater();
    return bytes <= this.bytesLeft;
  }

  failAll(reason: Failure): void {
    const error = toError(reason);
    for (const queue of this.queues) this.#failQueue(queue, error, Infinity);
    this.#tellCallers();
  }

  /** Fails every send without telling its caller, for a thread that is exiting. Returns their records. */
  takeAll(reason: Failure): FailedRecord[] {
    const error = toError(reason);
    const records: FailedRecord[] = [];
    for (const queue of this.queues) {
      for (let send = queue.head; send; send = queue.head) {
        const { long, partition, timestamp } = send.record;
        const place = { topic: queue.topic.name, partition: partition < 0 ? null : partition, timestamp };
        if (!send.isProbe) records.push({ ...place, ...decodeRecordBody(long as Uint8Array) });
        this.#leave(send, error);
      }
    }
    this.#watches.countOff(this.#untold);
    this.#untold = [];
    this.#untoldSends = 0;
    return records;
  }

  #isStuck({ topic, head }: WaitQueue): boolean {
    const { record, sinceMs } = head as WaitingSend;
    if (topic.deques.length > 0) return this.parts.limits.isStalled(topic, record);
    return performance.now() - sinceMs >= MISSING_AFTER_MS;
  }

  #onRefreshed(topic: TopicState, failure: Failure | null): void {
    const error = failure && toError(failure);
    for (const queue of [...topic.queues.values()]) {
      const lacksMetadata = topic.deques.length === 0 || queue.key >= topic.deques.length;
      if (error && lacksMetadata) this.#failQueue(queue, error, Infinity);
      else this.#advance(queue);
    }
    this.#tellCallers();
    this.parts.limits.wakeTicketWaiters();
  }

  #advanceAll(): void {
    const { writer, appender, settings } = this.parts;
    const expiredUntilMs = performance.now() - settings.maxBlockMs;
    /** The fewest blocks that each quota has refused in this round. A queue that needs as many is not tried. */
    const refusedBlocks = new Map<number, number>();
    this.#callsSinceRetry = 0;
    this.#freeBlocksSeen = writer.freeBlocks;
    for (const queue of [...this.queues]) {
      const deque = queue.topic.deques[queue.key] ?? NONE;
      const quota = deque === NONE ? -1 : writer.quotaOf(deque);
      if (queue.head && blocksNeededBy(queue.head.record) < (refusedBlocks.get(quota) ?? Infinity)) {
        this.#advance(queue);
        const lacksRoom =
          queue.head && deque !== NONE && !queue.head.isProbe && appender.wait.reason === WaitReason.room;
        if (lacksRoom) refusedBlocks.set(quota, blocksNeededBy((queue.head as WaitingSend).record));
      }
      if (queue.head && queue.head.sinceMs <= expiredUntilMs) this.#expire(queue, expiredUntilMs);
    }
  }

  #advance(queue: WaitQueue): void {
    const first = queue.head;
    while (queue.head && this.#tryHead(queue, queue.head));
    if (queue.head !== first && this.queues.delete(queue)) this.queues.add(queue);
  }

  /** Returns false if the send stays where it is. */
  #tryHead(queue: WaitQueue, send: WaitingSend): boolean {
    const { appender } = this.parts;
    const { topic } = queue;
    const { record } = send;
    try {
      if (record.choosePartition && topic.deques.length > 0) return choosePartition(record);
      if (
        send.isProbe
          ? this.#couldEnter(topic, send)
          : appender.append(topic, send.transaction, record, 1, send)
      ) {
        this.#leave(send, null);
        return true;
      }
    } catch (error) {
      this.#leave(send, error as ProducerError);
      return true;
    }
    const { queueKey } = appender.wait;
    this.#askSender(topic, record);
    if (queueKey === queue.key) return false;
    const next = this.#queueOf(topic, queueKey);
    this.#unlink(send);
    next.push(send);
    return true;
  }

  #couldEnter(topic: TopicState, probe: WaitingSend): boolean {
    const { appender, writer } = this.parts;
    const { record, transaction } = probe;
    for (;;) {
      // The probe of a partitioner's record cannot know its partition, so any will do.
      if (record.partition === Partitioning.deferred && topic.deques.length > 0)
        record.partition = Partitioning.sticky;
      const deque = appender.admit(topic, transaction, record, probe);
      if (deque === NONE) return false;
      if (writer.hasRoom(deque, blocksNeededBy(record))) return true;
      if (!appender.findsRoomElsewhere(topic, deque, record)) return false;
    }
  }

  /** Asks for what the record lacks, as `Appender.wait` describes it. */
  #askSender(topic: TopicState, record: PendingSend): void {
    const { reason, deque } = this.parts.appender.wait;
    if (reason !== WaitReason.earlierSends && reason !== WaitReason.room) this.requests.refresh(topic);
    if (deque !== NONE) this.requests.askForRoom(this.parts.writer.quotaOf(deque), blocksNeededBy(record));
  }

  #expire(queue: WaitQueue, untilMs: number): void {
    const { settings, writer } = this.parts;
    const reason = withLikelyCause(writer.arena, waitedTooLong(queue.topic, settings), settings.maxBlockMs);
    this.#failQueue(queue, toError(reason), untilMs);
  }

  #failQueue(queue: WaitQueue, error: ProducerError, untilMs: number): void {
    while (queue.head && queue.head.sinceMs <= untilMs) this.#leave(queue.head, error);
  }

  #enqueue(
    topic: TopicState,
    transaction: number,
    record: PendingSend,
    key: number,
    isProbe: boolean,
  ): WaitingSend {
    const send: WaitingSend = {
      topic,
      record,
      transaction,
      isProbe,
      isBlocking: false,
      bytes: waitingBytesOf(record),
      serial: ++this.#lastSerial,
      sinceMs: performance.now(),
      refreshesSeen: topic.refreshes,
      onLeave: null,
      queue: null,
      error: null,
      previous: null,
      next: null,
    };
    this.#queueOf(topic, key).push(send);
    return send;
  }

  #queueOf(topic: TopicState, key: number): WaitQueue {
    const known = topic.queues.get(key);
    if (known) return known;
    this.#timer ??= outsideCallersContext(() => setInterval(() => this.#review(), REVIEW_EVERY_MS));
    const queue = new WaitQueue(topic, key);
    topic.admitted = ADMITS_NONE;
    topic.queues.set(key, queue);
    this.queues.add(queue);
    return queue;
  }

  #review(): void {
    this.#mayFindStuck = true;
    this.retry();
  }

  #unlink(send: WaitingSend): void {
    const queue = send.queue as WaitQueue;
    queue.remove(send);
    if (queue.head) return;
    queue.topic.queues.delete(queue.key);
    this.queues.delete(queue);
    if (queue.topic.queues.size === 0) this.requests.withdrawRefresh(queue.topic);
    if (this.queues.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#mayFindStuck = true;
    this.requests.withdrawFromRoom();
  }

  #leave(send: WaitingSend, error: ProducerError | null): void {
    if (send.queue === null) return;
    const { writer } = this.parts;
    this.#unlink(send);
    send.error = error;
    send.record.long = null;
    this.#untold.push(send);
    if (send.isProbe) return;
    // This comes before the count falls, because a commit looks at the count first.
    if (error) refuse(writer, send.transaction, error, 'after waiting');
    this.bytesLeft += send.bytes;
    this.count--;
    this.#untoldSends++;
    writer.addWaitingSends(-1, send.isBlocking);
  }

  /** The call that is under way has a message or a record of its own, which others' callbacks must not disturb. */
  #tellCallersLater(): void {
    if (this.#untold.length > 0) queueMicrotask(() => this.#tellCallers());
  }

  #tellCallers(): void {
    const sends = this.#untold;
    if (sends.length === 0) return;
    this.#untold = [];
    this.#untoldSends = 0;
    const endings = this.#watches.countOff(sends).concat(countOffByTopic(sends));
    outsideCallersContext(() => {
      for (const { record, error, onLeave } of sends) {
        if (error && record.ticket !== 0)
          this.parts.tickets.settle(Math.abs(record.ticket), error, undefined);
        onLeave?.(error);
      }
      for (const end of endings) end();
    });
    this.parts.limits.wakeTicketWaiters();
  }
}

/** Returns the calls to the topics' own watches that are now over. */
function countOffByTopic(sends: readonly WaitingSend[]): (() => void)[] {
  const watched = new Map<Watches, WaitingSend[]>();
  for (const send of sends) {
    const { topic } = send;
    if (send.isProbe) continue;
    topic.waitingSends--;
    if (!topic.watches) continue;
    if (!watched.has(topic.watches)) watched.set(topic.watches, []);
    watched.get(topic.watches)?.push(send);
  }
  return [...watched].flatMap(([watches, own]) => watches.countOff(own));
}

/** The user's function may itself send or close, so the caller looks at its queue again afterwards. */
function choosePartition(record: PendingSend): true {
  const choose = record.choosePartition as () => number;
  record.choosePartition = null;
  record.partition = outsideCallersContext(choose);
  return true;
}
