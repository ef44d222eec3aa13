import { suggestion } from '@millrace/contract';
import { fieldNamesOf, PARSER_NAMES, type Rules, SOURCE_KEYS } from '@millrace/shipper';
import { UsageError } from '../command';
import { expression } from './expression';
import type { Given } from './flags';

/** jq writes a path with a leading dot. */
export const fieldPath = (text: string) => text.replace(/^\$?\.(?=.)/, '');

/** Checks the flags that change a line before any transform. Undefined if there are none. */
export function rulesFrom(given: Given): Rules | undefined {
  const { parse, drop, remove, redact, set, 'time-field': timeField, 'drop-field': dropFields } = given;
  const onFields = {
    'time-field': timeField === undefined ? [] : [timeField],
    'drop-field': dropFields,
    remove,
  };
  for (const [flag, values] of Object.entries(onFields)) {
    if (values.includes('')) throw new UsageError(`--${flag} cannot be empty.`);
    if (values.length > 0 && parse === undefined)
      throw new UsageError(`--${flag} works on fields, so it needs --parse too.`);
    for (const text of values) checkPath(flag, text.split('=')[0].trim(), given);
  }
  if (given['key-delimiter'] !== undefined && (parse !== undefined || set.length > 0)) {
    throw new UsageError(
      '--key-delimiter would cut the JSON that --parse and --set make. Use --key or --key-regex instead.',
    );
  }
  if (parse === undefined && drop.length + redact.length + set.length === 0) return undefined;
  const rules: Rules = {
    drop: drop.map((source) => expression('--drop', source)),
    parse: parse === undefined ? undefined : parser(parse),
    timeField: timeField && fieldPath(timeField),
    dropFields: dropFields.map((text) => {
      const [path, source] = assignment('--drop-field', text, 'level=^debug$');
      return { path: fieldPath(path), pattern: expression('--drop-field', source) };
    }),
    remove: remove.map(fieldPath),
    redact: redact.map((source) => expression('--redact', source)),
    set: set.map((text) => addedField(text, given)),
  };
  checkNames(rules);
  return rules;
}

/** These look right beside a record or a template, and their rule would do nothing, in silence. */
function checkPath(flag: string, path: string, { source }: Given): void {
  if (/[*{}]|\[\d*\]/.test(path))
    throw new UsageError(
      `--${flag} takes no "*", braces or "[]". Write cards.number for that field of each card, and cards.0 for the first card.`,
    );
  if (source !== undefined && /^(fields|kubernetes)\./.test(path))
    throw new UsageError(
      `--${flag} sees only the line's own fields, so leave out "fields.", and choose pods by their paths. ` +
        `If the line itself has such a field, write ".${path}".`,
    );
}

function parser(text: string): Rules['parse'] {
  const name = PARSER_NAMES.find((name) => name === text);
  if (name) return name;
  const pattern = expression('--parse', text);
  if (fieldNamesOf(pattern)?.length) return pattern;
  throw new UsageError(
    `--parse takes ${PARSER_NAMES.join(', ')}, or an expression with named groups such as (?<level>\\w+).` +
      suggestion(text.toLowerCase(), PARSER_NAMES),
  );
}

/** Where the parser's fields are known, a wrong name is found now. Its rule would do nothing, in silence. */
function checkNames({ parse, timeField, dropFields, remove }: Rules): void {
  const names = fieldNamesOf(parse);
  const named = { 'time-field': timeField ?? [], 'drop-field': dropFields.map(({ path }) => path), remove };
  for (const [flag, paths] of Object.entries(named)) {
    const isKnown = (path: string) =>
      names?.includes(parse === 'syslog' && /^data\./.test(path) ? 'data' : path);
    const wrong = [paths].flat().find((path) => !isKnown(path));
    if (names && wrong !== undefined)
      throw new UsageError(`--${flag} "${wrong}" is no field of --parse, which has ${names.join(', ')}.`);
  }
}

/** Whether `--remove` takes out the field at this path, or one that holds it. */
export const isRemoved = (path: string, { remove }: Given) =>
  remove.some((removed) => `${path}.`.startsWith(`${fieldPath(removed)}.`));

function addedField(text: string, { source }: Given): [string, string] {
  const [name, value] = assignment('--set', text, 'cluster=prod');
  if (['message', 'messageBase64', ...(source === 'json' ? SOURCE_KEYS : [])].includes(name))
    throw new UsageError(`--set cannot name "${name}", which millrace writes itself. Choose another name.`);
  return [name, value];
}

function assignment(flag: string, text: string, example: string): [name: string, value: string] {
  const equals = text.indexOf('=');
  const name = text.slice(0, Math.max(0, equals)).trim();
  if (name === '') throw new UsageError(`${flag} needs a name and "=", as in ${example}.`);
  return [name, text.slice(equals + 1)];
}
