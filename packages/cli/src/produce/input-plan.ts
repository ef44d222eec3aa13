import { pathToFileURL } from 'node:url';
import {
  findApiServer,
  type InputPlan,
  isUtf8Name,
  type KeyRule,
  Operands,
  type Recipe,
  statOf,
} from '@millrace/shipper';
import { UsageError } from '../command';
import type { CommandOptions } from '../properties';
import { expression } from './expression';
import type { Given } from './flags';
import { fieldPath, isRemoved, rulesFrom } from './rules';
import { routingFrom, templateFrom } from './templates';

/** What one input must know of the whole run. */
export interface Surroundings {
  options: CommandOptions;
  /** The files that the run writes, and so must never read. */
  ownFiles: string[];
  /** Set if the run goes on even though none of this input's paths can be used. */
  hasOtherInputs?: boolean;
  warn(message: string): void;
}

/** The producer's defaults for `maxRequestBytes` and `bufferBytes`, which both bound a record. */
const MAX_LINE_BYTES = 1024 * 1024;
const BUFFER_BYTES = 32 * 1024 * 1024;

/** More than a batch of one record needs beside that record's fields. */
const BATCH_OVERHEAD_BYTES = 128;

const TRANSFORM_TIMEOUT_MS = 30_000;

/** Checks the flags that say which files are read, and how their lines become records. */
export async function makeInputPlan(
  given: Given,
  /** Absent for the journal. */
  paths: string[] | undefined,
  surroundings: Surroundings,
): Promise<InputPlan> {
  const { rejects, transform, encoding, topic, 'multiline-start': eventStart } = given;
  const { options } = surroundings;
  for (const flag of ['rejects', 'transform', 'encoding', 'key', 'key-field'] as const) {
    if (given[flag] === '') throw new UsageError(`--${flag} cannot be empty.`);
  }
  if (topic === undefined && !given['dry-run']) throw new UsageError('-t (--topic) TOPIC is required.');
  if (transform && !statOf(transform)?.isFile())
    throw new UsageError(`The transform ${transform} is not a file.`);
  if (given['pod-labels']) await findApiServer();
  const maxLineBytes = options.maxRequestBytes ?? MAX_LINE_BYTES;
  const recipe: Recipe = {
    rules: rulesFrom(given),
    ...routingFrom(given),
    key: keyRule(given),
    podLabels: given['pod-labels'],
    container: given.format === 'lines' ? undefined : given.format,
    source: given.source,
    transform: transform
      ? {
          url: pathToFileURL(transform).href,
          concurrency: given.concurrency ?? 1,
          timeoutMs: (given['transform-timeout-ms'] ?? TRANSFORM_TIMEOUT_MS) || Infinity,
        }
      : undefined,
    eventStart: eventStart === undefined ? undefined : expression('--multiline-start', eventStart),
    headers: given.header.map(header),
    partition: given.partition === -1 ? undefined : given.partition,
    keylessHash: options.keylessHash,
    maxLineBytes,
    safeRecordBytes: Math.min(maxLineBytes - BATCH_OVERHEAD_BYTES, (options.bufferBytes ?? BUFFER_BYTES) / 2),
    legacyEncoding: await legacyEncoding(encoding),
    skipBadLines: (given['on-error'] ?? (rejects ? 'skip' : 'fail')) === 'skip',
    keepsLines: false,
    ordered: !given.unordered,
  };
  const operands = paths ? checkedOperands(given, paths, recipe.skipBadLines, surroundings) : Operands.none();
  return {
    operands,
    topic,
    recipe,
    encoding,
    rejects,
    startAt: given['start-at'] ?? 'beginning',
  };
}

function checkedOperands(
  { checkpoint, follow, exclude }: Given,
  paths: string[],
  skipsBadInputs: boolean,
  { ownFiles, warn, hasOtherInputs = false }: Surroundings,
): Operands {
  if (exclude.includes('')) throw new UsageError('--exclude cannot be empty.');
  const operands = new Operands(paths, ownFiles, exclude);
  // A log is often silenced by a link to /dev/null, and that must not keep the other files from being followed.
  const followsOthers = follow && (hasOtherInputs || !operands.areAllStreams);
  const [stream] = operands.streams.flatMap((path) =>
    path === '-' ? 'standard input' : followsOthers ? [] : path,
  );
  if (stream && checkpoint) {
    throw new UsageError(
      `--checkpoint needs files, and ${stream} cannot be read again. Name a file instead.`,
    );
  }
  if (stream && follow && paths.length > 1) {
    throw new UsageError(
      `--follow cannot read ${stream} together with other inputs. Give it a shipper of its own.`,
    );
  }
  if (operands.streams.filter((path) => path === '-').length > 1) {
    throw new UsageError('Standard input can be read only once.');
  }
  for (const warning of operands.check({ follow, goesOn: follow || skipsBadInputs, hasOtherInputs }))
    warn(warning);
  return operands;
}

function keyRule(given: Given): KeyRule | undefined {
  const { 'key-delimiter': delimiter, 'key-field': path, 'key-regex': source, key } = given;
  if ([delimiter, path, source, key].filter((rule) => rule !== undefined).length > 1) {
    throw new UsageError('Give only one of -K, --key, --key-field and --key-regex to find the key.');
  }
  if (delimiter !== undefined)
    return { kind: 'delimiter', delimiter: delimiterBytes(delimiter), emptyIsNull: given['empty-as-null'] };
  if (key) return { kind: 'template', template: templateFrom('--key', key, given) };
  if (path && !given.transform && isRemoved(fieldPath(path), given))
    throw new UsageError(`--key-field "${path}" is gone by then, because --remove takes it out.`);
  if (path) return { kind: 'field', path: fieldPath(path) };
  return source === undefined ? undefined : { kind: 'regex', pattern: expression('--key-regex', source) };
}

const ESCAPES: Record<string, number> = { '\\t': 9, '\\n': 10, '\\r': 13, '\\0': 0, '\\\\': 0x5c };

/** Takes kcat's escapes. */
function delimiterBytes(text: string): Uint8Array {
  const parts = text.split(/(\\[tnr0\\]|\\x[\da-fA-F]{2})/).map((part, index) => {
    if (index % 2 === 0) return Buffer.from(part);
    return Buffer.of(ESCAPES[part] ?? Number.parseInt(part.slice(2), 16));
  });
  const bytes = new Uint8Array(Buffer.concat(parts));
  if (bytes.length === 0) throw new UsageError('-K cannot be empty.');
  return bytes;
}

/** As in kcat, a name alone has a null value. */
function header(text: string): [string, string | null] {
  const equals = text.indexOf('=');
  if (equals === 0 || text === '')
    throw new UsageError(`-H needs a name, as in -H source=web, not "${text}".`);
  return equals < 0 ? [text, null] : [text.slice(0, equals), text.slice(equals + 1)];
}

async function legacyEncoding(name: string | undefined): Promise<string | undefined> {
  if (name === undefined || isUtf8Name(name)) return undefined;
  const { default: iconv } = await import('iconv-lite');
  if (/^(hex|base64)$/i.test(name) || !iconv.encodingExists(name)) {
    throw new UsageError(
      `--encoding ${name} is unknown. Some names: windows-1252, iso-8859-2, shift_jis, gbk, utf-16le.`,
    );
  }
  return /^(utf|ucs)/i.test(name) ? undefined : name;
}
