import { Byte } from '../format/bytes';
import { type JsonWriter, Snippet } from './json-writer';
import { WordBuffer } from './words';

/** What a field's range of bytes holds. */
export enum Kind {
  /** Text, as it is. */
  text,
  /** Text that is known to need no escapes in JSON. */
  plain,
  /** The inside of a JSON string that has escapes. */
  escaped,
  /** A JSON number, `true`, `false` or `null`. A number is never converted, so it keeps its digits. */
  literal,
  object,
  array,
}

type Encoding = 'utf8' | 'latin1';

const NOTHING: Buffer = Buffer.alloc(0);

/** A longer slice of a string is not copied, and would keep its whole line alive. */
const SHORT_TEXT_BYTES = 12;

/** A name that a parser gives to a field of every line. It is encoded once. */
export class FixedName {
  readonly bytes: Buffer;
  readonly length: number;
  /** What comes before a value in JSON, for the first field and for a later one. */
  readonly first: Snippet;
  readonly later: Snippet;

  constructor(name: string) {
    this.bytes = Buffer.from(name);
    this.length = this.bytes.length;
    this.first = new Snippet(`${JSON.stringify(name)}:`);
    this.later = new Snippet(`,${JSON.stringify(name)}:`);
  }
}

export function fixedNames<Name extends string>(...names: Name[]): Record<Name, FixedName> {
  return Object.fromEntries(names.map((name) => [name, new FixedName(name)])) as Record<Name, FixedName>;
}

/** A name and a value. Both are ranges of the line, unless they had to be decoded or were replaced. */
export class Field {
  kind: Kind = Kind.text;
  /** Where the line has the value, also after it was decoded or replaced. */
  start = 0;
  end = 0;
  /** Set if the value is not that range. */
  ownBytes: Buffer | undefined = undefined;
  /** The name is a range of the fixed one, or else of its own bytes, or else of the line. */
  fixedName: FixedName | undefined = undefined;
  ownName: Buffer | undefined = undefined;
  nameStart = 0;
  nameEnd = 0;
  /** The index of the first later field that is not inside this one. */
  next = 0;
  isRemoved = false;

  constructor(
    private readonly owner: Fields,
    readonly index: number,
  ) {}

  get isContainer(): boolean {
    return this.kind >= Kind.object;
  }

  /** A name without a value, as logfmt has them. The name is the field's whole text. */
  get isFlag(): boolean {
    return !this.fixedName && !this.ownName && this.nameStart === this.start;
  }

  /** Makes the value a range of the line. */
  setRange(kind: Kind, start: number, end: number): void {
    this.kind = kind;
    this.start = start;
    this.end = end;
  }

  setName(start: number, end: number, bytes?: Buffer): void {
    this.ownName = bytes;
    this.nameStart = start;
    this.nameEnd = end;
  }

  /** Of a field whose name is not fixed. */
  name(): string {
    return this.ownName?.toString() ?? this.decode('utf8', this.nameStart, this.nameEnd);
  }

  /** Undefined for null, an object or an array. */
  text(encoding: Encoding = 'utf8'): string | undefined {
    const { kind, ownBytes, start, end } = this;
    if (ownBytes !== undefined) return ownBytes.toString(encoding);
    if (kind === Kind.escaped) return JSON.parse(this.decode(encoding, start - 1, end + 1));
    const isNull = kind === Kind.literal && this.owner.line[start] === Byte.n;
    return isNull || this.isContainer ? undefined : this.decode(encoding, start, end);
  }

  /** Each decoding is a call into the runtime, so one for the whole line serves all its short ASCII texts. */
  private decode(encoding: Encoding, start: number, end: number): string {
    const { line } = this.owner;
    let isAscii = end - start <= SHORT_TEXT_BYTES;
    for (let at = start; isAscii && at < end; at++) isAscii = line[at] < 0x80;
    return isAscii ? this.owner.latin1().slice(start, end) : line.toString(encoding, start, end);
  }
}

