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

interface Member {
  name: string;
  type: WireType<unknown>;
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
    return { name, type: type as WireType<unknown>, tag, isInline: isPresent && !isTagged, isTagged };
  });
}

type Values = Record<string, unknown>;

export function struct<S extends Shape>(shape: S): WireType<StructValue<S>, StructInput<S>> {
  const byVersion: Member[][] = [];
  const membersOf = ({ version }: Dialect): Member[] => {
    byVersion[version] ??= membersAt(shape, version);
    return byVersion[version];
  };

  return {
    zero() {
      const value: Values = {};
      for (const name in shape) value[name] = shape[name].zero();
      return value as StructValue<S>;
    },
    read(reader, dialect) {
      const members = membersOf(dialect);
      const value: Values = {};
      for (const { name, type, isInline } of members) {
        value[name] = isInline ? type.read(reader, dialect) : type.zero();
      }
      if (dialect.flexible) readTags(reader, members, value, dialect);
      return value as StructValue<S>;
    },
    write(writer, input, dialect) {
      const members = membersOf(dialect);
      const values = input as Values;
      let tagCount = 0;
      for (const { name, type, isInline, isTagged } of members) {
        const value = values[name];
        if (isInline) type.write(writer, value === undefined ? type.zero() : value, dialect);
        else if (isTagged && value !== undefined) tagCount++;
      }
      if (dialect.flexible) writer.unsignedVarint(tagCount);
      if (tagCount > 0) writeTags(writer, members, values, dialect);
    },
  };
}

export function arrayOf<S extends Shape>(shape: S) {
  return array(struct(shape));
}

function readTags(reader: Reader, members: Member[], value: Values, dialect: Dialect): void {
  for (let count = reader.unsignedVarint(); count > 0; count--) {
    const tag = reader.unsignedVarint();
    const length = reader.unsignedVarint();
    const member = members.find((candidate) => candidate.isTagged && candidate.tag === tag);
    if (member) value[member.name] = member.type.read(new Reader(reader.bytes(length)), dialect);
    else reader.skip(length);
  }
}

function writeTags(writer: Writer, members: Member[], values: Values, dialect: Dialect): void {
  for (const { name, type, tag, isTagged } of members) {
    if (!isTagged || values[name] === undefined) continue;
    const content = new Writer();
    type.write(content, values[name], dialect);
    const chunks = content.finish();
    writer.unsignedVarint(tag as number);
    writer.unsignedVarint(byteLengthOf(chunks));
    for (const chunk of chunks) writer.copy(chunk);
  }
}
