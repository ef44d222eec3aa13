import type { Type } from 'avsc';
import { writeRawBytes } from './avro-scalars';
import { avroWriter } from './avro-writer';
import { type Format, missingPackage } from './format';
import { framed } from './framing';

export async function avro(options: { registry?: object } | undefined): Promise<Format> {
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
      const registry: Record<string, Type> = { ...options?.registry };
      const parse = (json: string) => avsc.Type.forSchema(JSON.parse(json), { ...options, registry });
      for (const imported of imports) parse(imported.text);
      const type = parse(text);
      // Confluent's serializers write a schema of bytes alone with no length before them.
      const write = type.typeName === 'bytes' ? writeRawBytes : avroWriter(type);
      return { recordName: type.name, serializer: (id) => framed(id, write) };
    },
  };
}
