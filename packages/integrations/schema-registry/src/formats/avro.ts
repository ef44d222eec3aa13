import type { Type, types } from 'avsc';
import { mismatch, mustBe, pathIn } from '../errors';
import type { RegistryError } from '../types';
import { type Format, missingPackage } from './format';
import { framed, type WriteBody } from './framing';

export async function avro(options: object | undefined): Promise<Format> {
  const { default: avsc } = await import('avsc').catch((cause) => missingPackage('avsc', cause));
  return {
    type: 'AVRO',
    toText(schema) {
      // A primitive type may be given by its bare name, which is not yet JSON.
      if (typeof schema === 'string') return /^\w+$/.test(schema) ? `"${schema}"` : schema;
      // A type's own `toJSON` would drop its defaults and logical types.
      return JSON.stringify(
        avsc.Type.isType(schema) ? (schema as Type).schema({ exportAttrs: true }) : schema,
      );
    },
    compile(text, imports) {
      // avsc collects the named types here, where the schemas that follow find them.
      const registry: Record<string, Type> = {};
      const parse = (json: string) => avsc.Type.forSchema(JSON.parse(json), { ...options, registry });
      for (const imported of imports) parse(imported.text);
      const type = parse(text);
      const checksFirst = Object.values(registry).some(hasOnlyDefaults);
      return { recordName: type.name, serializer: (id) => framed(id, bodyWriter(type, id, checksFirst)) };
    },
  };
}

/** avsc checks a value as it encodes it, except that such a record takes anything, even a string. */
function hasOnlyDefaults(type: Type): boolean {
  const { fields } = type as Type & { fields?: types.Field[] };
  return fields?.every((field) => field.defaultValue() !== undefined) ?? false;
}

function bodyWriter(type: Type, id: number, checksFirst: boolean): WriteBody<unknown> {
  // Confluent's serializers write a schema of bytes alone with no length before them.
  if (type.typeName === 'bytes') {
    return (data, slab, start) => {
      if (!(data instanceof Uint8Array)) throw mismatch(id, [], mustBe('bytes', data));
      if (start + data.length <= slab.length) slab.set(data, start);
      return start + data.length;
    };
  }
  return (data, slab, start) => {
    try {
      if (!checksFirst || type.isValid(data)) {
        // A negative result counts the bytes that did not fit.
        const end: number = type.encode(data, slab, start);
        return end < 0 ? slab.length - end : end;
      }
    } catch {
      // avsc's own error quotes the value, and has no path.
    }
    throw firstMismatch(type, data, id);
  };
}

function firstMismatch(type: Type, data: unknown, id: number): RegistryError {
  let first: RegistryError | undefined;
  const errorHook = (steps: string[], value: unknown, expected: Type) => {
    first ??= mismatch(id, pathIn(data, steps), mustBe(nameOf(expected), value));
  };
  try {
    type.isValid(data, { errorHook });
  } catch (error) {
    // avsc's check of an int throws on a bigint, and does not say where.
    const steps = error instanceof TypeError ? stepsToBigint(data) : null;
    if (steps) first ??= mismatch(id, pathIn(data, steps), mustBe('a number', 0n));
    if (!first) throw error;
  }
  return first ?? mismatch(id, [], 'changed while it was read');
}

function stepsToBigint(value: unknown): string[] | null {
  if (typeof value === 'bigint') return [];
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return null;
  for (const [step, item] of Object.entries(value)) {
    const rest = stepsToBigint(item);
    if (rest) return [step, ...rest];
  }
  return null;
}

function nameOf(type: Type): string {
  const { types: branches, symbols } = type as Type & { types?: Type[]; symbols?: string[] };
  if (symbols) return `one of ${symbols.join(', ')}`;
  if (!branches) return type.name ?? type.typeName;
  const wrapped = (branch: Type) => (branch.typeName === 'null' ? 'null' : `{ "${branch.branchName}": ... }`);
  return branches.map(type.typeName === 'union:wrapped' ? wrapped : nameOf).join(' or ');
}
