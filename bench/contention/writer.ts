import { MessageChannel } from 'node:worker_threads';
import { Arena, dequeAt, MAX_TOPICS, Slot, slotAt } from '@millrace/shared-memory';
import { checkProducerOptions } from '../../packages/producer/src/options/producer-options';
import { tryAppendMany } from '../../packages/producer/src/send/append-many';
import { NoTransaction } from '../../packages/producer/src/send/failures';
import { Scope } from '../../packages/producer/src/send/scope';
import { MessageSource } from '../../packages/producer/src/send/sources';
import { createTopicSender, type TopicSender } from '../../packages/producer/src/send/topic-sender';
import { Session } from '../../packages/producer/src/thread/session';
import type { Message } from '../../packages/producer/src/types';
import { Phase, Steering, type Task, type TaskResult } from './scenario';

const LOOK_UP_EVERY_MS = 5;
const waitsMs = new Float32Array(2 ** 20);
const { settings } = checkProducerOptions({ brokers: 'localhost' });

export const dequeOf = (partition: number): number => dequeAt(MAX_TOPICS + partition);

/** One thread's appends, by the code that `tryAppend` runs. The drainer stands in for the sender, so no port is read. */
export class Writer {
  protected readonly session: Session;
  protected readonly words: Int32Array;
  protected readonly slot: number;
  protected readonly steering: Int32Array;
  readonly #sender: TopicSender;
  readonly #counters: Float64Array;
  readonly #channel = new MessageChannel();
  #lockWaitMs = 0;
  #waits = 0;

  constructor({ arena: buffer, slot, steering, partitions }: Task) {
    const arena = new Arena(buffer);
    const identity = { slot, writer: slot };
    this.session = new Session({ arena, settings, senderThreadId: 0, port: this.#channel.port1, identity });
    this.words = arena.words;
    this.slot = slot;
    this.steering = steering;
    this.#sender = createTopicSender(new Scope(this.session, {}, NoTransaction.needed), 'trial', {});
    this.#sender.topic.deques = Int32Array.from({ length: partitions }, (_, partition) => dequeOf(partition));
    this.#counters = arena.floats.subarray(slotAt(slot) / 2, (slotAt(slot) + Slot.grants) / 2);
    for (const field of [Slot.acquisitions, Slot.contended, Slot.waitMs]) this.#counters[field / 2] = 0;
  }

  get running(): boolean {
    return Atomics.load(this.steering, Steering.phase) === Phase.running;
  }

  /** Returns false if the trial ended while the record waited for memory. */
  write(message: Message): boolean {
    while (!this.#sender.tryAppend(message, undefined)) if (!this.waitForRoom()) return false;
    this.#noteLockWait();
    return true;
  }

  /** Returns how many were written before the trial ended. */
  writeMany(messages: Message[]): number {
    let next = 0;
    do next = tryAppendMany(this.#sender, () => new MessageSource(messages, next), undefined);
    while (next < messages.length && this.waitForRoom());
    this.#noteLockWait();
    return next;
  }

  finish(records: number): TaskResult {
    // The session would take its port's closing for the sender's death.
    this.#channel.port1.removeAllListeners();
    this.#channel.port1.close();
    return {
      records,
      acquisitions: this.#counters[Slot.acquisitions / 2],
      contended: this.#counters[Slot.contended / 2],
      waitsMs: waitsMs.slice(0, this.#waits),
    };
  }

  /** Queues among the product's `BufferWaiters`, which the drainer serves. Every record here needs one block. */
  protected waitForRoom(): boolean {
    const startMs = performance.now();
    const { writer } = this.session;
    const seen = writer.messageSignal;
    Atomics.store(this.steering, Steering.wants + this.slot, 1);
    do writer.waitForMessage(seen, LOOK_UP_EVERY_MS);
    while (writer.messageSignal === seen && this.running);
    this.noteWait(performance.now() - startMs);
    return writer.messageSignal !== seen;
  }

  protected noteWait(ms: number): void {
    if (this.#waits < waitsMs.length) waitsMs[this.#waits++] = ms;
  }

  /** The product keeps only a sum of its lock waits. Each step in that sum is one wait. */
  #noteLockWait(): void {
    const lockWaitMs = this.#counters[Slot.waitMs / 2];
    if (lockWaitMs === this.#lockWaitMs) return;
    this.noteWait(lockWaitMs - this.#lockWaitMs);
    this.#lockWaitMs = lockWaitMs;
  }
}
