import { suggestion } from '@millrace/contract';
import type { InputPlan } from '@millrace/shipper';
import { UsageError } from '../command';
import { convert, type Flag, parseFlags } from '../flags';
import { type Given, produceFlags } from '../produce/flags';
import { readYaml, type YamlFile, type YamlPath } from './yaml-file';

/** The top of the file, or one input together with what it inherits from the top. */
export interface Section {
  given: Given;
  /** The file and the line of a key, or else of the section. */
  placeOf(key?: string): string;
}

export interface Settings {
  top: Section;
  inputs: (Section & Pick<InputPlan, 'journal'> & { paths?: string[] })[];
}

type Key = keyof typeof produceFlags;

/** There is one producer, one pool and one checkpoint, so an input cannot have its own. */
const TOP_ONLY: readonly string[] = [
  ...['brokers', 'property', 'config', 'token-provider', 'compression', 'checkpoint', 'threads', 'metrics'],
  ...['max-open-files', 'stop-timeout-ms', 'dry-run', 'json'],
  ...['exactly-once', 'marker-topic', 'on-doubt'],
];

const KEY_RULES: readonly Key[] = ['key', 'key-delimiter', 'key-field', 'key-regex'];
const ONE: Flag = { value: 'TEXT', help: '' };
const LIST: Flag = { ...ONE, repeatable: true };

/** These say what an input reads, and are no flags. */
const INPUT_ONLY = ['paths', 'journal', 'unit'];

/** These say how to read a file. The journal inherits none of them, and its entries are always JSON. */
const AS_JOURNAL = {
  ...{
    format: undefined,
    encoding: undefined,
    'multiline-start': undefined,
    exclude: [],
    'pod-labels': false,
  },
  ...{ parse: 'json', 'key-delimiter': undefined },
};

export function readSettings(path: string): Settings {
  const file = readYaml(path);
  const { inputs, ...topValues } = mappingAt(file, [], file.content, ['inputs']);
  const defaults = { ...parseFlags(produceFlags, []).values, follow: true };
  const top = withValues(defaults, file, [], topValues);
  if (!Array.isArray(inputs) || inputs.length === 0) {
    throw file.error(
      ['inputs'],
      '"inputs" must be a list with at least one entry, such as "- { paths: [app.log], topic: logs }".',
    );
  }
  return {
    top: { given: top, placeOf: (key) => file.placeOf(key ? [key] : []) },
    inputs: inputs.map((entry, index) => {
      const at = ['inputs', index];
      const { paths, journal, unit, ...values } = mappingAt(file, at, entry, INPUT_ONLY);
      const reads = whatIsRead(file, at, { paths, journal, unit });
      const misplaced = Object.keys(values).find((key) => TOP_ONLY.includes(key));
      if (misplaced)
        throw file.error(
          [...at, misplaced],
          `"${misplaced}" holds for all inputs, so move it to the top of the file.`,
        );
      const forFiles = reads.journal && Object.keys(values).find((key) => key in AS_JOURNAL);
      if (forFiles)
        throw file.error(
          [...at, forFiles],
          `"${forFiles}" is for files. The journal's entries have their fields already.`,
        );
      const inherited = {
        ...top,
        ...(reads.journal && { ...AS_JOURNAL, 'time-field': '__REALTIME_TIMESTAMP' }),
      };
      if (KEY_RULES.some((key) => key in values))
        for (const key of KEY_RULES) inherited[key as 'key-field'] = undefined;
      const placeOf = (key = '') => file.placeOf(key in topValues && !(key in values) ? [key] : [...at, key]);
      return { given: withValues(inherited, file, at, values), ...reads, placeOf };
    }),
  };
}

