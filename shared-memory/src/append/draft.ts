import type { ByteView } from '../arena';
import { Placement } from '../layout';
import {
  copyInto,
  type EncodedHeaders,
  Encoding,
  type Field,
  fieldBytes,
  fieldLength,
  NULL_LENGTH,
  type Target,
  varintBytes,
  writeField,
  writeVarint,
} from './encoding';

/**
 * A record on its way into the arena. It holds plain values only, so that no user code runs under a
 * lock, and is reused, so that an append allocates nothing. The body is the key, value and headers.
 */
export class Draft {
  key: Field = null;
  value: Field = null;
  /** Names and values in turn. Only the first `headerFields` count. */
  readonly headers: Field[] = [];
  headerFields = 0;
  /** The same headers from a `HeaderMemo`, or null. */
  encodedHeaders: EncodedHeaders | null = null;
  timestamp = 0.5;
  /** See `Batch.tag`, `Mark.ticket` and `Mark.placement`. */
  tag = 1;
  ticket = 0;
  placement: number = Placement.decided;
  bodyBytes = 0;
  /** False while `bodyBytes` rests on the guess that every text is ASCII. */
  exact = false;

  #keyLength = -1;
  #valueLength = -1;
  readonly #headerLengths: number[] = [];
  #ownBody: Uint8Array | null = null;

  /** Call after setting the fields. */
  measure(exact: boolean): void {
    this.exact = exact;
    this.#keyLength = fieldLength(this.key, exact);
    this.#valueLength = fieldLength(this.value, exact);
    const headerBytes = this.headerFields === 0 ? 1 : this.#measureHeaders(exact);
    this.bodyBytes = fieldBytes(this.#keyLength) + fieldBytes(this.#valueLength) + headerBytes;
  }

  /** Returns the end, or `Encoding.mismeasured`. May scribble on `Encoding.slackBytes` beyond the end. */
  writeBody(target: Target, start: number): number {
    if (this.#ownBody !== null) {
      copyInto(target.bytes, start, this.#ownBody);
      return start + this.bodyBytes;
    }
    let at = start + 1;
    if (this.key === null) target.bytes[start] = NULL_LENGTH;
    else at = writeField(target, start, this.key, this.#keyLength);
    if (at >= 0) at = writeField(target, at, this.value, this.#valueLength);
    if (at < 0) return at;
    if (this.headerFields > 0) return this.#writeHeaders(target, at);
    target.bytes[at] = 0;
    return at + 1;
  }

  /** The body in private memory. */
  encodeBody(): Uint8Array {
    if (this.#ownBody !== null) return this.#ownBody;
    if (!this.exact) this.measure(true);
    const bytes = Buffer.allocUnsafe(this.bodyBytes + Encoding.slackBytes) as ByteView;
    this.writeBody({ bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) }, 0);
    return bytes.subarray(0, this.bodyBytes);
  }

  /** Lets go of the caller's buffers, for a record that must wait. The draft cannot be reused afterwards. */
  takeCopy(): void {
    this.#ownBody = this.encodeBody();
    this.key = null;
    this.value = null;
    this.headers.length = 0;
    this.#headerLengths.length = 0;
  }

  #writeHeaders(target: Target, start: number): number {
    const encoded = this.encodedHeaders;
    if (encoded !== null) {
      copyInto(target.bytes, start, encoded.bytes);
      return start + encoded.length;
    }
    let at = writeVarint(target.bytes, start, this.headerFields >> 1);
    for (let index = 0; index < this.headerFields && at >= 0; index++) {
      at = writeField(target, at, this.headers[index], this.#headerLengths[index]);
    }
    return at;
  }

  #measureHeaders(exact: boolean): number {
    if (this.encodedHeaders !== null) return this.encodedHeaders.length;
    let bytes = varintBytes(this.headerFields >> 1);
    for (let index = 0; index < this.headerFields; index++) {
      const length = fieldLength(this.headers[index], exact);
      this.#headerLengths[index] = length;
      bytes += fieldBytes(length);
    }
    return bytes;
  }
}
