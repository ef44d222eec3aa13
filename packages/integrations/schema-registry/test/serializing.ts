import { inspect } from 'node:util';
import { createRegistry } from 'millrace/schema-registry';
import { expect } from 'vitest';

export const HEADER = [0, 1, 2, 3, 0x84];
/** A value that no error may quote. */
export const PRIVATE = 'private-text';

/** Has no property of its own. */
export class Hidden {
  #text = PRIVATE;
  get text() {
    return this.#text;
  }
}

export const serializer = (format, schema, options = {}) =>
  createRegistry()[format]({ id: 0x01020384, schema, ...options });

export const hexOf = (bytes) => bytes.toString('hex', HEADER.length);

export function expectHex(serialize, cases) {
  for (const [value, hex] of cases)
    expect(hexOf(serialize(value)), inspect(value)).toBe(hex.replaceAll(' ', ''));
}

export function expectMismatches(serialize, cases) {
  for (const [value, path] of cases) {
    let error: unknown;
    try {
      serialize(value);
    } catch (thrown) {
      error = thrown;
    }
    expect(error, inspect(value)).toMatchObject({ code: 'SCHEMA_MISMATCH', path });
    expect(inspect(error, { depth: null })).not.toContain(PRIVATE);
  }
}
