import { Client } from './client';
import { avro } from './formats/avro';
import type { Format } from './formats/format';
import { jsonSchema } from './formats/json-schema';
import { protobuf } from './formats/protobuf';
import { Requests } from './http';
import { checkSchemaOptions, toSettings } from './options';
import { resolve } from './resolve';
import type { Registry, RegistryOptions, SchemaOptions, SchemaSerializer } from './types';

/** A client of Confluent's Schema Registry API. Each method resolves a schema once, and gives a synchronous serializer. */
export function createRegistry(options: RegistryOptions): Registry {
  const settings = toSettings(options);

  async function serializerFor<T>(format: Format, options: SchemaOptions): Promise<SchemaSerializer<T>> {
    const requests = new Requests(settings, options.signal);
    try {
      const { id, compiled } = await resolve(new Client(requests), format, options);
      return Object.assign(compiled.serializer(id), { id });
    } finally {
      requests.end();
    }
  }

  return {
    async avro(options) {
      checkSchemaOptions(options, 'avro', 'avsc');
      return serializerFor(await avro(options.avsc), options);
    },
    async protobuf(options) {
      checkSchemaOptions(options, 'protobuf', 'message');
      return serializerFor(await protobuf(options.message), options);
    },
    async jsonSchema(options) {
      checkSchemaOptions(options, 'jsonSchema', 'ajv');
      return serializerFor(await jsonSchema(options.ajv), options);
    },
  };
}
