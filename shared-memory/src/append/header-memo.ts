import { Draft } from './draft';
import { type EncodedHeaders, Encoding, type Field } from './encoding';

/** Encoding them apart costs as much as this many records save. */
const REPEATS_BEFORE_ENCODING = 8;
/** A null key and a null value. */
const EMPTY_FIELDS_BYTES = 2;

type Pair = [name: unknown, value: unknown];

/** Never changed, since a getter may send a record with other headers while these are being compared. */
interface Known extends EncodedHeaders {
  readonly fields: Field[];
  readonly pairs: Pair[];
}

/** Records of one topic often carry the same text headers. Those are encoded once, and then copied. */
export class HeaderMemo {
  #fields: Field[] = [];
  #count = 0;
  #repeats = 0;
  #known: Known | null = null;

  /** Null if the draft's headers must be encoded afresh. */
  recall({ headers, headerFields }: Draft): EncodedHeaders | null {
    const fields = this.#fields;
    let isSame = headerFields === this.#count;
    for (let index = 0; isSame && index < headerFields; index++) isSame = headers[index] === fields[index];
    if (!isSame) this.#remember(headers, headerFields);
    else if (this.#known === null && ++this.#repeats === REPEATS_BEFORE_ENCODING) this.#encode();
    return this.#known;
  }

  /**
   * For headers as a user wrote them, unchecked. Returns them unread, or else pairs to use in their place,
   * so that no getter runs twice.
   */
  read(headers: unknown): unknown {
    const known = this.#known;
    if (known === null || typeof headers !== 'object' || headers === null || Symbol.iterator in headers)
      return headers;
    const { fields } = known;
    let at = 0;
    let others: Pair[] | null = null;
    for (const name in headers) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 folds this test into the loop, but calls `Object.hasOwn`.
      if (!Object.prototype.hasOwnProperty.call(headers, name)) continue;
      const value = (headers as Record<string, unknown>)[name];
      if (others === null && name === fields[at] && value === fields[at + 1]) at += 2;
      else {
        others ??= known.pairs.slice(0, at >> 1);
        others.push([name, value]);
      }
    }
    return others ?? (at === fields.length ? known.pairs : known.pairs.slice(0, at >> 1));
  }

  /** For a result of `read`. Null unless it is the headers that are encoded now. */
  encodingOf(headers: unknown): EncodedHeaders | null {
    const known = this.#known;
    return known !== null && known.pairs === headers ? known : null;
  }

  #remember(headers: Field[], count: number): void {
    for (let index = 0; index < count; index++) this.#fields[index] = headers[index];
    this.#count = count;
    this.#repeats = 0;
    this.#known = null;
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
    this.#known = {
      view: new DataView(padded.buffer),
      bytes: padded.subarray(0, bytes.length),
      length: bytes.length,
      fields,
      pairs: Array.from(
        { length: fields.length >> 1 },
        (_, at): Pair => [fields[2 * at], fields[2 * at + 1]],
      ),
    };
  }
}
