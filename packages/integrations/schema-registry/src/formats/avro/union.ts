// A branch is chosen by the kind of the value, or by name. No conversion is tried to see whether it succeeds,
// because many succeed with anything: `new Date` takes a null, and the text "order 12".
import { type Fields, hasFields, Mismatch, refuse, within } from '../mismatch';
import { writeZigzag32 } from '../scalars';
import type { Slab, Write } from '../slab';
import { standardOf } from './logical-types';
import { type AvroType, branchName, shortName } from './schema';

export interface Branch {
  type: AvroType;
  write: Write;
  /** It has a conversion of the program's, which may take any kind of value. */
  isCustom: boolean;
}

/** The kind of JavaScript value that a type takes, where that is not the type's own name. */
const KINDS: Record<string, string> = {
  ...{ int: 'number', long: 'number', float: 'number', double: 'number', enum: 'string' },
  ...{ fixed: 'bytes', record: 'object', map: 'object' },
};

function kindOf(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value !== 'object') return typeof value;
  if (Array.isArray(value)) return 'array';
  if (value instanceof Date) return 'date';
  return value instanceof Uint8Array ? 'bytes' : 'object';
}

/** The branch for each kind of value, or undefined if two take the same kind. */
function indexesByKind(branches: Branch[]): Map<string, number> | undefined {
  const indexes = new Map<string, number>();
  const plain = [...branches.entries()].filter(([, branch]) => !branch.isCustom);
  for (const [index, { type }] of plain) {
    const kind = KINDS[type.kind] ?? type.kind;
    if (indexes.has(kind)) return undefined;
    indexes.set(kind, index);
    if (type.kind === 'long') indexes.set('bigint', index);
  }
  // A branch that stores the value as it is comes before one that converts it.
  for (const [index, { type }] of plain) {
    const kind = standardOf(type)?.takes;
    if (kind && !indexes.has(kind)) indexes.set(kind, index);
  }
  return indexes;
}

/** The branch for each full name, and for each short name that only one has. */
function indexesByName(branches: Branch[]): Map<string, number> {
  const names = branches.map(({ type }) => branchName(type));
  const shortNames = names.map(shortName);
  const unique = [...shortNames.entries()].filter(
    ([, name]) => shortNames.indexOf(name) === shortNames.lastIndexOf(name),
  );
  return new Map([...unique, ...names.entries()].map(([index, name]) => [name, index]));
}

function soleKey(value: Fields): string | undefined {
  let sole: string | undefined;
  for (const key in value) {
    if (sole !== undefined) return undefined;
    sole = key;
  }
  return sole;
}

/** Takes `{ branch: value }`, as in Avro's JSON. Where the branches differ in kind, it also takes the value bare. */
export function unionWriter(branches: Branch[], alwaysWraps: boolean): Write {
  const names = branches.map(({ type }) => branchName(type));
  const wrappedForms = names.map((name) => (name === 'null' ? name : `{ "${name}": ... }`)).join(' or ');
  const byName = indexesByName(branches);
  const writers = branches.map(({ write }) => write);

  function writeWrapped(value: Fields, key: string, slab: Slab, at: number): number {
    const index = byName.get(key) as number;
    try {
      return writers[index](value[key], slab, writeZigzag32(index, slab, at));
    } catch (thrown) {
      throw within(key, thrown);
    }
  }

  const byKind = alwaysWraps ? undefined : indexesByKind(branches);
  if (!byKind) {
    const nullIndex = names.indexOf('null');
    return (value, slab, at) => {
      if (value === null && nullIndex >= 0) return writeZigzag32(nullIndex, slab, at);
      const key = hasFields(value) ? soleKey(value) : undefined;
      if (key === undefined || !byName.has(key)) refuse(wrappedForms, value);
      return writeWrapped(value as Fields, key, slab, at);
    };
  }

  const objectType = branches[byKind.get('object') ?? -1]?.type;
  const fieldNames = new Set(objectType?.kind === 'record' ? objectType.fields.map(({ name }) => name) : []);
  /** A key of a map, or a field of the record, is never read as the name of a branch. */
  const isKept = (key: string) => objectType?.kind === 'map' || fieldNames.has(key);
  const customs = [...branches.keys()].filter((index) => branches[index].isCustom);
  const hasCustomObject = customs.some((index) => KINDS[branches[index].type.kind] === 'object');

  /** Beside a conversion, an instance of a class, or an object with none of the record's fields, may be for either. */
  const couldBeCustom = (value: Fields) =>
    hasCustomObject ||
    (!(value instanceof Map) && (Object.getPrototypeOf(value) ?? Object.prototype) !== Object.prototype) ||
    (objectType.kind === 'record' && !Object.keys(value).some(isKept));

  const converted = branches.map(({ type }) => standardOf(type)?.takes);
  const remedy = objectType?.kind === 'map' ? ', with the option wrapUnions' : '';

  function indexBesideCustoms(value: unknown, kind: string, plain: number | undefined): number | undefined {
    if (kind === 'null' || kind === 'undefined') return plain;
    if (plain === undefined && customs.length === 1) return customs[0];
    if (plain !== undefined) {
      // If both a standard conversion and the program's could take the value, neither is preferred.
      const isAmbiguous = kind === 'object' ? couldBeCustom(value as Fields) : converted[plain] === kind;
      if (!isAmbiguous) return plain;
    }
    throw new Mismatch(`could belong to more than one branch, so it must be ${wrappedForms}${remedy}`);
  }

  return (value, slab, at) => {
    const kind = kindOf(value);
    if (kind === 'object') {
      const key = soleKey(value as Fields);
      if (key !== undefined && byName.has(key) && !isKept(key))
        return writeWrapped(value as Fields, key, slab, at);
    }
    let index = byKind.get(kind);
    if (customs.length > 0) index = indexBesideCustoms(value, kind, index);
    if (index === undefined) refuse(names.join(' or '), value);
    return writers[index](value, slab, writeZigzag32(index, slab, at));
  };
}
