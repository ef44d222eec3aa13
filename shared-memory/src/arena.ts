import { Area, BLOCK_BYTES, Control, Extent, type Gauge, type State } from './layout';
import { FreeMap } from './memory/free-map';

/** Node's own UTF-8 writer, without the argument checks of `write`. */
export type ByteView = Buffer & { utf8Write(text: string, at: number, maxBytes: number): number };

const freeMapAt = (blockCount: number): number => Area.extents + blockCount * Extent.size;

function firstBlockByte(blockCount: number): number {
  const mapEnd = (freeMapAt(blockCount) + Math.ceil(blockCount / 32)) * 4;
  return Math.ceil(mapEnd / BLOCK_BYTES) * BLOCK_BYTES;
}

/** One thread's views of the shared memory. */
export class Arena {
  readonly words: Int32Array;
  readonly floats: Float64Array;
  readonly bytes: ByteView;
  readonly view: DataView;
  readonly blockCount: number;
  readonly freeMap: FreeMap;
  readonly #firstBlockByte: number;

  static create(bufferBytes: number): Arena {
    const blockCount = Math.floor(bufferBytes / BLOCK_BYTES);
    const buffer = new SharedArrayBuffer(firstBlockByte(blockCount) + blockCount * BLOCK_BYTES);
    const words = new Int32Array(buffer);
    words[Control.blockCount] = blockCount;
    words[Control.freeBlocks] = blockCount;
    const arena = new Arena(buffer);
    arena.freeMap.mark(0, blockCount, true);
    return arena;
  }

  constructor(readonly buffer: SharedArrayBuffer) {
    this.words = new Int32Array(buffer);
    this.floats = new Float64Array(buffer);
    this.bytes = Buffer.from(buffer) as ByteView;
    this.view = new DataView(buffer);
    this.blockCount = this.words[Control.blockCount];
    this.freeMap = new FreeMap(
      new Int32Array(buffer, freeMapAt(this.blockCount) * 4, Math.ceil(this.blockCount / 32)),
    );
    this.#firstBlockByte = firstBlockByte(this.blockCount);
  }

  get state(): State {
    return Atomics.load(this.words, Control.state);
  }

  /** States only advance. An append sees the new one if the sender has passed through its deque's lock since. */
  advance(state: State): void {
    for (let seen = this.state; seen < state; seen = this.state) {
      Atomics.compareExchange(this.words, Control.state, seen, state);
    }
    this.raiseGeneration();
  }

  /** Admits the records of this transaction, or with 0 of none. Appends see it as they see `advance`. */
  setOpenTransaction(transaction: number): void {
    Atomics.store(this.words, Control.openTransaction, transaction);
    this.raiseGeneration();
  }

  raiseGeneration(): void {
    Atomics.add(this.words, Control.generation, 1);
  }

  gauge(gauge: Gauge): number {
    return this.floats[Area.gauges / 2 + gauge];
  }

  setGauge(gauge: Gauge, value: number): void {
    this.floats[Area.gauges / 2 + gauge] = value;
  }

  addToGauge(gauge: Gauge, amount: number): void {
    this.floats[Area.gauges / 2 + gauge] += amount;
  }

  extentAt(block: number): number {
    return Area.extents + block * Extent.size;
  }

  blockOf(extent: number): number {
    return (extent - Area.extents) / Extent.size;
  }

  startOf(extent: number): number {
    return this.#firstBlockByte + this.blockOf(extent) * BLOCK_BYTES;
  }

  endOf(extent: number): number {
    return this.startOf(extent) + this.words[extent + Extent.blocks] * BLOCK_BYTES;
  }
}
