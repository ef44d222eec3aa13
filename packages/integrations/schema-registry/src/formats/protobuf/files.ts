// protobufjs only parses here, each file by itself. It would resolve some names to a namesake in another scope.
import type { INamespace, Namespace, Root } from 'protobufjs';
import { type Imported, missingPackage } from '../format';
import { builtInText } from './built-in';
import { withoutGroups } from './groups';

export type Library = typeof import('protobufjs');

export interface ProtoFile {
  /** Holds this file's declarations alone. */
  root: Root;
  packageName: string;
  /** `proto2`, `proto3`, or the year of an edition. */
  syntax: string;
  imports: string[];
  /** Its `import public` files, whose types are also visible to the files that import it. */
  publicImports: string[];
  /** protobufjs's copies of Google's files have lost the underscores in their fields' names. */
  isCamelCased: boolean;
}

/** By the names under which they are imported. */
export type ProtoFiles = Map<string, ProtoFile>;

/** The name of the schema's own file, which nothing imports. */
export const MAIN = '';

function parseFile(library: Library, text: string): ProtoFile {
  const parsed = library.parse(withoutGroups(text), { keepCase: true });
  const file: ProtoFile = {
    root: parsed.root,
    packageName: parsed.package ?? '',
    syntax: 'proto2',
    imports: [...(parsed.imports ?? []), ...(parsed.weakImports ?? [])],
    publicImports: [],
    isCamelCased: false,
  };
  // The parser's result has neither the syntax nor which imports are public.
  const tokens = library.tokenize(text, false);
  const recent = ['', '', '', ''];
  for (let token = tokens.next(); token !== null; token = tokens.next()) {
    const [before, ...statement] = recent;
    const opening = ['', ';', '}'].includes(before) ? statement.join(' ').replace("'", '"') : '';
    if (before === '' && (opening === 'syntax = "' || opening === 'edition = "')) file.syntax = token;
    if (opening === 'import public "') file.publicImports.push(token);
    recent.shift();
    recent.push(token);
  }
  return file;
}

async function googleFile(library: Library, name: string): Promise<ProtoFile | undefined> {
  const file = { packageName: 'google.protobuf', imports: [], publicImports: [], isCamelCased: true };
  if (name === 'google/protobuf/descriptor.proto') {
    const { default: descriptor } = await import('protobufjs/ext/descriptor/index.js').catch((cause) =>
      missingPackage('protobufjs', cause),
    );
    return { ...file, root: (descriptor as unknown as Namespace).root, syntax: 'proto2' };
  }
  const json: INamespace | null = name.startsWith('google/') ? library.common.get(name) : null;
  return json
    ? { ...file, root: new library.Root().addJSON(json.nested ?? {}) as Root, syntax: 'proto3' }
    : undefined;
}

/** An import that is neither referenced nor built in fails only if a field needs it: many bring only options. */
export async function loadFiles(library: Library, text: string, references: Imported[]): Promise<ProtoFiles> {
  const files: ProtoFiles = new Map([[MAIN, parseFile(library, text)]]);
  for (const { name, text } of references) files.set(name, parseFile(library, text));
  // This loop also meets the files that it adds.
  for (const { imports } of files.values()) {
    for (const name of imports.filter((name) => !files.has(name))) {
      const builtIn = builtInText(name);
      const file = builtIn ? parseFile(library, builtIn) : await googleFile(library, name);
      if (file) files.set(name, file);
    }
  }
  return files;
}
