import type { Type } from 'avsc';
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
      const registry = {};
      const parse = (json: string) => avsc.Type.forSchema(JSON.parse(json), { ...options, registry });
      for (const imported of imports) parse(imported.text);
      const type = parse(text);
      return { recordName: type.name, serializer: (id) => framed(id, bodyWriter(type, id)) };
    },
  };
}

function bodyWriter(type: Type, id: number): WriteBody<unknown> {
  // Confluent's serializers write a schema of bytes alone with no length before them.
  if (type.typeName === 'bytes') {
    return (data, slab, start) => {
      if (!(data instanceof Uint8Array)) throw mismatch(id, [], mustBe('bytes', data));
      if (start + data.length <= slab.length) slab.set(data, start);
      return start + data.length;
    };
  }
  return (data, slab, start) => {
    // `encode` alone would take any value for a record whose fields all have defaults, and its errors quote the value.
    if (!type.isValid(data)) throw firstMismatch(type, data, id);
    // A negative result counts the bytes that did not fit.
    const end: number = type.encode(data, slab, start);
    return end < 0 ? slab.length - end : end;
  };
}

function firstMismatch(type: Type, data: unknown, id: number): RegistryError {
  let first: RegistryError | undefined;
  type.isValid(data, {
    errorHook(steps: string[], value: unknown, expected: Type) {
      first ??= mismatch(id, pathIn(data, steps), mustBe(nameOf(expected), value));
    },
  });
  return first ?? mismatch(id, [], 'changed while it was read');
}

function nameOf(type: Type): string {
  const { types, symbols } = type as Type & { types?: Type[]; symbols?: string[] };
  if (symbols) return `one of ${symbols.join(', ')}`;
  if (!types) return type.name ?? type.typeName;
  const wrapped = (branch: Type) => (branch.typeName === 'null' ? 'null' : `{ "${branch.branchName}": ... }`);
  return types.map(type.typeName === 'union:wrapped' ? wrapped : nameOf).join(' or ');
}
