import { unlock, unlockUnlessRequested } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { emptyDeque, sealOpenBatch } from '../drain/detach';
import { announce, Ring, ring } from '../drain/doorbell';
import { Batch, BLOCK_BYTES, blocksFor, Control, Deque, Extent, MAX_EXTENT_BLOCKS, NONE } from '../layout';
import { Locker, StrandedLockError } from '../locker';
import { Pool } from '../memory/pool';
import { Append, BatchWriter, RecordSize } from './batch-writer';
import type { Draft } from './draft';
import { createWriteRun, type Run, type WriteRun } from './run-writer';
import { type AppendShort, createAppendShort } from './short-append';

export interface WriterIdentity {
  /** Tags its locks and uncommitted blocks. Reused after its death. */
  slot: number;
  /** Marks its records, which outlive it. Never reused, and never 0. */
  writer: number;
}

/** A batch is expected to be up to this multiple of the last. */
const HEADROOM = 1.25;

export const blocksNeededBy = (draft: Draft): number =>
  blocksFor(draft.bodyBytes + RecordSize.maxOverheadBytes);

/**
 * One thread's segmented append: `tryAppend` locks a deque and tries its open batch; if that fails,
 * `appendWithMemory` takes blocks with no deque lock held, then locks and tries again.
 * `generation` is the value of `Control.generation` under which the record was routed.
 */
export class Accumulator {
  readonly writer: number;
  readonly locker: Locker;
  readonly pool: Pool;
  readonly batches: BatchWriter;
  readonly appendShort: AppendShort;
  readonly #writeRun: WriteRun;
  readonly #words: Int32Array;

  constructor(
    arena: Arena,
    identity: WriterIdentity,
    private readonly batchBytes: number,
  ) {
    this.#words = arena.words;
    this.writer = identity.writer;
    this.locker = new Locker(arena, identity.slot);
    this.pool = new Pool(arena, this.locker);
    this.batches = new BatchWriter(arena, identity.writer, batchBytes);
    this.#writeRun = createWriteRun(arena, identity.writer, batchBytes);
    this.appendShort = createAppendShort(arena, {
      locker: this.locker,
      writer: identity.writer,
      batchBytes,
      mark: this.batches.markInPlace,
      handOver: (deque) => this.#handOver(deque),
    });
  }

  tryAppend(deque: number, draft: Draft, generation: number): Append {
    const words = this.#words;
    let sealed = false;
    let result: Append;
    this.locker.lockCounted(deque + Deque.lock);
    try {
      result =
        words[Control.generation] === generation ? this.batches.writeInPlace(deque, draft) : Append.stale;
      if (result === Append.needsBatch) sealed = sealOpenBatch(this.#words, deque);
    } finally {
      this.#unlock(deque);
    }
    if (sealed) announce(words, deque, Ring.urgent);
    return result;
  }

  /** Returns how many of the run's values were written. */
  tryAppendRun(deque: number, model: Draft, headers: Uint8Array, run: Run, generation: number): number {
    this.locker.lockCounted(deque + Deque.lock);
    try {
      return this.#words[Control.generation] === generation ? this.#writeRun(deque, model, headers, run) : 0;
    } finally {
      this.#unlock(deque);
    }
  }

  /** The draft must be measured exactly. Returns `done`, `stale` or `noRoom`. */
  appendWithMemory(deque: number, draft: Draft, generation: number): Append {
    const words = this.#words;
    const chain = this.pool.take(
      words[deque + Deque.share],
      blocksNeededBy(draft),
      this.blocksWanted(deque, draft),
    );
    if (chain === NONE) {
      Atomics.store(words, Control.starved, 1);
      ring(words, Ring.urgent);
      return Append.noRoom;
    }
    let result = Append.stale;
    let sealed = false;
    try {
      const body = words[chain + Extent.next] === NONE ? null : draft.encodeBody();
      this.locker.lockCounted(deque + Deque.lock);
      try {
        // Another thread may have made room since the first try.
        const secondTry =
          words[Control.generation] === generation ? this.batches.writeInPlace(deque, draft) : Append.stale;
        if (secondTry === Append.needsExtent) this.batches.extendBatch(deque, chain, draft, body);
        if (secondTry === Append.needsBatch) {
          sealed = sealOpenBatch(this.#words, deque);
          this.batches.startBatch(deque, chain, draft, body);
        }
        result = secondTry;
      } finally {
        this.#unlock(deque);
      }
    } finally {
      if (result !== Append.needsExtent && result !== Append.needsBatch) this.#giveBack(chain);
    }
    if (result === Append.needsBatch) announce(words, deque, sealed ? Ring.urgent : Ring.opened);
    return result === Append.stale ? result : Append.done;
  }

  /** A batch starts with as much as the last one had, and then doubles, in whole records. Reads without the lock: it is only a guess. */
  blocksWanted(deque: number, draft: Draft): number {
    const words = this.#words;
    const recordBytes = draft.bodyBytes + RecordSize.maxOverheadBytes;
    const tail = words[deque + Deque.openTag] === 0 ? NONE : words[deque + Deque.tail];
    const soFar = tail === NONE ? 0 : words[tail + Batch.bytes];
    const growth = Math.max(soFar, Math.ceil(HEADROOM * words[deque + Deque.lastBytes]) - soFar);
    const bytes = Math.min(growth, this.batchBytes - soFar + recordBytes, MAX_EXTENT_BLOCKS * BLOCK_BYTES);
    return blocksFor(bytes - (bytes % recordBytes));
  }

  #giveBack(chain: number): void {
    try {
      this.pool.giveBack(chain);
    } catch (error) {
      // The record may be in its batch, so the append must not fail. The blocks keep our tag, and end with us.
      if (!(error instanceof StrandedLockError)) throw error;
    }
    // A waiter may have been refused because of these blocks.
    ring(this.#words, Ring.urgent);
  }

  #unlock(deque: number): void {
    if (!unlockUnlessRequested(this.#words, deque + Deque.lock, this.locker.slot)) this.#handOver(deque);
  }

  /** The sender found the lock taken and will not wait for it, so the owner detaches the batches for it. */
  #handOver(deque: number): void {
    const words = this.#words;
    // The commit store. Until the next one, both words name the same batches.
    words[deque + Deque.handedOver] = words[deque + Deque.head];
    emptyDeque(words, deque);
    unlock(words, deque + Deque.lock);
    announce(words, deque, Ring.urgent);
  }
}
