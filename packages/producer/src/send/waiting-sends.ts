import { type Failure, type Settings, toError } from '@millrace/contract';
import { decodeRecordBody } from '@millrace/protocol';
import { blocksNeededBy, bodyEncoder, NONE, Partitioning, type Writer } from '@millrace/shared-memory';
import type { SenderLink } from '../thread/sender-link';
import type { FailedRecord, ProducerError } from '../types';
import { type Appender, WaitReason } from './appender';
import { displaced, waitedTooLong, withLikelyCause } from './failures';
import type { Limits } from './limits';
import { outsideCallersContext } from './listeners';
import type { PendingSend } from './pending';
import { refuse } from './refusal';
import { SenderRequests } from './sender-requests';
import type { Tickets } from './tickets';
import {
  ADMITS_NONE,
  type TopicState,
  UNPARTITIONED,
  type WaitingCall,
  type WaitingSend,
  WaitQueue,
} from './topic-state';
import { WAITING_SEND_BYTES, WaitingRecords, waitingBytesOf } from './waiting-records';
import { Watches } from './watches';

/** Waits are checked this often for their end, and keyless records for a better partition. */
const REVIEW_EVERY_MS = 50;
/** A topic that has had no metadata for this long is taken to be missing rather than new. */
const MISSING_AFTER_MS = 1000;

type OnLeave = (error: ProducerError | null) => void;

/** Records of one send that have left it in the same way. If they failed, their indexes follow one another. */
interface Departure {
  readonly send: WaitingSend;
  readonly serial: number;
  readonly index: number;
  /** This is 0 for a placeholder. */
  records: number;
  readonly error: ProducerError | null;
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
  /** How many records wait. */
  count = 0;
  /** The queue that has gone longest without progress is first. */
  readonly queues = new Set<WaitQueue>();
  /** Each send asks this, and the size of a set lies several loads away. */
  hasQueues = false;
  readonly requests: SenderRequests;
  readonly #watches = new Watches();
  /** These have left their queues, and their callers have not been told yet. */
  #untold: Departure[] = [];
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

  beginCall(transaction: number, isBlocking: boolean, onReady: OnLeave | null = null): WaitingCall {
    const serial = ++this.#lastSerial;
    return {
      transaction,
      isBlocking,
      serial,
      sinceMs: performance.now(),
      onReady,
      sends: [],
      left: 0,
      error: null,
    };
  }

  /** Takes over a record for which `Appender.append` has just returned 0. It keeps a copy, with the ticket. */
  add(call: WaitingCall, topic: TopicState, record: PendingSend): WaitingCall {
    this.#askSender(topic, record);
    this.#enqueue(call, topic, record, this.parts.appender.wait.queueKey, topic.refreshes);
    call.left++;
    this.count++;
    topic.waitingSends++;
    if (!call.isBlocking) this.parts.writer.addUnplacedSends(1);
    this.parts.writer.addWaitingSends(1);
    return call;
  }

  /** Holds a place for a record like this one, which was refused some time ago. */
  addPlaceholder(topic: TopicState, transaction: number, record: PendingSend, onReady: OnLeave): WaitingCall {
    const placeholder = this.beginCall(transaction, false, onReady);
    this.#advance(this.#enqueue(placeholder, topic, record, UNPARTITIONED, topic.refreshes));
    this.#tellCallers();
    return placeholder;
  }

