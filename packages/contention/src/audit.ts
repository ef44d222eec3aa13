import { Value } from './records';

/** How many of a writer's records were found whole, and the sum of their numbers modulo 2^32. */
export interface Found {
  records: number;
  sum: number;
}

/** A value's length is written as a varint of two bytes, and after the value comes a count of no headers. */
const VALUE_LENGTH = 0x01c8;

/** Reads every drained record, as the sender's checksum would, and notes whose it is. */
export class Audit {
  /** By the writer's number, less one. */
  readonly #found: Found[];
  #bytes = Buffer.alloc(0);

  constructor(writers: number) {
    this.#found = Array.from({ length: writers }, () => ({ records: 0, sum: 0 }));
  }

  /** Returns what has been found since the last call. */
  takeFound(): Found[] {
    return this.#found.splice(0, Infinity, ...this.#found.map(() => ({ records: 0, sum: 0 })));
  }

  /** Throws unless the chunks are `count` whole records in Kafka's format. */
  read(chunks: Buffer[], count: number): void {
    let end = 0;
    for (const chunk of chunks) end += chunk.length;
    if (end > this.#bytes.length) this.#bytes = Buffer.allocUnsafeSlow(2 * end);
    const bytes = this.#bytes;
    let at = 0;
    for (const chunk of chunks) at += chunk.copy(bytes, at);

    const view = new DataView(bytes.buffer);
    at = 0;
    for (let left = count; left > 0; left--) {
      // Each record begins with its length, which for these records is a varint of two bytes.
      const length = ((bytes[at] & 0x7f) | (bytes[at + 1] << 7)) >> 1;
      at += 2 + length;
      if (length <= Value.bytes || at > end || !this.#note(view, at - 1 - Value.bytes)) throw torn();
    }
    if (at !== end) throw torn();
  }

  /** Returns false if the value is not one that a writer made. */
  #note(view: DataView, at: number): boolean {
    const writer = view.getUint8(at + Value.filling);
    const number = view.getInt32(at + Value.number, true);
    const filling = Math.imul(writer, 0x01010101);
    let differences = view.getUint16(at - 2, true) ^ VALUE_LENGTH;
    differences |= view.getInt32(at + Value.numberAgain, true) ^ number;
    for (let offset = Value.filling; offset < Value.numberAgain; offset += 4)
      differences |= view.getInt32(at + offset, true) ^ filling;
    if (differences !== 0 || writer < 1 || writer > this.#found.length) return false;
    const found = this.#found[writer - 1];
    found.records++;
    found.sum = (found.sum + number) | 0;
    return true;
  }
}

const torn = (): Error => new Error('A record was torn: two threads were inside one lock at once.');

/** Throws unless the records numbered from 0 up to each writer's count were found, each once. */
export function checkNoneLost(written: number[], found: Found[]): void {
  for (const [index, count] of written.entries()) {
    const sum = Number(BigInt.asIntN(32, (BigInt(count) * BigInt(count - 1)) / 2n));
    if (found[index].records === count && found[index].sum === sum) continue;
    throw new Error(
      `Records were lost or repeated: thread ${index + 1} wrote ${count}, and ${found[index].records} were found. ` +
        'Two threads were inside one lock at once.',
    );
  }
}
