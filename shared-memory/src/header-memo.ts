import { Draft } from './draft';
import { type EncodedHeaders, Encoding, type Field } from './encoding';

/** Encoding them apart costs as much as this many records save. */
const REPEATS_BEFORE_ENCODING = 8;
/** A null key and a null value. */
const EMPTY_FIELDS_BYTES = 2;

/** Records of one topic often carry the same text headers. Those are encoded once, and then copied. */
export class HeaderMemo {
  #fields: Field[] = [];
  #count = 0;
  #repeats = 0;
  #encoded: EncodedHeaders | null = null;

  /** Null if the draft's headers must be encoded afresh. */
  recall({ headers, headerFields }: Draft): EncodedHeaders | null {
    const fields = this.#fields;
    let isSame = headerFields === this.#count;
    for (let index = 0; isSame && index < headerFields; index++) isSame = headers[index] === fields[index];
    if (!isSame) this.#remember(headers, headerFields);
    else if (this.#encoded === null && ++this.#repeats === REPEATS_BEFORE_ENCODING) this.#encode();
    return this.#encoded;
  }

  /** For headers as a user wrote them, unchecked. Null unless they are an object with just the encoded fields. */
  recallObject(headers: unknown): EncodedHeaders | null {
    const encoded = this.#encoded;
    if (encoded === null || typeof headers !== 'object' || headers === null || Symbol.iterator in headers)
      return null;
    const fields = this.#fields;
    let at = 0;
    for (const name in headers) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 folds this test into the loop, but calls `Object.hasOwn`.
      if (!Object.prototype.hasOwnProperty.call(headers, name)) continue;
      if (name !== fields[at] || (headers as Record<string, unknown>)[name] !== fields[at + 1]) return null;
      at += 2;
    }
    // A getter may have sent a record with other headers.
    return at === this.#count && encoded === this.#encoded ? encoded : null;
  }

  #remember(headers: Field[], count: number): void {
    for (let index = 0; index < count; index++) this.#fields[index] = headers[index];
    this.#count = count;
    this.#repeats = 0;
    this.#encoded = null;
  }

  #encode(): void {
    const fields = this.#fields.slice(0, this.#count);
    // The same buffer may hold other bytes next time.
    if (fields.some((field) => typeof field === 'object' && field !== null)) return;
    const draft = new Draft();
    for (const field of fields) draft.headers[draft.headerFields++] = field;
    const bytes = draft.encodeBody().subarray(EMPTY_FIELDS_BYTES);
    const padded = new Uint8Array(bytes.length + Encoding.strideBytes);
    padded.set(bytes);
    this.#encoded = {
      view: new DataView(padded.buffer),
      bytes: padded.subarray(0, bytes.length),
      length: bytes.length,
    };
  }
}