/** Fills `fields` from their line, in time linear in its length. False if the line is not of the format. */
export type Parser = (fields: Fields, line: Buffer) => boolean;

/**
 * One line's fields, in one flat list: a container is followed by what is inside it, and the first is the whole line.
 * The list is reused for the next line, so parsing allocates nothing and copies no text.
 */
export class Fields {
  readonly list: Field[] = [];
  count = 0;
  line = NOTHING;
  /** A copy of the line. */
  readonly words = new WordBuffer();
  /** Set while the line itself is the JSON of the fields. */
  isLineJson = false;
  /** What the latest search has found. */
  readonly found: Field[] = [];
  private lineAsLatin1: string | undefined;

  reset(line: Buffer): void {
    this.line = line;
    this.words.take(line);
    this.lineAsLatin1 = undefined;
    this.count = 0;
    this.isLineJson = false;
  }

  /** The line with a character for each byte. */
  latin1(): string {
    this.lineAsLatin1 ??= this.line.toString('latin1');
    return this.lineAsLatin1;
  }

  /** Adds a range of the line. Without a fixed name, the field has an empty one until `setName`. */
  add(kind: Kind, start: number, end: number, name?: FixedName): Field {
    if (this.count === this.list.length) this.grow();
    const field = this.list[this.count++];
    field.setRange(kind, start, end);
    field.ownBytes = undefined;
    // Lines of one format have the same names in the same places, and storing an object costs more than comparing it.
    if (field.fixedName !== name) field.fixedName = name;
    field.setName(0, name === undefined ? 0 : name.length);
    field.next = this.count;
    field.isRemoved = false;
    return field;
  }

  /** Ends a container. All that was added after it is inside it. */
  close(container: Field): true {
    container.next = this.count;
    return true;
  }

  replace(field: Field, bytes: Buffer, kind: Kind = Kind.text): void {
    field.kind = kind;
    field.ownBytes = bytes;
    this.isLineJson = false;
  }

  rename(field: Field, name: Buffer): void {
    field.setName(0, name.length, name);
    this.isLineJson = false;
  }

  remove(field: Field): void {
    field.isRemoved = true;
    this.isLineJson = false;
  }

  /** The bare words after a value may be the rest of it, as in `password='correct horse'`. */
  removeWithFlags(field: Field): void {
    this.remove(field);
    for (let at = field.next; at < this.count && this.list[at].isFlag; at++) this.remove(this.list[at]);
  }

  /** Here a dot is always part of the name. */
  removeAtTop(names: Buffer[]): void {
    const { list } = this;
    for (let at = 1; at < this.count; at = list[at].next) {
      for (const name of names) if (this.afterName(name, 0, list[at]) === name.length) this.remove(list[at]);
    }
  }

  /** The field at a path. Of several with one name the last counts, as in `JSON.parse`. */
  get(path: Buffer): Field | undefined {
    const count = this.search(0, path, 0, 0, false);
    return count > 0 ? this.found[count - 1] : undefined;
  }

  /** Finds every field at a path, also in each element of an array on the way, and returns how many. */
  findAll(path: Buffer): number {
    return this.search(0, path, 0, 0, true);
  }

  /** The line, with a star for each byte of a value that was removed. */
  lineWithoutRemoved(): Buffer {
    const { list, line } = this;
    let rest: Buffer | undefined;
    for (let at = 1; at < this.count; at = list[at].isRemoved ? list[at].next : at + 1) {
      const { isRemoved, start, next } = list[at];
      if (!isRemoved) continue;
      rest ??= Buffer.from(line);
      rest.fill('*', start, list[next - 1].end);
    }
    return rest ?? line;
  }

  /** The fields directly inside a container. */
  *inside({ index, next }: Field): Generator<Field> {
    for (let at = index + 1; at < next; at = this.list[at].next) yield this.list[at];
  }

