import type { SchemaType } from '../client';
import { registryError } from '../errors';

/** A referenced schema, under the name by which others refer to it. */
export interface Imported {
  name: string;
  text: string;
}

export interface Compiled {
  /** For the subject strategies that name the record. */
  recordName: string | undefined;
  serializer(id: number): (data: unknown) => Buffer;
}

export interface Format {
  type: SchemaType;
  /** The text to register for the `schema` option. */
  toText(schema: unknown): string;
  /** Each import comes after those that it needs. */
  compile(text: string, imports: Imported[]): Compiled | Promise<Compiled>;
}

/**
 * Each format catches its own `import()` with this, because a bundler lets a package be absent only
 * where it sees the catch.
 */
export function missingPackage(name: string, cause: unknown): never {
  const message = `This serializer needs the package "${name}", which could not be loaded. Run: npm install ${name}`;
  throw registryError('MISSING_PACKAGE', message, { cause });
}
