import type { Type } from 'avsc';
import { invalidOption } from '../../errors';
import type { Format } from '../format';
import { framed } from '../framing';
import { customTypesIn } from './custom-types';
import { parseSchemas } from './schema';
import { avroWriter } from './writer';

export function avro({ wrapUnions = 'auto', ...options }: { wrapUnions?: unknown } = {}): Format {
  const wrapping = `${wrapUnions}`.toLowerCase();
  if (!['true', 'false', 'always', 'never', 'auto'].includes(wrapping)) {
    throw invalidOption('avsc.wrapUnions must be true, false, "always", "never" or "auto".');
  }
  return {
    type: 'AVRO',
    toText(schema) {
      // A primitive type may be given by its bare name, which is not yet JSON.
      if (typeof schema === 'string') return /^\s*\w+\s*$/.test(schema) ? `"${schema.trim()}"` : schema;
      // The `toJSON` of a type of avsc would drop its defaults and logical types.
      const isBuilt = typeof (schema as Type | null)?.schema === 'function';
      return JSON.stringify(isBuilt ? (schema as Type).schema({ exportAttrs: true }) : schema);
    },
    async compile(text, imports) {
      const type = parseSchemas([...imports.map((imported) => imported.text), text]);
      const customs = Object.keys(options).length > 0 ? await customTypesIn(type, options) : new Map();
      const write = avroWriter(type, customs, wrapping === 'true' || wrapping === 'always');
      return { recordName: type.name, serializer: (id) => framed(id, write) };
    },
  };
}