  /** Fails those of the call's records that still wait. */
  withdraw({ sends }: WaitingCall, error: ProducerError): void {
    const uncovered = new Set<WaitQueue>();
    for (const send of sends) {
      if (send.queue?.head === send) uncovered.add(send.queue);
      this.#fail(send, error);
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
      while (queue.tail && this.bytesLeft < wanted) this.#fail(queue.tail, error);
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
        const { first } = send.records;
        const { partition, timestamp } = first;
        const place = { topic: queue.topic.name, partition: partition < 0 ? null : partition, timestamp };
        if (!send.call.onReady)
          records.push({ ...place, ...decodeRecordBody(Buffer.concat(bodyEncoder.partsOf(first))) });
        this.#leave(send, error);
      }
    }
    this.#watches.countOff(this.#untold);
    this.#untold = [];
    this.#untoldSends = 0;
    return records;
  }

  #isStuck({ topic, head }: WaitQueue): boolean {
    const { records, call } = head as WaitingSend;
    if (topic.deques.length > 0) return this.parts.limits.isStalled(topic, records.first);
    return performance.now() - call.sinceMs >= MISSING_AFTER_MS;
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
      if (queue.head && blocksNeededBy(queue.head.records.first) < (refusedBlocks.get(quota) ?? Infinity)) {
        this.#advance(queue);
        const lacksRoom =
          queue.head &&
          deque !== NONE &&
          !queue.head.call.onReady &&
          appender.wait.reason === WaitReason.room;
        if (lacksRoom) refusedBlocks.set(quota, blocksNeededBy((queue.head as WaitingSend).records.first));
      }
      if (queue.head && queue.head.call.sinceMs <= expiredUntilMs) this.#expire(queue, expiredUntilMs);
    }
  }

  #advance(queue: WaitQueue): void {
    let hasMoved = false;
    while (queue.head && this.#tryHead(queue, queue.head)) hasMoved = true;
    if (hasMoved && this.queues.delete(queue)) this.queues.add(queue);
  }

  /** Returns false if the send's first record stays where it is. */
  #tryHead(queue: WaitQueue, send: WaitingSend): boolean {
    const { appender } = this.parts;
    const { topic } = queue;
    const { call } = send;
    const record = send.records.first;
    try {
      if (record.choosePartition && topic.deques.length > 0) return this.#choosePartition(send);
      if (
        call.onReady
          ? this.#couldEnter(topic, send)
          : appender.append(topic, call.transaction, record, 1, send)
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
    this.#enqueue(call, topic, record, queueKey, send.refreshesSeen);
    this.#shift(send);
    return true;
  }

  /** The user's function may itself send or close, so the caller looks at its queue again afterwards. */
  #choosePartition(send: WaitingSend): true {
    const { first } = send.records;
    const { index } = first;
    const choose = first.choosePartition as () => number;
    first.choosePartition = null;
    const partition = outsideCallersContext(choose);
    if (first.index === index) first.partition = first.placement = partition;
    return true;
  }

  #couldEnter(topic: TopicState, placeholder: WaitingSend): boolean {
    const { appender, writer } = this.parts;
    const { transaction } = placeholder.call;
    const record = placeholder.records.first;
    for (;;) {
      // The placeholder of a partitioner's record cannot know its partition, so any will do.
      if (record.partition === Partitioning.deferred && topic.deques.length > 0)
        record.partition = Partitioning.sticky;
      const deque = appender.admit(topic, transaction, record, placeholder);
      if (deque === NONE) return false;
      if (writer.hasRoom(deque, blocksNeededBy(record))) return true;
      if (!appender.findsRoomElsewhere(topic, deque, record)) return false;
    }
  }

  /** Asks for what the record lacks, as `Appender.wait` describes it. */
  #askSender(topic: TopicState, record: PendingSend): void {
    const { reason, deque } = this.parts.appender.wait;
    if (reason !== WaitReason.earlierSends && reason !== WaitReason.room) this.requests.refresh(topic);
    if (deque !== NONE)
      this.requests.askForRoom(deque, this.parts.writer.quotaOf(deque), blocksNeededBy(record));
  }

  #expire(queue: WaitQueue, untilMs: number): void {
    const { settings, writer } = this.parts;
    const reason = withLikelyCause(writer.arena, waitedTooLong(queue.topic, settings), settings.maxBlockMs);
    this.#failQueue(queue, toError(reason), untilMs);
  }

  #failQueue(queue: WaitQueue, error: ProducerError, untilMs: number): void {
    while (queue.head && queue.head.call.sinceMs <= untilMs) this.#fail(queue.head, error);
  }

  /** Puts a copy of the record at the end of one of its topic's queues, and returns that. */
  #enqueue(
    call: WaitingCall,
    topic: TopicState,
    record: PendingSend,
    key: number,
    refreshesSeen: number,
  ): WaitQueue {
    const queue = this.#queueOf(topic, key);
    const isPlaceholder = call.onReady !== null;
    let bytes = isPlaceholder ? 0 : waitingBytesOf(record);
    if (queue.tail?.call !== call || !queue.tail.records.push(record)) {
      const records = new WaitingRecords(record, !isPlaceholder);
      const send = { call, topic, records, bytes: 0, refreshesSeen, queue: null, previous: null, next: null };
      if (!isPlaceholder) bytes += WAITING_SEND_BYTES;
      call.sends.push(send);
      queue.push(send);
    }
    (queue.tail as WaitingSend).bytes += bytes;
    this.bytesLeft -= bytes;
    return queue;
  }

  #queueOf(topic: TopicState, key: number): WaitQueue {
    const known = topic.queues.get(key);
    if (known) return known;
    this.#timer ??= outsideCallersContext(() => setInterval(() => this.#review(), REVIEW_EVERY_MS));
    const queue = new WaitQueue(topic, key);
    topic.admitted = ADMITS_NONE;
    topic.queues.set(key, queue);
    this.queues.add(queue);
    this.hasQueues = true;
    return queue;
  }

  #review(): void {
    this.#mayFindStuck = true;
    this.retry();
  }

  /** Takes the first record out of a send, and with its last the send out of its queue. */
  #shift(send: WaitingSend): void {
    if (send.records.shift()) return;
    const queue = send.queue as WaitQueue;
    queue.remove(send);
    this.bytesLeft += send.bytes;
    if (queue.head) return;
    queue.topic.queues.delete(queue.key);
    this.queues.delete(queue);
    this.hasQueues = this.queues.size > 0;
    if (queue.topic.queues.size === 0) this.requests.withdrawRefresh(queue.topic);
    if (this.queues.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#mayFindStuck = true;
    this.requests.withdrawFromRoom();
  }

  #fail(send: WaitingSend, error: ProducerError): void {
    while (send.queue !== null) this.#leave(send, error);
  }

  /** The send's first record has entered the arena, or has failed. */
  #leave(send: WaitingSend, error: ProducerError | null): void {
    if (send.queue === null) return;
    const { writer } = this.parts;
    const { call } = send;
    const { index } = send.records.first;
    const last = this.#untold.at(-1);
    const records = call.onReady ? 0 : 1;
    this.#shift(send);
    if (last?.send === send && last.error === error && (!error || last.index + last.records === index))
      last.records++;
    else this.#untold.push({ send, serial: call.serial, index, records, error });
    if (call.onReady) return;
    // This comes before the count falls, because a commit looks at the count first.
    if (error) refuse(writer, call.transaction, error, call.isBlocking ? 'while blocking' : 'after waiting');
    else if (!call.isBlocking) writer.addUnplacedSends(-1);
    call.error ??= error;
    call.left--;
    this.count--;
    this.#untoldSends++;
    writer.addWaitingSends(-1);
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
      for (const { send, index, records, error } of sends) {
        const { ticket } = send.records.first;
        if (error && ticket !== 0) this.parts.tickets.fail(ticket, index, records, error);
        send.call.onReady?.(error);
      }
      for (const end of endings) end();
    });
    this.parts.limits.wakeTicketWaiters();
  }
}

/** Returns the calls to the topics' own watches that are now over. */
function countOffByTopic(sends: readonly Departure[]): (() => void)[] {
  const watched = new Map<Watches, Departure[]>();
  for (const send of sends) {
    const { topic } = send.send;
    topic.waitingSends -= send.records;
    if (!topic.watches) continue;
    if (!watched.has(topic.watches)) watched.set(topic.watches, []);
    watched.get(topic.watches)?.push(send);
  }
  return [...watched].flatMap(([watches, own]) => watches.countOff(own));
}
