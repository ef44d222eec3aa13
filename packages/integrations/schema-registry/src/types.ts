import type { SecureContextOptions } from 'node:tls';

export interface RegistryOptions {
  /** Several, as a list or separated by commas, are tried in turn. */
  url: string | readonly string[];
  /** A function is asked for a token before each request. */
  auth?: { username: string; password: string } | { token: string | (() => string | Promise<string>) };
  ssl?: Pick<SecureContextOptions, 'ca' | 'cert' | 'key' | 'pfx' | 'passphrase'>;
  /** Added to every request. */
  headers?: Record<string, string>;
  /** The longest that resolving one schema may take, retries included. */
  timeoutMs?: number;
}

export interface SchemaReference {
  /** How the schema names it: a type's full name in Avro, a file in Protobuf, a `$ref` in JSON Schema. */
  name: string;
  /** Needed unless `schema` is given. */
  subject?: string;
  /** The default is the latest. */
  version?: number;
  /** The referenced schema itself, for a serializer that is made from `id` and `schema`. */
  schema?: string | object;
}

export interface SchemaOptions<Schema = string | object> {
  topic?: string;
  /** The serializer is for the topic's keys. */
  key?: boolean;
  /** Makes the subject `TOPIC-value` (the default), `RECORD` or `TOPIC-RECORD`. */
  subjectStrategy?: 'topic' | 'record' | 'topic-record';
  /** The subject itself, in place of the three options above. */
  subject?: string;
  /**
   * With none of `schema`, `version` and `id`, the subject's latest version is used. With both `schema` and `id`,
   * the registry is not asked.
   */
  schema?: Schema;
  version?: number | 'latest';
  id?: number;
  references?: readonly SchemaReference[];
  /** Adds `schema` to the subject if it is not there yet. */
  register?: boolean;
  /** Uses a schema although it has rules, such as encryption, which millrace does not apply. */
  ignoreRules?: boolean;
  signal?: AbortSignal;
}

export interface AvroOptions extends SchemaOptions {
  /** Options of avsc's `Type.forSchema`, such as `logicalTypes`. All but `wrapUnions` need avsc installed. */
  avsc?: object;
}

export interface ProtobufOptions extends SchemaOptions<string> {
  /** The message to write, such as `Order.Line` or `shop.Order.Line`. The default is the file's first. */
  message?: string;
}

export interface JsonSchemaOptions extends SchemaOptions {
  /** Options of ajv, such as `formats` and `keywords`. */
  ajv?: object;
}

/** For `keySerializer` or `valueSerializer`. Later calls never change the bytes that it has returned. */
export interface SchemaSerializer<T> {
  (data: T): Buffer;
  /** The schema's id in the registry. */
  readonly id: number;
}

export interface Registry {
  avro<T = unknown>(options: AvroOptions): Promise<SchemaSerializer<T>>;
  protobuf<T = unknown>(options: ProtobufOptions): Promise<SchemaSerializer<T>>;
  jsonSchema<T = unknown>(options: JsonSchemaOptions): Promise<SchemaSerializer<T>>;
}

export interface RegistryError extends Error {
  code:
    | 'INVALID_OPTION'
    | 'MISSING_PACKAGE'
    | 'INVALID_SCHEMA'
    | 'INCOMPATIBLE_SCHEMA'
    | 'SUBJECT_NOT_FOUND'
    | 'SCHEMA_NOT_FOUND'
    | 'SCHEMA_MISMATCH'
    | 'AUTHENTICATION_FAILED'
    | 'REGISTRY_UNAVAILABLE'
    | 'REGISTRY_ERROR'
    | 'ABORTED';
  /** The HTTP status, if the registry answered. */
  status?: number;
  /** On `SCHEMA_MISMATCH`: the field that does not fit, such as `['lines', 0, 'cents']`. */
  path?: (string | number)[];
}
