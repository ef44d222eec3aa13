import { MalformedError, type Reader } from './reader';
import { byteLengthOf, type Writer } from './writer';

/** One version of one API. Flexible versions have compact lengths and tagged fields. */
export interface Dialect {
  readonly version: number;
  readonly flexible: boolean;
}

/** How a value travels. Encoding may accept more (`Input`) than decoding gives (`Value`). */
export interface WireType<Value, Input = Value> {
  read(reader: Reader, dialect: Dialect): Value;
  write(writer: Writer, value: Input, dialect: Dialect): void;
  /** The value of a field that is absent and declares no default. */
  zero(): Value;
}

/** A type that starts with a length, and so can also be null. */
interface SizedType<Value, Input = Value> extends WireType<Value, Input> {
  readonly orNull: WireType<Value | null, Input | null>;
}

function fixed<Value>(
  zero: Value,
  read: (reader: Reader) => Value,
  write: (writer: Writer, value: Value) => void,
): WireType<Value> {
  return { read, write, zero: () => zero };
}

export const int8 = fixed(
  0,
  (reader) => reader.int8(),
  (writer, value) => writer.int8(value),
);
export const int16 = fixed(
  0,
  (reader) => reader.int16(),
  (writer, value) => writer.int16(value),
);
export const int32 = fixed(
  0,
  (reader) => reader.int32(),
  (writer, value) => writer.int32(value),
);
export const int64 = fixed(
  0,
  (reader) => reader.int64(),
  (writer, value) => writer.int64(value),
);
export const bigInt64 = fixed(
  0n,
  (reader) => reader.bigInt64(),
  (writer, value) => writer.bigInt64(value),
);
export const boolean = fixed(
  false,
  (reader) => reader.int8() !== 0,
  (writer, value) => writer.int8(value ? 1 : 0),
);

const UUID_BYTES = 16;
const ZERO_UUID = '00'.repeat(UUID_BYTES);

/** 32 hex digits, or null for the zero id. */
export const uuid = fixed<string | null>(
  null,
  (reader) => {
    const digits = reader.text(UUID_BYTES, 'hex');
    return digits === ZERO_UUID ? null : digits;
  },
  (writer, value) => writer.text(value ?? ZERO_UUID, UUID_BYTES, 'hex'),
);

const NULL_LENGTH = -1;

interface Content<Value, Input> {
  /** The length's type in versions that are not flexible. */
  prefix: WireType<number>;
  zero(): Value;
  lengthOf(value: Input): number;
  read(reader: Reader, length: number, dialect: Dialect): Value;
  write(writer: Writer, value: Input, length: number, dialect: Dialect): void;
}

function sized<Value, Input>(content: Content<Value, Input>): SizedType<Value, Input> {
  function read(reader: Reader, dialect: Dialect): Value | null {
    const length = dialect.flexible ? reader.unsignedVarint() - 1 : content.prefix.read(reader, dialect);
    if (length === NULL_LENGTH) return null;
    // Every element takes a byte at least, so a false count is refused before anything is allocated.
    if (length < 0 || length > reader.remaining) {
      throw new MalformedError(`A field claims a length of ${length}; ${reader.remaining} bytes remain.`);
    }
    return content.read(reader, length, dialect);
  }

  function write(writer: Writer, value: Input | null, dialect: Dialect): void {
    const length = value === null ? NULL_LENGTH : content.lengthOf(value);
    if (dialect.flexible) writer.unsignedVarint(length + 1);
    else content.prefix.write(writer, length, dialect);
    if (value !== null) content.write(writer, value, length, dialect);
  }

  return {
    zero: content.zero,
    write,
    read(reader, dialect) {
      const value = read(reader, dialect);
      if (value === null) throw new MalformedError('A field that cannot be null is null.');
      return value;
    },
    orNull: { read, write, zero: () => null },
  };
}

export const string = sized<string, string>({
  prefix: int16,
  zero: () => '',
  lengthOf: (value) => Buffer.byteLength(value),
  read: (reader, length) => reader.text(length),
  write: (writer, value, length) => writer.text(value, length),
});

export const bytes = sized<Buffer, Uint8Array>({
  prefix: int32,
  zero: () => Buffer.alloc(0),
  lengthOf: (value) => value.length,
  read: (reader, length) => reader.bytes(length),
  write: (writer, value) => writer.copy(value),
});

/** Record batches. Decoding copies nothing, and encoding copies only small chunks. */
export const records = sized<Buffer, readonly Uint8Array[]>({
  prefix: int32,
  zero: () => Buffer.alloc(0),
  lengthOf: byteLengthOf,
  read: (reader, length) => reader.bytes(length),
  write: (writer, chunks) => writer.refer(chunks),
}).orNull;

export function array<Value, Input>(element: WireType<Value, Input>): SizedType<Value[], readonly Input[]> {
  return sized<Value[], readonly Input[]>({
    prefix: int32,
    zero: () => [],
    lengthOf: (values) => values.length,
    read(reader, count, dialect) {
      reader.admitElements(count);
      const values = new Array<Value>(count);
      for (let i = 0; i < count; i++) values[i] = element.read(reader, dialect);
      return values;
    },
    write(writer, values, count, dialect) {
      for (let i = 0; i < count; i++) element.write(writer, values[i], dialect);
    },
  });
}