  /** What an array of numbers stands for in systemd's journal. */
  bytesIn(array: Field): Buffer {
    return Buffer.from(Array.from(this.inside(array), (element) => Number(element.text())));
  }

  /** Writes the fields as a JSON object. `members` is JSON to put last in it. */
  write(json: JsonWriter, members = NOTHING): void {
    json.byte(Byte.openBrace);
    if (this.writeInside(json, 0) && members.length > 0) json.byte(Byte.comma);
    json.raw(members);
    json.byte(Byte.closeBrace);
  }

  private grow(): void {
    this.list.push(new Field(this, this.count));
  }

  /** A dot steps into a container, or is part of a name, as in `{"user.id": 1}`. Returns how many are found by now. */
  private search(parent: number, path: Buffer, from: number, count: number, wantsAll: boolean): number {
    const { list } = this;
    const { kind, next } = list[parent];
    for (let at = parent + 1, position = 0; at < next; at = list[at].next, position++) {
      const field = list[at];
      if (field.isRemoved) continue;
      if (kind === Kind.array && wantsAll) count = this.search(at, path, from, count, true);
      const end = kind === Kind.array ? afterNumber(path, from, position) : this.afterName(path, from, field);
      if (end === path.length) this.found[count++] = field;
      else if (end >= 0 && path[end] === Byte.dot) count = this.search(at, path, end + 1, count, wantsAll);
    }
    return count;
  }

  /** Where the path goes on, if the field's name stands at `from`. Otherwise -1. */
  private afterName(path: Buffer, from: number, field: Field): number {
    const { fixedName, ownName, nameStart, nameEnd } = field;
    const end = from + nameEnd - nameStart;
    if (end !== path.length && (end > path.length || path[end] !== Byte.dot)) return -1;
    const name = fixedName?.bytes ?? ownName ?? this.line;
    for (let at = from; at < end; at++) if (path[at] !== name[nameStart + at - from]) return -1;
    return end;
  }

  /** Returns whether it wrote anything. */
  private writeInside(json: JsonWriter, parent: number): boolean {
    const { list } = this;
    const line = this.words.view;
    const { kind: parentKind, next } = list[parent];
    let hasWritten = false;
    for (let at = parent + 1; at < next; at = list[at].next) {
      const field = list[at];
      const { kind, start, end, ownBytes, fixedName } = field;
      if (field.isRemoved) continue;
      if (fixedName !== undefined) json.snippet(hasWritten ? fixedName.later : fixedName.first);
      else if (hasWritten) json.byte(Byte.comma);
      if (fixedName === undefined && parentKind === Kind.object) this.writeName(json, field);
      hasWritten = true;
      if (ownBytes !== undefined) writeOwn(json, kind, ownBytes);
      else if (kind === Kind.plain || kind === Kind.escaped) json.quoted(line, start, end);
      else if (kind === Kind.text) json.escaped(line, start, end);
      else if (kind === Kind.literal) json.range(line, start, end);
      else {
        json.byte(kind === Kind.object ? Byte.openBrace : Byte.openBracket);
        this.writeInside(json, at);
        json.byte(kind === Kind.object ? Byte.closeBrace : Byte.closeBracket);
      }
    }
    return hasWritten;
  }

  private writeName(json: JsonWriter, { ownName, nameStart, nameEnd }: Field): void {
    if (ownName) json.string(ownName);
    else json.escaped(this.words.view, nameStart, nameEnd);
    json.byte(Byte.colon);
  }
}

const writeOwn = (json: JsonWriter, kind: Kind, bytes: Buffer) =>
  kind === Kind.literal ? json.raw(bytes) : json.string(bytes);

function afterNumber(path: Buffer, from: number, position: number): number {
  const digits = String(position);
  for (let at = 0; at < digits.length; at++) if (path[from + at] !== digits.charCodeAt(at)) return -1;
  return from + digits.length;
}
