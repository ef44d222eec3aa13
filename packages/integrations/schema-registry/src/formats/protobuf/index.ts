import type { Namespace, ReflectionObject, Type } from 'protobufjs';
import { invalidOption, registryError } from '../../errors';
import { type Format, missingPackage } from '../format';
import { framed } from '../framing';
import { writeZigzag32 } from '../scalars';
import type { Slab } from '../slab';
import { type Library, loadFiles, MAIN, type ProtoFile, type ProtoFiles } from './files';
import { isGroup } from './groups';
import { fullNameOf, Symbols } from './symbols';
import { protobufWriter } from './writer';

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
  checkRelease(library);
  return {
    type: 'PROTOBUF',
    toText(schema) {
      if (typeof schema === 'string') return schema;
      throw invalidOption('A Protobuf schema must be the text of a .proto file.');
    },
    async compile(text, imports) {
      const files = await loadFiles(library, text, imports);
      const { type, name, indexes } = choose(library, files, messageName);
      const writeMessage = protobufWriter(library, new Symbols(library, files), type);
      // The indexes follow their count, except that the file's first message is written as a count of zero.
      const prefix = indexes.length === 1 && indexes[0] === 0 ? [0] : [indexes.length, ...indexes];
      const writeBody = (data: unknown, slab: Slab, at: number) => {
        for (let index = 0; index < prefix.length; index++) at = writeZigzag32(prefix[index], slab, at);
        return writeMessage(data, slab, at);
      };
      return { recordName: name, serializer: (id) => framed(id, writeBody) };
    },
  };
}

/**
 * protobufjs does not export its version, so it is known by what it can parse. Older ones fail on a list of
 * messages in an option, which is how Confluent's registry prints a field's parameters.
 */
function checkRelease(library: Library): void {
  try {
    library.parse('option (meta) = { params: [{ key: "scale" }] };');
  } catch {
    const message =
      'The installed protobufjs is older than 8.7.2, and cannot read every schema. Run: npm install protobufjs@8';
    throw registryError('MISSING_PACKAGE', message);
  }
}

/** Enums take no index, and neither do groups or the entries that `map<K, V>` implies. */
function declaredIn(library: Library, parent: Namespace, parentIndexes: number[]): Declared[] {
  const isMessage = (item: ReflectionObject): item is Type => item instanceof library.Type && !isGroup(item);
  return parent.nestedArray.filter(isMessage).flatMap((type, index) => {
    const indexes = [...parentIndexes, index];
    return [{ type, name: fullNameOf(type), indexes }, ...declaredIn(library, type, indexes)];
  });
}

function choose(library: Library, files: ProtoFiles, wanted: string | undefined): Declared {
  const packageOf = ({ root, packageName }: ProtoFile) => (packageName ? root.define(packageName) : root);
  const main = files.get(MAIN) as ProtoFile;
  // For Confluent, a file with nothing but one `import public` stands for the imported file.
  const onlyReExports = packageOf(main).nestedArray.length === 0 && main.publicImports.length === 1;
  const file = (onlyReExports && files.get(main.publicImports[0])) || main;
  const declared = declaredIn(library, packageOf(file), []);
  if (declared.length === 0) throw new Error('it declares no message');
  if (wanted === undefined) return declared[0];
  const named = (full: string) => declared.find(({ name }) => name === full);
  const found = named(wanted.replace(/^\./, '')) ?? named(`${file.packageName}.${wanted}`);
  if (found) return found;
  const names = declared.map(({ name }) => name).join(', ');
  throw invalidOption(`The schema has no message ${JSON.stringify(wanted)}. It has: ${names}.`);
}
