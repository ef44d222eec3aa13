import type { Rules } from '../../recipe';
import { FixedName, Kind, type Parser } from '../fields';
import { NAMES as COMBINED_NAMES, parseCombined } from './combined';
import { parseJson } from './json';
import { parseLogfmt } from './logfmt';
import { parseSyslog, NAMES as SYSLOG_NAMES } from './syslog';

const PARSERS = { json: parseJson, logfmt: parseLogfmt, combined: parseCombined, syslog: parseSyslog };

export function parserFor(parse: NonNullable<Rules['parse']>): Parser {
  return typeof parse === 'string' ? PARSERS[parse] : expressionParser(parse);
}

/** The names at the top that a line can have. Undefined if the lines choose their own. */
export function fieldNamesOf(parse: Rules['parse']): string[] | undefined {
  if (parse instanceof RegExp) return groupNamesOf(parse);
  if (parse === 'combined') return Object.keys(COMBINED_NAMES);
  return parse === 'syslog' ? Object.keys(SYSLOG_NAMES) : undefined;
}

/** An empty alternative matches any text, and a match lists every group. */
function groupNamesOf({ source, flags }: RegExp): string[] {
  return Object.keys(new RegExp(`|${source}`, flags).exec('')?.groups ?? {});
}

/** Each named group that took part in the match is a field. */
function expressionParser(given: RegExp): Parser {
  // With `s`, a last group such as `(?<message>.*)` takes all lines of an event.
  const pattern = new RegExp(given, `${given.flags}ds`);
  const groups = groupNamesOf(given).map((group) => ({ group, name: new FixedName(group) }));
  return (fields, line) => {
    const text = line.toString();
    const ranges = pattern.exec(text)?.indices?.groups;
    if (!ranges) return false;
    const byteAt = (at: number) => (text.length === line.length ? at : Buffer.byteLength(text.slice(0, at)));
    fields.reset(line);
    const root = fields.add(Kind.object, 0, 0);
    for (const { group, name } of groups) {
      const range = ranges[group];
      if (!range) continue;
      const [start, end] = range;
      const field = fields.add(Kind.text, byteAt(start), byteAt(end), name);
      // Without the `u` flag a group can hold half of an emoji, whose bytes alone are not UTF-8.
      if (isInsidePair(text, start) || isInsidePair(text, end))
        fields.replace(field, Buffer.from(text.slice(start, end)));
    }
    return fields.close(root);
  };
}

const isInsidePair = (text: string, at: number) => at > 0 && (text.codePointAt(at - 1) as number) > 0xffff;
