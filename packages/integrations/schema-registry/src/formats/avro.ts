import type { Type } from 'avsc';
import { mismatch, mustBe } from '../errors';
import { firstMismatch, hasOnlyDefaults, refuseMaps } from './avro-values';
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
      const checks = {
        validity: Object.values(registry).some(hasOnlyDefaults),
        maps: [{ text }, ...imports].some((schema) => schema.text.includes('"map"')),
      };
      return { recordName: type.name, serializer: (id) => framed(id, bodyWriter(type, id, checks)) };
    },
  };
}

/** `checks` are those that must come before the encoding. They cost time, so only schemas that need them get them. */
function bodyWriter(
  type: Type,
  id: number,
  checks: { validity: boolean; maps: boolean },
): WriteBody<unknown> {
  // Confluent's serializers write a schema of bytes alone with no length before them.
  if (type.typeName === 'bytes') {
    return (data, slab, start) => {
      if (!(data instanceof Uint8Array)) throw mismatch(id, [], mustBe('bytes', data));
      if (start + data.length <= slab.length) slab.set(data, start);
      return start + data.length;
    };
  }
  return (data, slab, start) => {
    if (checks.maps) refuseMaps(type, data, id);
    try {
      if (!checks.validity || type.isValid(data)) {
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
