import { isUtf8 } from 'node:buffer';
import type { Message } from 'millrace';
import { LineError } from '../line-error';
import type { KeyRule } from '../recipe';

/** Makes a line's message. Its key is undefined if the line has none. Throws on a bad line. */
export type Keyer = (line: Buffer) => Message;

type KeyFinder = (text: string) => string | undefined;

export function keyerFor(rule: KeyRule): Keyer {
  if (rule.kind === 'delimiter') return splitAt(rule.delimiter, rule.emptyIsNull);
  const find = rule.kind === 'field' ? fieldFinder(rule.path) : regexFinder(rule.pattern);
  return (line) => {
    const key = find(line.toString());
    if (!key?.includes('\ufffd') || isUtf8(line)) return { key, value: line };
    // Latin-1 maps bytes to characters one to one, so a key that is not UTF-8 keeps its bytes.
    const raw = find(line.toString('latin1'));
    return { key: raw === undefined ? key : Buffer.from(raw, 'latin1'), value: line };
  };
}

function splitAt(delimiter: Uint8Array, emptyIsNull: boolean): Keyer {
  const field = (bytes: Buffer) => (emptyIsNull && bytes.length === 0 ? null : bytes);
  return (line) => {
    const at = line.indexOf(delimiter);
    if (at < 0) return { key: undefined, value: line };
    return { key: field(line.subarray(0, at)), value: field(line.subarray(at + delimiter.length)) };
  };
}

const QUOTE = 0x22;

/** Whether the line, or the key before `delimiter`, ends inside quotes. */
export function hasUnclosedQuote(line: Buffer, delimiter: number): boolean {
  const keyEnd = line.indexOf(delimiter);
  let quotes = 0;
  let quotesInKey = 0;
  for (let at = line.indexOf(QUOTE); at >= 0; at = line.indexOf(QUOTE, at + 1)) {
    quotes++;
    if (at < keyEnd) quotesInKey++;
  }
  return quotes % 2 === 1 || quotesInKey % 2 === 1;
}

function regexFinder(pattern: RegExp): KeyFinder {
  return (text) => {
    const match = pattern.exec(text);
    if (!match) return undefined;
    if (match.groups && 'key' in match.groups) return match.groups.key;
    return match.length > 1 ? match.slice(1).find((group) => group !== undefined) : match[0];
  };
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const FRACTION_OR_EXPONENT = /[:,[]\s*-?\d+[.eE][\d.eE+-]*\s*[,}\]]/;

const ARRAY = "a JSON array, and --key-field needs one object on each line. Convert it with jq -c '.[]'.";

function fieldFinder(path: string): KeyFinder {
  return (text) => {
    const document = parseJson(text);
    const value = lookUp(document, path);
    if (value === undefined && Array.isArray(document)) throw new LineError(ARRAY);
    if (value === undefined || value === null) return undefined;
    if (typeof value === 'object') {
      throw new LineError(
        `the field "${path}" holds an object or array. Name a string or a number in --key-field.`,
      );
    }
    if (typeof value !== 'number') return String(value);
    if (value !== 0 && Number.isSafeInteger(value) && !FRACTION_OR_EXPONENT.test(text)) return String(value);
    // Parsing may have changed the digits, so parse again with every number in quotes.
    const quoted = text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`));
    return lookUp(JSON.parse(quoted), path) as string;
  };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text.trim() === '[') throw new LineError(ARRAY);
    // The parser's own message may quote the line, which does not belong in a log of errors.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position === undefined ? '' : ` at column ${Number(position) + 1}`;
    throw new LineError(`not valid JSON${where}, and --key-field needs one object on each line.`);
  }
}

/** A dot steps into an object, or is part of a name, as in `{"user.id": 1}`. */
function lookUp(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const fields = value as Record<string, unknown>;
  if (Object.hasOwn(fields, path)) return fields[path];
  for (let dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
    const name = path.slice(0, dot);
    const found = Object.hasOwn(fields, name) ? lookUp(fields[name], path.slice(dot + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}
