import { Byte } from '../../format/bytes';
import { contentStart } from '../../format/lines';
import { type Fields, type FixedName, fixedNames, Kind, type Parser } from '../fields';
import { afterBlanks, closingQuote, isDash, isWholeNumber, nextOf, quoted } from './scan';

export const NAMES = fixedNames(
  'facility',
  'severity',
  'time',
  'host',
  'app',
  'pid',
  'msgid',
  'data',
  'message',
);

const words = (text: string) => text.split(' ').map((word) => Buffer.from(word));
const SEVERITIES = words('emerg alert crit err warning notice info debug');
const FACILITIES = words(
  'kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock ' +
    'local0 local1 local2 local3 local4 local5 local6 local7',
);

/** The priority, RFC 5424's version, and the time. The expression sees only the start of the line. */
const HEAD =
  /^[ \t]*(?:<(\d{1,3})>(1 )?)?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\S*|[A-Z][a-z]{2} {1,2}\d\d? \d\d:\d\d:\d\d(?:\.\d+)?|-) /;
const HEAD_BYTES = 80;

function addWord(fields: Fields, name: FixedName, start: number, end: number): void {
  if (isDash(fields.line, start, end)) return;
  const isNumber = name === NAMES.pid && isWholeNumber(fields.line, start, end);
  fields.add(isNumber ? Kind.literal : Kind.text, start, end, name);
}

/** Reads `[ID NAME="VALUE" ...]`. Returns the place after it, or -1. */
function readElement(fields: Fields, line: Buffer, bracket: number): number {
  let at = bracket + 1;
  while (at < line.length && line[at] !== Byte.space && line[at] !== Byte.closeBracket) at++;
  const element = fields.add(Kind.object, at, at);
  element.setName(bracket + 1, at);
  while (line[at] === Byte.space) {
    const equals = nextOf(line, at + 1, Byte.equals);
    const end = line[equals + 1] === Byte.quote ? closingQuote(fields, equals + 2) : -1;
    if (end < 0) return -1;
    const field = fields.add(Kind.text, equals + 2, end);
    field.setName(at + 1, equals);
    if (quoted.kind === Kind.escaped)
      fields.replace(
        field,
        Buffer.from(line.toString('utf8', field.start, end).replace(/\\(["\\\]])/g, '$1')),
      );
    at = end + 1;
  }
  fields.close(element);
  return line[at] === Byte.closeBracket ? at + 1 : -1;
}

/** RFC 5424: `HOST APP PID MSGID DATA `. Returns where the message begins, or -1. */
function readModernHeader(fields: Fields, line: Buffer, at: number): number {
  for (const name of [NAMES.host, NAMES.app, NAMES.pid, NAMES.msgid]) {
    const end = nextOf(line, at, Byte.space);
    if (end >= line.length) return -1;
    addWord(fields, name, at, end);
    at = end + 1;
  }
  if (line[at] === Byte.dash) at++;
  else if (line[at] === Byte.openBracket) {
    const data = fields.add(Kind.object, at, at, NAMES.data);
    while (at > 0 && line[at] === Byte.openBracket) at = readElement(fields, line, at);
    fields.close(data);
  } else return -1;
  if (at === line.length) return at;
  return line[at] === Byte.space ? contentStart(line, at + 1) : -1;
}

/** RFC 3164 and syslog's own files: `HOST APP[PID]: `. The host or the tag may be missing. */
function readOldHeader(fields: Fields, line: Buffer, at: number): number {
  let end = nextOf(line, at, Byte.space);
  const isTag = () => end > at + 1 && line[end - 1] === Byte.colon && line[end - 2] !== Byte.colon;
  if (!isTag()) {
    addWord(fields, NAMES.host, at, end);
    at = end + 1;
    end = nextOf(line, at, Byte.space);
    if (!isTag()) return at;
  }
  const bracket = line[end - 2] === Byte.closeBracket ? nextOf(line, at, Byte.openBracket) : end;
  addWord(fields, NAMES.app, at, Math.min(bracket, end - 1));
  if (bracket < end) addWord(fields, NAMES.pid, bracket + 1, end - 2);
  return end + 1;
}

export const parseSyslog: Parser = (fields, line) => {
  const [head, priority, version, time] = HEAD.exec(line.toString('latin1', 0, HEAD_BYTES)) ?? [];
  if (!head || Number(priority) >= FACILITIES.length * SEVERITIES.length || (time === '-' && !version))
    return false;
  fields.reset(line);
  const root = fields.add(Kind.object, 0, 0);
  if (priority) {
    fields.replace(fields.add(Kind.text, 0, 0, NAMES.facility), FACILITIES[Number(priority) >> 3]);
    fields.replace(fields.add(Kind.text, 0, 0, NAMES.severity), SEVERITIES[Number(priority) & 7]);
  }
  addWord(fields, NAMES.time, head.length - 1 - time.length, head.length - 1);
  const start = (version ? readModernHeader : readOldHeader)(fields, line, afterBlanks(line, head.length));
  if (start < 0) return false;
  fields.add(Kind.text, Math.min(start, line.length), line.length, NAMES.message);
  return fields.close(root);
};
