// Reads Avro schemas by the rules of Apache Avro for Java, which is what registries and most consumers run.
// avsc resolves some names otherwise, and refuses many schemas that a registry holds.
import { isDeepStrictEqual } from 'node:util';
import { type Fields, isObject } from '../mismatch';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'string', 'bytes'] as const;
export type Primitive = (typeof PRIMITIVES)[number];

export interface Field {
  name: string;
  type: AvroType;
  /** As JSON, with a bigint for a large integer. Undefined if there is none. */
  default: unknown;
}

export type AvroType = {
  /** The full name of a record, an enum or a fixed. */
  name?: string;
  /** The object that declares the type, with attributes such as `logicalType`. */
  attributes: Fields;
} & (
  | { kind: Primitive }
  | { kind: 'record'; fields: Field[] }
  | { kind: 'enum'; symbols: string[] }
  | { kind: 'fixed'; size: number }
  | { kind: 'array' | 'map'; item: AvroType }
  | { kind: 'union'; branches: AvroType[] }
);

export type RecordType = Extract<AvroType, { kind: 'record' }>;

/** What tells a union's branches apart, and names one in Avro's JSON. */
export const branchName = (type: AvroType): string => type.name ?? type.kind;
export const shortName = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

const STRING_COMMENT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|\/\/.*|\/\*[\s\S]*?\*\/|-?\d[\d.eE+-]*/g;
const BIGINT_KEY = '\0bigint';

/** As Java reads a schema: comments are allowed, and an integer keeps all its digits. */
function parseJson(text: string): unknown {
  const plain = text.replace(STRING_COMMENT_OR_NUMBER, (token) => {
    if (token.startsWith('/')) return ' ';
    return /^-?\d{16,}$/.test(token) ? JSON.stringify({ [BIGINT_KEY]: token }) : token;
  });
  return JSON.parse(plain, (_, value) => (value?.[BIGINT_KEY] ? BigInt(value[BIGINT_KEY]) : value));
}

function demand(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}

function demandDistinct(names: unknown[], what: string): void {
  const seen = new Set<unknown>();
  for (const name of names) {
    demand(typeof name === 'string' && name !== '', `${what} has no name`);
    demand(!seen.has(name), `${what} is declared twice: ${name}`);
    seen.add(name);
  }
}

const fullName = (name: string, namespace: string): string =>
  name.includes('.') || namespace === '' ? name.replace(/^\./, '') : `${namespace}.${name}`;

/** All that decides a type's bytes. A named type within it counts by its name, since it is compared by itself. */
function layoutOf(type: AvroType): unknown {
  const part = (inner: AvroType) => inner.name ?? layoutOf(inner);
  const { logicalType, precision, scale, symbols, size } = type.attributes;
  return [
    [type.kind, logicalType, precision, scale, symbols, size],
    'fields' in type && type.fields.map((field) => [field.name, part(field.type), field.default]),
    'item' in type && part(type.item),
    'branches' in type && type.branches.map(part),
  ];
}

/** Returns the type of the last text. The others are its references, whose named types it may use. */
export function parseSchemas(texts: string[]): AvroType {
  const defined = new Map<string, AvroType>();
  /** A name may be used before its definition, which then fills the same object. */
  const awaited = new Map<string, AvroType>();

  function find(name: string, namespace: string): AvroType {
    if (PRIMITIVES.includes(name as Primitive)) return { kind: name as Primitive, attributes: {} };
    const full = fullName(name, namespace);
    const found = defined.get(full) ?? defined.get(name) ?? awaited.get(full) ?? ({ name: full } as AvroType);
    if (!found.kind) awaited.set(full, found);
    return found;
  }

  function define(attributes: Fields, outerNamespace: string): AvroType {
    const { type: keyword, name: given, namespace, fields, symbols, size } = attributes;
    demand(typeof given === 'string' && given !== '', `a type of the kind ${keyword} has no name`);
    const name = fullName(given, typeof namespace === 'string' ? namespace : outerNamespace);
    demand(!awaited.get(name)?.kind, `${name} is defined again within itself`);
    const kind = keyword === 'error' ? 'record' : keyword;
    const type = Object.assign(awaited.get(name) ?? {}, { kind, name, attributes }) as AvroType;
    awaited.set(name, type);

    if (type.kind === 'record') {
      demand(Array.isArray(fields) && fields.every(isObject), `${name} has no list of fields`);
      const names = fields.map((field) => field.name);
      demandDistinct(names, `a field of ${name}`);
      const innerNamespace = name.slice(0, Math.max(0, name.lastIndexOf('.')));
      type.fields = fields.map((field) => {
        const type = parse(field.type, innerNamespace);
        // JSON has no number for NaN or infinity, so these are given as text.
        const isSpelled =
          ['float', 'double'].includes(type.kind) &&
          /^(NaN|-?Infinity|-?\d+\.?\d*([eE][+-]?\d+)?)$/.test(`${field.default}`);
        return {
          name: field.name as string,
          type,
          default: isSpelled ? Number(field.default) : field.default,
        };
      });
    } else if (type.kind === 'enum') {
      demand(Array.isArray(symbols), `${name} has no list of symbols`);
      demandDistinct(symbols, `a symbol of ${name}`);
      type.symbols = symbols;
    } else if (type.kind === 'fixed') {
      demand(Number.isInteger(size) && (size as number) >= 0, `${name} has no size`);
      type.size = size as number;
    }
    // Java 1.12 counts a record as defined only from here. Within it, a namesake with no namespace comes first.
    const earlier = defined.get(name);
    awaited.delete(name);
    if (!earlier) defined.set(name, type);
    const agrees = !earlier || isDeepStrictEqual(layoutOf(earlier), layoutOf(type));
    demand(agrees, `${name} is defined twice, in different ways`);
    return earlier ?? type;
  }

  function parse(json: unknown, namespace: string): AvroType {
    if (typeof json === 'string') return find(json, namespace);
    if (Array.isArray(json)) {
      const branches = json.map((branch) => parse(branch, namespace));
      demand(!branches.some(({ kind }) => kind === 'union'), 'a union has a union as a branch');
      demandDistinct(branches.map(branchName), 'a branch of a union');
      return { kind: 'union', branches, attributes: {} };
    }
    demand(json !== null, 'a type is null, where Avro needs "null" in quotes');
    demand(isObject(json), 'a type is missing');
    const { type: kind } = json;
    if (['record', 'error', 'enum', 'fixed'].includes(kind as string)) return define(json, namespace);
    if (kind === 'array' || kind === 'map') {
      return { kind, item: parse(kind === 'map' ? json.values : json.items, namespace), attributes: json };
    }
    if (PRIMITIVES.includes(kind as Primitive)) return { kind: kind as Primitive, attributes: json };
    return parse(kind, namespace);
  }

  const types = texts.map((text) => parse(parseJson(text), ''));
  demand(awaited.size === 0, `it does not define ${[...awaited.keys()].join(', ')}`);
  return types[types.length - 1];
}
