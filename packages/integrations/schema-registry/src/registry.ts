import { Client } from './client';
import { invalidOption } from './errors';
import { avro } from './formats/avro';
import type { Format } from './formats/format';
import { jsonSchema } from './formats/json-schema';
import { protobuf } from './formats/protobuf';
import { Requests } from './http';
import { checkSchemaOptions, toSettings } from './options';
import { resolve } from './resolve';
import type { Registry, RegistryOptions, SchemaOptions, SchemaSerializer } from './types';

/**
 * A client of Confluent's Schema Registry API. Each method resolves a schema once, and gives a synchronous serializer.
 * With no options there is no registry, and each method needs both `id` and `schema`.
 */
export function createRegistry(options?: RegistryOptions): Registry {
  const settings = options === undefined ? undefined : toSettings(options);

  async function serializerFor<T>(format: Format, options: SchemaOptions): Promise<SchemaSerializer<T>> {
    const requests = settings && new Requests(settings, options.signal);
    function connect(): Client {
      if (requests) return new Client(requests);
      throw invalidOption(
        'createRegistry was given no url, so this needs both id and schema, and a schema for each reference.',
      );
    }
    try {
      const { id, compiled } = await resolve(connect, format, options);
      return Object.assign(compiled.serializer(id), { id });
    } finally {
      requests?.end();
    }
  }

  return {
    async avro(options) {
      checkSchemaOptions(options, 'avro', 'avsc');
      return serializerFor(avro(options.avsc ?? undefined), options);
    },
    async protobuf(options) {
      checkSchemaOptions(options, 'protobuf', 'message');
      return serializerFor(await protobuf(options.message), options);
    },
    async jsonSchema(options) {
      checkSchemaOptions(options, 'jsonSchema', 'ajv');
      return serializerFor(jsonSchema(options.ajv ?? undefined), options);
    },
  };
}
