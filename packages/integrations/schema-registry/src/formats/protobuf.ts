import type { Namespace, ReflectionObject, Root, Type } from 'protobufjs';
import { invalidOption } from '../errors';
import { type Format, type Imported, missingPackage } from './format';
import { HEADER_BYTES, writeHeader } from './framing';
import { toError } from './misfit';
import { messageConverter } from './protobuf-values';

type Library = typeof import('protobufjs');

/** A message of the schema's own file. Its indexes give its place there, and then in each message around it. */
interface Declared {
  type: Type;
  name: string;
  indexes: number[];
}

export async function protobuf(messageName: string | undefined): Promise<Format> {
  const { default: library } = await import('protobufjs').catch((cause) =>
    missingPackage('protobufjs', cause),
  );
  return {
    type: 'PROTOBUF',
    toText(schema) {
      if (typeof schema === 'string') return schema;
      throw invalidOption('A Protobuf schema must be the text of a .proto file.');
    },
    compile(text, imports) {
      const { root, package: packageName, imports: files = [] } = library.parse(text, { keepCase: true });
      // Listed before the imports are added, since they may add messages to the same package.
      const declared = declaredIn(library, packageName ? root.define(packageName) : root, []);
      const message = choose(declared, messageName, packageName);
      addImports(library, root, files, imports);
      const convert = messageConverter(library, message.type);
      return { recordName: message.name, serializer: (id) => serializer(library, message, convert, id) };
    },
  };
}

/** Enums take no index, and neither do groups or the entries of maps. */
function declaredIn(library: Library, parent: Namespace, parentIndexes: number[]): Declared[] {
  const isMessage = (item: ReflectionObject): item is Type =>
    item instanceof library.Type && !('group' in item && item.group);
  return parent.nestedArray.filter(isMessage).flatMap((type, index) => {
    const indexes = [...parentIndexes, index];
    return [{ type, name: type.fullName.slice(1), indexes }, ...declaredIn(library, type, indexes)];
  });
}

function choose(declared: Declared[], wanted: string | undefined, packageName: string | undefined): Declared {
  if (declared.length === 0) throw new Error('it declares no message');
  if (wanted === undefined) return declared[0];
  const found = declared.find(
    ({ name }) => [name, `.${name}`].includes(wanted) || name === `${packageName}.${wanted}`,
  );
  if (found) return found;
  const names = declared.map(({ name }) => name).join(', ');
  throw invalidOption(`The schema has no message ${JSON.stringify(wanted)}. It has: ${names}.`);
}

/** An import that is neither referenced nor well known fails only if a field needs it: many bring only options. */
function addImports(library: Library, root: Root, files: string[], imports: Imported[]): void {
  const wanted = new Set(files);
  for (const { text } of imports) {
    for (const file of library.parse(text, root, { keepCase: true }).imports ?? []) wanted.add(file);
  }
  for (const { name } of imports) wanted.delete(name);
  for (const file of wanted) {
    const wellKnown = library.common.get(file);
    if (wellKnown?.nested) root.addJSON(wellKnown.nested);
  }
}

function serializer(library: Library, message: Declared, convert: (data: unknown) => unknown, id: number) {
  const header = Buffer.alloc(HEADER_BYTES);
  writeHeader(header, 0, id);
  // Protobuf's fixed32 is little-endian, so this number puts the id's bytes in their order.
  const idAsFixed32 = header.readUInt32LE(1);
  const { type, indexes } = message;
  // The indexes follow their count, except that the file's first message is written as a count of zero.
  const prefix = indexes.length === 1 && indexes[0] === 0 ? [0] : [indexes.length, ...indexes];

  return (data: unknown): Buffer => {
    let fields: unknown;
    try {
      fields = convert(data);
    } catch (thrown) {
      throw toError(thrown, id);
    }
    const writer = library.Writer.create().uint32(0).fixed32(idAsFixed32);
    for (const number of prefix) writer.sint32(number);
    return type.encode(fields as object, writer).finish() as Buffer;
  };
}
