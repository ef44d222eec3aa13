import { unlock } from '@millrace/atomics-lock';
import {
  Append,
  announce,
  Control,
  Memory,
  NONE,
  type PendingRecord,
  sealOpenBatch,
  WakeReason,
} from '@millrace/shared-memory';
import type { Task, TaskResult } from './scenario';
import { Writer } from './writer';

/** The trial's one topic is registered before it starts, so this word is free. */
export const GLOBAL_LOCK = Control.topicLock;

/** The product's path, batches and pool, with the accumulator's locking replaced by a coarser one. */
abstract class CoarseWriter extends Writer {
  #hasAppended = false;

  constructor(task: Task) {
    super(task);
    this.session.writer.accumulator.append = (deque, _generation, record, _count, memory) => {
      this.#hasAppended = true;
      return this.append(deque, record, memory);
    };
  }

  override finish(records: number): TaskResult {
    if (records > 0 && !this.#hasAppended)
      throw new Error("The records bypassed this design's locking, so the trial measured the product's own.");
    return super.finish(records);
  }

  /** As `Accumulator.append`, for one record. */
  protected abstract append(deque: number, record: PendingRecord, memory: Memory): number;

  /** The caller holds a lock that guards the deque, and memory is taken under it. */
  protected appendLocked(deque: number, record: PendingRecord, memory: Memory): number {
    const { batchWriter, takeMemory } = this.session.writer.accumulator;
    const need = batchWriter.write(deque, record, 1, Memory.asItIs);
    if (need === Append.needsBatch && sealOpenBatch(this.words, deque))
      announce(this.words, deque, WakeReason.urgent);
    if (need > 0 || memory === Memory.asItIs) return need;
    const chain = takeMemory(deque, record);
    if (chain === NONE) return Append.noRoom;
    batchWriter.writeInNewMemory(deque, record, chain, need);
    return 1;
  }
}

/** One lock guards every deque. It is released while waiting for memory. */
export class GlobalLockWriter extends CoarseWriter {
  protected append(deque: number, record: PendingRecord, memory: Memory): number {
    this.session.writer.accumulator.lockDeque(GLOBAL_LOCK);
    const result = this.appendLocked(deque, record, memory);
    unlock(this.words, GLOBAL_LOCK);
    return result;
  }
}

/** A lock for each deque, which is kept while taking memory and while waiting for it. */
export class HeldLockWriter extends CoarseWriter {
  protected append(deque: number, record: PendingRecord, memory: Memory): number {
    const { lockDeque, unlockDeque } = this.session.writer.accumulator;
    lockDeque(deque);
    let result: number;
    do result = this.appendLocked(deque, record, memory);
    while (result === Append.noRoom && this.waitForRoom());
    unlockDeque(deque);
    return result;
  }
}
