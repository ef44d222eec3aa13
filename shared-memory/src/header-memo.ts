import { Draft, type EncodedHeaders } from './draft';
import { Encoding, type Field } from './encoding';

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
    const bytes = new Uint8Array(draft.encodeBody().subarray(EMPTY_FIELDS_BYTES));
    const { length } = bytes;
    if (length >= Encoding.shortCopyBytes) this.#encoded = { view: new DataView(bytes.buffer), length };
  }
}
