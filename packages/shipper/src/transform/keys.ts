import { isUtf8 } from 'node:buffer';
import { Fields, Kind } from '../fields/fields';
import { readJson } from '../fields/parsers/json';
import { Byte } from '../format/bytes';
import { LineError } from '../line-error';
import type { KeyRule } from '../recipe';

type Key = string | Buffer | undefined;

/** Makes a line's message. Its key is undefined if the line has none. Throws on a bad line. */
export type Keyer = (line: Buffer) => { key: Key | null; value: Buffer | null };

export function keyerFor(rule: Exclude<KeyRule, { kind: 'template' }>): Keyer {
  if (rule.kind === 'delimiter') return splitAt(rule.delimiter, rule.emptyIsNull);
  if (rule.kind === 'field') return jsonKeyer(rule.path);
  return (line) => ({
    key: exactKey(line, (encoding) => matchIn(line.toString(encoding), rule.pattern)),
    value: line,
  });
}

/** Latin-1 maps bytes to characters one to one, so a key that is not UTF-8 keeps its bytes. */
function exactKey(line: Buffer, find: (encoding: 'utf8' | 'latin1') => string | undefined): Key {
  const key = find('utf8');
  if (!key?.includes('\ufffd') || isUtf8(line)) return key;
  const raw = find('latin1');
  return raw === undefined ? key : Buffer.from(raw, 'latin1');
}

function splitAt(delimiter: Uint8Array, emptyIsNull: boolean): Keyer {
  const field = (bytes: Buffer) => (emptyIsNull && bytes.length === 0 ? null : bytes);
  return (line) => {
    const at = line.indexOf(delimiter);
    if (at < 0) return { key: undefined, value: line };
    return { key: field(line.subarray(0, at)), value: field(line.subarray(at + delimiter.length)) };
  };
}

/** Whether the line, or the key before `delimiter`, ends inside quotes. */
export function hasUnclosedQuote(line: Buffer, delimiter: number): boolean {
  const keyEnd = line.indexOf(delimiter);
  let quotes = 0;
  let quotesInKey = 0;
  for (let at = line.indexOf(Byte.quote); at >= 0; at = line.indexOf(Byte.quote, at + 1)) {
    quotes++;
    if (at < keyEnd) quotesInKey++;
  }
  return quotes % 2 === 1 || quotesInKey % 2 === 1;
}

function matchIn(text: string, pattern: RegExp): string | undefined {
  const match = pattern.exec(text);
  if (!match) return undefined;
  if (match.groups && 'key' in match.groups) return match.groups.key;
  return match.length > 1 ? match.slice(1).find((group) => group !== undefined) : match[0];
}

const ARRAY = "a JSON array, and --key-field needs one object on each line. Convert it with jq -c '.[]'.";

/** The key in a line's fields. Throws if the field cannot be one. */
export function keyIn(fields: Fields, path: Buffer): Key {
  const field = fields.get(path);
  if (!field && fields.list[0].kind === Kind.array) throw new LineError(ARRAY);
  if (field?.isContainer) {
    throw new LineError(
      `the field "${path}" holds an object or array. Name a string or a number in --key-field.`,
    );
  }
  return field && exactKey(fields.line, (encoding) => field.text(encoding));
}

function jsonKeyer(name: string): Keyer {
  const fields = new Fields();
  const path = Buffer.from(name);
  return (line) => {
    const wrongAt = readJson(fields, line);
    if (wrongAt < 0) return { key: keyIn(fields, path), value: line };
    if (line.toString().trim() === '[') throw new LineError(ARRAY);
    const where = wrongAt > 0 ? ` at column ${line.toString('utf8', 0, wrongAt).length + 1}` : '';
    throw new LineError(`not valid JSON${where}, and --key-field needs one object on each line.`);
  };
}
