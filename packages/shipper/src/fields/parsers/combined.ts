import { Byte } from '../../format/bytes';
import { unescaped } from '../escapes';
import { type Fields, type FixedName, fixedNames, Kind, type Parser } from '../fields';
import { afterBlanks, afterDigits, closingQuote, isDash, isWholeNumber, nextOf, quoted } from './scan';

export const NAMES = fixedNames(
  ...(['vhost', 'client', 'ident', 'user', 'time', 'method', 'path', 'protocol', 'request'] as const),
  ...(['status', 'bytes', 'referer', 'agent', 'extra'] as const),
);

const TIME_BYTES = '10/Oct/2026:13:55:36 -0700'.length;
const PROTOCOL = Buffer.from(' HTTP/');

function addText(fields: Fields, name: FixedName, start: number, end: number, kind = Kind.text): void {
  if (isDash(fields.line, start, end)) return;
  const field = fields.add(kind, start, end, name);
  if (kind === Kind.escaped) fields.replace(field, unescaped(fields.line, start, end));
}

// Each function below returns the place after what it read, or -1 if the line is not of the format.

function readNumber(fields: Fields, line: Buffer, space: number, name: FixedName): number {
  if (space < 0 || line[space] !== Byte.space) return -1;
  const end = nextOf(line, space + 1, Byte.space);
  let start = space + 1;
  // nginx writes the status of a request that got no answer as 000.
  while (line[start] === Byte.zero && start + 1 < end) start++;
  if (isWholeNumber(line, start, end)) fields.add(Kind.literal, start, end, name);
  else if (!isDash(line, space + 1, end)) return -1;
  return end;
}

const opensQuote = (line: Buffer, at: number) =>
  at + 1 < line.length && line[at] === Byte.space && line[at + 1] === Byte.quote;

function readOptionalText(fields: Fields, line: Buffer, space: number, name: FixedName): number {
  if (space < 0 || !opensQuote(line, space)) return space;
  const end = closingQuote(fields, space + 2);
  if (end < 0) return -1;
  addText(fields, name, space + 2, end, quoted.kind);
  return end + 1;
}

/** A client can send anything as its request. What is not `METHOD PATH HTTP/N` is kept whole. */
function readRequest(fields: Fields, line: Buffer, space: number): number {
  const start = space + 2;
  const end = opensQuote(line, space) ? closingQuote(fields, start) : -1;
  if (end < 0) return -1;
  const { kind } = quoted;
  const methodEnd = nextOf(line, start, Byte.space);
  let pathEnd = end;
  while (pathEnd > methodEnd && line[pathEnd] !== Byte.space) pathEnd--;
  let isHttp = pathEnd > methodEnd;
  for (let at = 1; isHttp && at < PROTOCOL.length; at++) isHttp = line[pathEnd + at] === PROTOCOL[at];
  if (isHttp) {
    addText(fields, NAMES.method, start, methodEnd, kind);
    addText(fields, NAMES.path, methodEnd + 1, pathEnd, kind);
    addText(fields, NAMES.protocol, pathEnd + 1, end, kind);
  } else addText(fields, NAMES.request, start, end, kind);
  return end + 1;
}

/** The client chooses the user's name, spaces and brackets included. So the time is the one that a quote follows. */
function timeBracket(line: Buffer, from: number): number {
  let at = nextOf(line, from, Byte.openBracket);
  while (
    at < line.length &&
    !(line[at + TIME_BYTES + 1] === Byte.closeBracket && opensQuote(line, at + TIME_BYTES + 2))
  )
    at = nextOf(line, at + 1, Byte.openBracket);
  return at < line.length && line[at - 1] === Byte.space ? at : -1;
}

/** Apache's `vhost_combined` has `NAME:PORT ` first. Returns where the client begins, whose ident is then a dash. */
function readVirtualHost(fields: Fields, line: Buffer, start: number): number {
  const end = nextOf(line, start, Byte.space);
  const clientEnd = nextOf(line, end + 1, Byte.space);
  if (isDash(line, end + 1, clientEnd) || line.toString('latin1', clientEnd, clientEnd + 3) !== ' - ')
    return start;
  const colon = nextOf(line, start, Byte.colon);
  if (afterDigits(line, colon + 1) !== end || line[clientEnd + 3] === Byte.openBracket) return start;
  addText(fields, NAMES.vhost, start, end);
  return end + 1;
}

/** `CLIENT IDENT USER [TIME] "REQUEST" STATUS BYTES "REFERER" "AGENT"`. The common format lacks the last two. */
export const parseCombined: Parser = (fields, line) => {
  fields.reset(line);
  const root = fields.add(Kind.object, 0, 0);
  const start = readVirtualHost(fields, line, afterBlanks(line, 0));
  const clientEnd = nextOf(line, start, Byte.space);
  const identEnd = nextOf(line, clientEnd + 1, Byte.space);
  const bracket = timeBracket(line, identEnd + 2);
  if (bracket < 0) return false;
  // Words before the client, such as a chain of proxies, would push it into a field that no rule expects it in.
  const hasLongUser = nextOf(line, identEnd + 1, Byte.space) < bracket - 1;
  const endsInDash = line[bracket - 2] === Byte.dash && line[bracket - 3] === Byte.space;
  if (hasLongUser && (endsInDash || !isDash(line, clientEnd + 1, identEnd))) return false;
  addText(fields, NAMES.client, start, clientEnd);
  addText(fields, NAMES.ident, clientEnd + 1, identEnd);
  addText(fields, NAMES.user, identEnd + 1, bracket - 1);
  addText(fields, NAMES.time, bracket + 1, bracket + 1 + TIME_BYTES);
  let at = readRequest(fields, line, bracket + TIME_BYTES + 2);
  at = readNumber(fields, line, at, NAMES.status);
  at = readNumber(fields, line, at, NAMES.bytes);
  at = readOptionalText(fields, line, at, NAMES.referer);
  at = readOptionalText(fields, line, at, NAMES.agent);
  if (at < 0) return false;
  at = afterBlanks(line, at);
  if (at < line.length) addText(fields, NAMES.extra, at, line.length);
  return fields.close(root);
};
