import { Reader } from './reader';
import { array, type Dialect, type WireType } from './wire-types';
import { byteLengthOf, Writer } from './writer';

interface Presence<Value> {
  /** The first and last versions that carry the field. */
  since?: number;
  until?: number;
  /** Makes it a tagged field. Declare tags in ascending order, as they must travel. */
  tag?: number;
  default?: Value;
}

/** A field that some messages lack. It may be left out when encoding, and decodes to its default. */
interface Field<Value, Input> extends WireType<Value, Input> {
  readonly presence: Presence<Value>;
}

export function field<Value, Input>(
  type: WireType<Value, Input>,
  presence: Presence<NoInfer<Value>>,
): Field<Value, Input> {
  return { read: type.read, write: type.write, zero: () => presence.default ?? type.zero(), presence };
}

export type Shape = Record<string, WireType<unknown, never>>;
type InputOf<Type> = Type extends WireType<unknown, infer Input> ? Input : never;
type OptionalNames<S> = { [Name in keyof S]: S[Name] extends { presence: object } ? Name : never }[keyof S];
type Flat<T> = { [Name in keyof T]: T[Name] } & {};

export type StructValue<S extends Shape> = Flat<{ [Name in keyof S]: ReturnType<S[Name]['zero']> }>;
export type StructInput<S extends Shape> = Flat<
  { [Name in Exclude<keyof S, OptionalNames<S>>]: InputOf<S[Name]> } & {
    [Name in OptionalNames<S>]?: InputOf<S[Name]>;
  }
>;

/** One field in one version. All have the same properties, so that the loops below see one kind of object. */
interface Member extends WireType<unknown> {
  name: string;
  tag: number | undefined;
  /** Whether the field stands in the fixed part of this version. */
  isInline: boolean;
  isTagged: boolean;
}

function membersAt(shape: Shape, version: number): Member[] {
  return Object.entries(shape).map(([name, type]) => {
    const { since = 0, until = Infinity, tag } = (type as Partial<Field<unknown, never>>).presence ?? {};
    const isPresent = since <= version && version <= until;
    const isTagged = isPresent && tag !== undefined;
    const { read, write, zero } = type as WireType<unknown>;
    return { name, read, write, zero, tag, isInline: isPresent && !isTagged, isTagged };
  });
}

type Values = Record<string, unknown>;

/** A quiet service runs this in the interpreter, where `for…of` costs more than reading a field. */
export function struct<S extends Shape>(shape: S): WireType<StructValue<S>, StructInput<S>> {
  const byVersion: Member[][] = [];

  return {
    zero() {
      const value: Values = {};
      for (const name in shape) value[name] = shape[name].zero();
      return value as StructValue<S>;
    },
    read(reader, dialect) {
      byVersion[dialect.version] ??= membersAt(shape, dialect.version);
      const members = byVersion[dialect.version];
      const value: Values = {};
      for (let i = 0; i < members.length; i++) {
        const member = members[i];
        value[member.name] = member.isInline ? member.read(reader, dialect) : member.zero();
      }
      const tagCount = dialect.flexible ? reader.unsignedVarint() : 0;
      if (tagCount > 0) readTags(reader, tagCount, members, value, dialect);
      return value as StructValue<S>;
    },
    write(writer, input, dialect) {
      byVersion[dialect.version] ??= membersAt(shape, dialect.version);
      const members = byVersion[dialect.version];
      const values = input as Values;
      let tagCount = 0;
      for (let i = 0; i < members.length; i++) {
        const member = members[i];
        const value = values[member.name];
        if (member.isInline) member.write(writer, value === undefined ? member.zero() : value, dialect);
        else if (member.isTagged && value !== undefined) tagCount++;
      }
      if (dialect.flexible) writer.unsignedVarint(tagCount);
      if (tagCount > 0) writeTags(writer, members, values, dialect);
    },
  };
}

export function arrayOf<S extends Shape>(shape: S) {
  return array(struct(shape));
}

function readTags(reader: Reader, count: number, members: Member[], value: Values, dialect: Dialect): void {
  for (let i = 0; i < count; i++) {
    const tag = reader.unsignedVarint();
    const length = reader.unsignedVarint();
    const member = members.find((candidate) => candidate.isTagged && candidate.tag === tag);
    if (member) value[member.name] = member.read(new Reader(reader.bytes(length)), dialect);
    else reader.skip(length);
  }
}

function writeTags(writer: Writer, members: Member[], values: Values, dialect: Dialect): void {
  for (const { name, write, tag, isTagged } of members) {
    if (!isTagged || values[name] === undefined) continue;
    const content = new Writer();
    write(content, values[name], dialect);
    const chunks = content.finish();
    writer.unsignedVarint(tag as number);
    writer.unsignedVarint(byteLengthOf(chunks));
    for (const chunk of chunks) writer.copy(chunk);
  }
}
