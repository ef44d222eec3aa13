// A program's own logical types and longs are classes of avsc. They only convert values here, because avsc's
// encoder changes some: it flips the sign of a long below -2^52, for one.
import type { Type, types } from 'avsc';
import { missingPackage } from '../format';
import { Mismatch, refuse } from '../mismatch';
import type { AvroType } from './schema';

/** Turns a value of the program's into one of the underlying type. */
export type Convert = (value: unknown) => unknown;
export type CustomTypes = Map<AvroType, Convert>;

/** Builds the schema in avsc with the program's options, and returns the conversions that they put in it. */
export async function customTypesIn(root: AvroType, options: { registry?: object }): Promise<CustomTypes> {
  const { default: avsc } = await import('avsc').catch((cause) => missingPackage('avsc', cause));
  const customs: CustomTypes = new Map();
  const visited = new Set<AvroType>();

  function visit(type: AvroType, built: Type): void {
    if (visited.has(type)) return;
    visited.add(type);
    const underlying = (built as types.LogicalType).underlyingType ?? built;
    const convert = conversionOf(built);
    if (convert) customs.set(type, convert);
    const { fields, types: branches, itemsType, valuesType } = underlying as Type & Parts;
    if ('fields' in type) for (const [at, field] of type.fields.entries()) visit(field.type, fields[at].type);
    if ('branches' in type) for (const [at, branch] of type.branches.entries()) visit(branch, branches[at]);
    if ('item' in type) visit(type.item, itemsType ?? valuesType);
  }

  // avsc adds the schema's types to `registry`, which belongs to the program.
  const registry = Object.assign(Object.create(null), options.registry);
  visit(
    root,
    avsc.Type.forSchema(toJson(root, new Set()) as Type, { ...options, registry, wrapUnions: true }),
  );
  return customs;
}

interface Parts {
  fields: { type: Type }[];
  types: Type[];
  itemsType: Type;
  valuesType: Type;
}

/** With every name in full and no defaults, which is a form that avsc reads as Java does. */
function toJson(type: AvroType, written: Set<AvroType>): unknown {
  const inner = (part: AvroType) => toJson(part, written);
  if (type.kind === 'union') return type.branches.map(inner);
  if (written.has(type)) return type.name;
  const json = { ...type.attributes };
  if (type.name) {
    written.add(type);
    Object.assign(json, { name: type.name, namespace: '' });
  }
  if ('fields' in type) json.fields = type.fields.map(({ name, type }) => ({ name, type: inner(type) }));
  if ('item' in type) json[type.kind === 'map' ? 'values' : 'items'] = inner(type.item);
  // Only a bare name finds a long that the program has put in `registry`.
  return json.type === undefined ? type.kind : json;
}

function conversionOf(built: Type): Convert | undefined {
  const { typeName } = built;
  if (typeName === 'abstract:long') return guarded(typeName, (value) => readLong(built.toBuffer(value)));
  if (!typeName.startsWith('logical:')) return undefined;
  const logical = built as Type & { underlyingType: Type; _toValue: Convert };
  const toUnderlying = guarded(typeName, (value) => logical._toValue(value));
  const next = conversionOf(logical.underlyingType);
  return next ? (value) => next(toUnderlying(value)) : toUnderlying;
}

/** A conversion never sees a null or a missing value, which `new Date` and `Number` would take for zero. */
function guarded(typeName: string, convert: Convert): Convert {
  return (value) => {
    if (value === null || value === undefined) refuse(typeName, value);
    let converted: unknown;
    try {
      converted = convert(value);
    } catch {
      // The conversion's own error may quote the value.
      throw new Mismatch(`was refused by the conversion of ${typeName}`);
    }
    return converted ?? refuse(typeName, value);
  };
}

function readLong(varint: Buffer): bigint {
  const zigzag = varint.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
  return (zigzag >> 1n) ^ -(zigzag & 1n);
}
