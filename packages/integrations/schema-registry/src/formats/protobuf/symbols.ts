import type { Enum, Field, Namespace, ReflectionObject, Type } from 'protobufjs';
import type { Library, ProtoFile, ProtoFiles } from './files';

export const fullNameOf = (declaration: ReflectionObject): string => declaration.fullName.slice(1);

/** Resolves the names of types as protoc does. */
export class Symbols {
  readonly #library: Library;
  readonly #files: ProtoFiles;
  /** Packages, messages, enums and services by full name. Several files may declare one package. */
  readonly #declared = new Map<string, ReflectionObject[]>();
  readonly #fileByRoot = new Map<Namespace, ProtoFile>();
  readonly #extensions: Field[] = [];

  constructor(library: Library, files: ProtoFiles) {
    this.#library = library;
    this.#files = files;
    for (const file of files.values()) {
      this.#fileByRoot.set(file.root, file);
      this.#declare(file.root);
    }
  }

  #declare(parent: Namespace): void {
    for (const child of parent.nestedArray) {
      if (child instanceof this.#library.Field) {
        this.#extensions.push(child);
        continue;
      }
      const name = fullNameOf(child);
      this.#declared.set(name, [...(this.#declared.get(name) ?? []), child]);
      if (child instanceof this.#library.Namespace) this.#declare(child);
    }
  }

  fileOf(declaration: ReflectionObject): ProtoFile {
    return this.#fileByRoot.get(declaration.root) as ProtoFile;
  }

  /** The fields that `extend` statements add to a message. */
  extensionsOf(message: Type): Field[] {
    return this.#extensions.filter((field) => this.#find(field.extend as string, field) === message);
  }

  typeOf(field: Field): Type | Enum {
    const found = this.#find(field.type, field);
    if (found) return found;
    throw new Error(`the field ${fullNameOf(field)} has the type ${field.type}, which is not defined there`);
  }

  /** protoc sees only what a file imports. Where it would find nothing, any reference may supply the type. */
  #find(name: string, user: Field): Type | Enum | undefined {
    const file = this.fileOf(user);
    const visible = new Set([file, ...this.#named(file.imports)]);
    for (const imported of visible)
      for (const passed of this.#named(imported.publicImports)) visible.add(passed);
    const scope = fullNameOf(user.parent as Namespace);
    return this.#search(name, scope, visible) ?? this.#search(name, scope, new Set(this.#files.values()));
  }

  #named(names: string[]): ProtoFile[] {
    return names.flatMap((name) => this.#files.get(name) ?? []);
  }

  /** The first part of a name is sought from the innermost scope outwards, and the rest only within what it finds. */
  #search(name: string, scope: string, visible: Set<ProtoFile>): Type | Enum | undefined {
    const { Type, Enum } = this.#library;
    const all = (full: string) =>
      (this.#declared.get(full) ?? []).filter((one) => visible.has(this.fileOf(one)));
    const type = (full: string) => all(full).find((one) => one instanceof Type || one instanceof Enum);
    if (name.startsWith('.')) return type(name.slice(1));
    const [first] = name.split('.');
    const parts = scope === '' ? [] : scope.split('.');
    for (let depth = parts.length; depth >= 0; depth--) {
      const inScope = (rest: string) => [...parts.slice(0, depth), rest].join('.');
      if (first === name ? type(inScope(name)) : all(inScope(first)).length > 0) return type(inScope(name));
    }
    return undefined;
  }
}