function whatIsRead(
  file: YamlFile,
  at: YamlPath,
  nodes: Record<'paths' | 'journal' | 'unit', unknown>,
): Pick<Settings['inputs'][number], 'paths' | 'journal'> {
  const listAt = (key: 'paths' | 'unit') =>
    nodes[key] === undefined ? [] : (valueAt(file, [...at, key], LIST, nodes[key]) as string[]);
  const [paths, units] = [listAt('paths'), listAt('unit')];
  if (nodes.journal !== undefined) {
    if (paths.length > 0)
      throw file.error([...at, 'journal'], 'An input has "paths" or "journal". Make two inputs.');
    const place = valueAt(file, [...at, 'journal'], ONE, nodes.journal) as string;
    return { journal: { directory: place === 'system' ? undefined : place, units } };
  }
  if (paths.length === 0)
    throw file.error(at, 'This input needs "paths", a list of files and globs, or else "journal".');
  if (units.length > 0) throw file.error([...at, 'unit'], '"unit" needs "journal" in place of "paths".');
  if (paths.includes('-')) throw file.error([...at, 'paths'], 'The agent cannot read standard input.');
  return { paths };
}

/** A section's keys, each checked to be a flag or one of the section's `ownKeys`. */
function mappingAt(file: YamlFile, at: YamlPath, node: unknown, ownKeys: string[]): Record<string, unknown> {
  if (typeof node !== 'object' || node === null || Array.isArray(node)) {
    throw file.error(
      at,
      `Expected keys with values here, such as "${ownKeys[0]}: ...". A colon needs a space after it.`,
    );
  }
  const known = [...ownKeys, ...Object.keys(produceFlags)];
  for (const key of Object.keys(node)) {
    if (known.includes(key)) continue;
    const hint = INPUT_ONLY.includes(key)
      ? ' It belongs in an entry of "inputs".'
      : suggestion(key.toLowerCase(), known) || ' The keys are the long flags in millrace produce --help.';
    throw file.error([...at, key], `Unknown key "${key}".${hint}`);
  }
  return node as Record<string, unknown>;
}

/** A list adds to what is inherited, and any other value replaces it. */
function withValues(inherited: Given, file: YamlFile, at: YamlPath, values: Record<string, unknown>): Given {
  const given: Record<string, unknown> = { ...inherited };
  for (const [key, node] of Object.entries(values)) {
    const value = valueAt(file, [...at, key], produceFlags[key as Key], node);
    given[key] = Array.isArray(value) ? [...(given[key] as unknown[]), ...value] : value;
  }
  if (!given.follow)
    throw file.error(
      [...at, 'follow'],
      'The agent always follows. To read files once, use millrace produce.',
    );
  return given as Given;
}

function valueAt(file: YamlFile, at: YamlPath, flag: Flag, node: unknown): unknown {
  const key = `"${at.at(-1)}"`;
  const one = (text: unknown) => {
    if (typeof text !== 'string') {
      throw new UsageError(
        `${key} takes ${flag.repeatable ? 'a list of texts' : 'one value'}. Put text that begins with [ or { in quotes.`,
      );
    }
    if (text === '') throw new UsageError(`${key} has no value.`);
    if (flag.value) return convert(key, flag, text);
    if (/^(true|yes|on|false|no|off)$/i.test(text)) return /^(true|yes|on)$/i.test(text);
    throw new UsageError(`${key} must be true or false, not "${text}".`);
  };
  try {
    if (at.at(-1) === 'brokers' && Array.isArray(node)) return node.map(one).join(',');
    if (!flag.repeatable) return one(node ?? '');
    return [node ?? '']
      .flat()
      .flatMap((item) => (flag.value?.includes('=') ? assignments(item) : item))
      .map(one);
  } catch (error) {
    throw error instanceof UsageError ? file.error(at, error.message) : error;
  }
}

/** Headers, properties and fields may be written as a mapping too. */
function assignments(item: unknown): unknown[] {
  if (typeof item !== 'object' || item === null) return [item];
  return Object.entries(item).map(([name, value]) =>
    typeof value === 'string' ? `${name}=${value}` : value,
  );
}
