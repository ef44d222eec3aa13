// protobufjs's encoder checks nothing: it drops a misspelt field, wraps a number that is too large, and writes
// an enum's name as 0. The writers here write each value exactly, or refuse it and name its field.
import type { Field, MapField, ReflectionObject, Type } from 'protobufjs';
import { eachItem } from '../generate';
import { recursive } from '../recursion';
import type { Write } from '../slab';
import { asGroup, mapField, packedField, singleField, tagOf, withLength } from './field-writers';
import type { Library } from './files';
import { isGroup } from './groups';
import type { MessageField } from './message-writer';
import { type Encoding, enumEncoding, SCALAR_TYPES, scalarEncoding, WireType } from './scalar-types';
import { fullNameOf, type Symbols } from './symbols';
import { checkedMessageWriter } from './well-known';

type Feature = 'field_presence' | 'repeated_field_encoding' | 'message_encoding';

/** An edition's feature, from the nearest declaration that sets it. */
function featureOf(declaration: ReflectionObject | null, feature: Feature): string | undefined {
  if (!declaration) return undefined;
  return (
    declaration.options?.features?.[feature] ??
    featureOf((declaration as Field).partOf ?? declaration.parent, feature)
  );
}

/** The field that a `group` statement declares. Any other field of the same type is written with a length. */
const isGroupField = (field: Field, type: Type | undefined): boolean =>
  type?.parent === field.parent && isGroup(type) && field.name.toLowerCase() === type.name.toLowerCase();

const ruleOf = (field: Field) => (field as Field & { rule?: string }).rule;

/** Resolves every type that the message reaches, so that one which is missing fails now and not at a record. */
export function protobufWriter(library: Library, symbols: Symbols, root: Type): Write {
  const writerOf = recursive((type: Type) => {
    // protobufjs copies an extension into a message, but may pick the wrong one, so those copies are skipped.
    const own = type.fieldsArray.filter((field) => !field.declaringField);
    const fields = [...own, ...symbols.extensionsOf(type)].sort((a, b) => a.id - b.id);
    return checkedMessageWriter(fullNameOf(type), type.name, fields.map(describe));
  });

  const messageOf = (field: Field): Type | undefined => {
    const type = SCALAR_TYPES.has(field.type) ? undefined : symbols.typeOf(field);
    return type instanceof library.Type ? type : undefined;
  };

  function describe(field: Field): MessageField {
    return {
      names: namesOf(field),
      isRequired: ruleOf(field) === 'required' || featureOf(field, 'field_presence') === 'LEGACY_REQUIRED',
      oneof: field.partOf?.name,
      ...fieldWriter(field),
    };
  }

  function namesOf(field: Field): MessageField['names'] {
    if (field.extend !== undefined) return [field.fullName];
    let name = isGroupField(field, messageOf(field)) ? field.name.toLowerCase() : field.name;
    if (symbols.fileOf(field).isCamelCased)
      name = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    // protoc's camel case, and then protobufjs's, which keeps the underscore before a digit or a capital.
    const camelCase = name.replace(/_+(.?)/g, (_, next) => next.toUpperCase());
    return [name, camelCase, library.util.camelCase(field.name), field.options?.json_name];
  }

  function encodingOf(field: Field, mayBeGroup: boolean): Encoding {
    const scalar = scalarEncoding(field.type);
    if (scalar) return scalar;
    const type = symbols.typeOf(field);
    if (type instanceof library.Enum) return enumEncoding(type.values);
    const isDelimited = isGroupField(field, type) || featureOf(field, 'message_encoding') === 'DELIMITED';
    return mayBeGroup && isDelimited ? asGroup(field.id, writerOf(type)) : withLength(writerOf(type));
  }

  function fieldWriter(field: Field): Pick<MessageField, 'write' | 'tag' | 'omitsZero'> {
    if (field.map)
      return { write: mapField(field.id, (field as unknown as MapField).keyType, encodingOf(field, false)) };
    const message = messageOf(field);
    if (field.repeated && message?.options?.map_entry) return { write: longFormMap(field, message) };
    const encoding = encodingOf(field, true);
    const { syntax } = symbols.fileOf(field);
    if (field.repeated) {
      const isExpanded = syntax === 'proto2' || featureOf(field, 'repeated_field_encoding') === 'EXPANDED';
      const isPacked =
        !message && encoding.wireType !== WireType.length && (field.options?.packed ?? !isExpanded);
      return {
        write: isPacked ? packedField(field.id, encoding) : eachItem(singleField(field.id, encoding)),
      };
    }
    const isImplicit = syntax === 'proto3' || featureOf(field, 'field_presence') === 'IMPLICIT';
    const hasPresence = !isImplicit || message || field.partOf || field.extend !== undefined;
    return { write: encoding.write, tag: tagOf(field.id, encoding.wireType), omitsZero: !hasPresence };
  }

  /** Confluent's Java serializer registers a map as what it is on the wire: a list of entries. It takes either. */
  function longFormMap(field: Field, entry: Type): Write {
    const { 1: key, 2: item } = entry.fieldsById;
    if (!item || !SCALAR_TYPES.has(key?.type))
      throw new Error(`${fullNameOf(entry)} lacks the key or value of a map`);
    const writeMap = mapField(field.id, key.type, encodingOf(item, false));
    const writeList = eachItem(singleField(field.id, encodingOf(field, false)));
    return (value, slab, at) => (Array.isArray(value) ? writeList : writeMap)(value, slab, at);
  }

  return writerOf(root);
}
