// A second, naive encoder, driven by the JSON message specs that ship inside kafka-clients.
// It shares no code with the product, so the two agree only if our schemas match Kafka's.
import fc from 'fast-check';

/** A field of one of these names is a bigint in our schemas. */
const BIGINT_FIELD = /ProducerId$|^CommittedOffset$/;
const INTEGER_BYTES = { int8: 1, int16: 2, int32: 4, int64: 8 };

function covers(range = 'none', version) {
  const [low, high = low] = range.replace('+', '-Infinity').split('-').map(Number);
  return low <= version && version <= high;
}

function integer(value, bytes) {
  const wide = Buffer.alloc(8);
  wide.writeBigInt64BE(BigInt(value));
  return wide.subarray(8 - bytes);
}

const varint = (value) =>
  value < 128 ? Buffer.of(value) : Buffer.concat([Buffer.of((value % 128) + 128), varint(value >> 7)]);

/** Kafka 4.4 renamed this field for a version that we do not speak. */
const RENAMED = { GenerationIdOrMemberEpoch: 'generationId' };
const ourName = (name) => RENAMED[name] ?? name[0].toLowerCase() + name.slice(1);

/**
 * Arbitrary `{ value, bytes }` for one version of a message. `value` has only that version's fields.
 * Fields tagged in `spec` but not named in `knownTags` are left out.
 */
export function arbitraryMessage(spec, version, knownTags) {
  const isFlexible = covers(spec.flexibleVersions, version);
  const prefix = (length, bytes) => (isFlexible ? varint(length + 1) : integer(length, bytes));
  const sized = (value, content, prefixBytes) => ({
    value,
    bytes: Buffer.concat([prefix(content.length, prefixBytes), content]),
  });

  function struct(fields) {
    const isTagged = (field) => covers(field.taggedVersions, version);
    const present = fields.filter(
      (field) => covers(field.versions, version) && (!isTagged(field) || knownTags.includes(field.name)),
    );
    return fc.tuple(...present.map(nullable)).map((samples) => {
      const inline = samples.filter((_, i) => !isTagged(present[i])).map(({ bytes }) => bytes);
      const tags = samples.flatMap(({ bytes }, i) =>
        isTagged(present[i]) ? [Buffer.concat([varint(present[i].tag), varint(bytes.length), bytes])] : [],
      );
      return {
        value: Object.fromEntries(samples.map(({ value }, i) => [ourName(present[i].name), value])),
        bytes: Buffer.concat(isFlexible ? [...inline, varint(tags.length), ...tags] : inline),
      };
    });
  }

  function nullable(field) {
    if (!covers(field.nullableVersions, version)) return typed(field, field.type);
    const absent = { value: null, bytes: prefix(-1, field.type === 'string' ? 2 : 4) };
    return fc.option(typed(field, field.type), { nil: absent, freq: 3 });
  }

  function typed(field, type) {
    if (type.startsWith('[]')) {
      return fc.array(typed(field, type.slice(2)), { maxLength: 3 }).map((samples) => ({
        value: samples.map(({ value }) => value),
        bytes: Buffer.concat([prefix(samples.length, 4), ...samples.map(({ bytes }) => bytes)]),
      }));
    }
    if (type in INTEGER_BYTES) {
      const isBig = BIGINT_FIELD.test(field.name);
      const limit = type === 'int64' && !isBig ? 2n ** 53n : 2n ** BigInt(INTEGER_BYTES[type] * 8 - 1);
      return fc.bigInt(-limit, limit - 1n).map((value) => ({
        value: isBig ? value : Number(value),
        bytes: integer(value, INTEGER_BYTES[type]),
      }));
    }
    switch (type) {
      case 'bool':
        return fc.boolean().map((value) => ({ value, bytes: Buffer.of(Number(value)) }));
      case 'string':
        return fc
          .string({ unit: 'binary', maxLength: 50, size: 'max' })
          .map((text) => sized(text, Buffer.from(text), 2));
      case 'bytes':
      case 'records':
        return fc.uint8Array().map((bytes) => sized(Buffer.from(bytes), bytes, 4));
      case 'uuid':
        return fc
          .oneof(fc.constant(new Uint8Array(16)), fc.uint8Array({ minLength: 16, maxLength: 16 }))
          .map((bytes) => ({
            value: bytes.some(Boolean) ? Buffer.from(bytes).toString('hex') : null,
            bytes,
          }));
      default:
        return struct(field.fields ?? spec.commonStructs.find(({ name }) => name === type).fields);
    }
  }

  return { isFlexible, arbitrary: struct(spec.fields) };
}
