import { hasFields, Mismatch, refuse } from '../mismatch';
import { writeZigzag32 } from '../scalars';
import { encoded } from '../slab';
import { PRIMITIVE_WRITERS } from './primitives';
import type { AvroType } from './schema';

const varint = (number: number) => encoded(writeZigzag32, number);
const block = (items: Buffer[]) =>
  Buffer.concat([varint(items.length), ...items, Buffer.alloc(items.length && 1)]);

/**
 * The bytes of a field's default, or undefined if it has none that fits its type. Registries hold schemas with
 * such defaults, as a null for a string, and Java fails only when one is needed.
 */
export function encodeDefault(type: AvroType, json: unknown): Buffer | undefined {
  try {
    return encode(type, json);
  } catch (thrown) {
    if (thrown instanceof Mismatch) return undefined;
    throw thrown;
  }
}

function encode(type: AvroType, json: unknown): Buffer {
  const refuseDefault = () => refuse(type.kind, json);
  switch (type.kind) {
    case 'record':
      if (!hasFields(json)) return refuseDefault();
      return Buffer.concat(
        type.fields.map((field) =>
          encode(field.type, Object.hasOwn(json, field.name) ? json[field.name] : field.default),
        ),
      );
    case 'union':
      // A default names no branch, and belongs to the first that it fits.
      for (const [index, branch] of type.branches.entries()) {
        const bytes = encodeDefault(branch, json);
        if (bytes) return Buffer.concat([varint(index), bytes]);
      }
      return refuseDefault();
    case 'array':
      return Array.isArray(json) ? block(json.map((item) => encode(type.item, item))) : refuseDefault();
    case 'map':
      if (!hasFields(json)) return refuseDefault();
      return block(
        Object.entries(json).map(([key, item]) =>
          Buffer.concat([encoded(PRIMITIVE_WRITERS.string, key), encode(type.item, item)]),
        ),
      );
    case 'enum':
      return type.symbols.includes(json as string)
        ? varint(type.symbols.indexOf(json as string))
        : refuseDefault();
    case 'fixed':
    case 'bytes': {
      // Each character stands for one byte.
      if (typeof json !== 'string' || /[^\0-\xff]/.test(json)) return refuseDefault();
      const bytes = Buffer.from(json, 'latin1');
      if (type.kind === 'fixed') return bytes.length === type.size ? bytes : refuseDefault();
      return encoded(PRIMITIVE_WRITERS.bytes, bytes);
    }
    case 'float':
    case 'double':
      return encoded(PRIMITIVE_WRITERS[type.kind], typeof json === 'bigint' ? Number(json) : json);
    default:
      return encoded(PRIMITIVE_WRITERS[type.kind], json);
  }
}
