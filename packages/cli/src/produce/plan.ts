import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  draftOf,
  isPlain,
  isUtf8Name,
  type KeyRule,
  Operands,
  type Plan,
  type Recipe,
  statOf,
} from '@millrace/shipper';
import type { ProducerOptions } from 'millrace';
import { UsageError } from '../command';
import type { FlagValues } from '../flags';
import { producerOptionsFrom } from '../properties';
import type { produceFlags } from './flags';

type Given = FlagValues<typeof produceFlags>;

/** The producer's default for `maxRequestBytes`, which bounds a record. */
const MAX_LINE_BYTES = 1024 * 1024;

/** Nobody waits for one line of a file that is already written, and fuller batches cost less. */
const BACKFILL_LINGER_MS = 50;

export async function makePlan(
  given: Given,
  paths: string[],
  warn: (message: string) => void,
): Promise<Plan> {
  const { follow, checkpoint, rejects, transform, encoding, topic } = given;
  for (const flag of [
    'checkpoint',
    'rejects',
    'transform',
    'encoding',
    'key-field',
    'key-regex',
    'multiline-start',
  ] as const) {
    if (given[flag] === '') throw new UsageError(`--${flag} cannot be empty.`);
  }
  if (topic === undefined && !given['dry-run']) throw new UsageError('-t (--topic) TOPIC is required.');
  if (transform && !statOf(transform)?.isFile())
    throw new UsageError(`The transform ${transform} is not a file.`);
  if (checkpoint && rejects && resolve(checkpoint) === resolve(rejects)) {
    throw new UsageError('--checkpoint and --rejects must name different files.');
  }
  const options = producerOptions(given, warn);
  const recipe: Recipe = {
    key: keyRule(given),
    transformUrl: transform && pathToFileURL(transform).href,
    eventStart: regex('--multiline-start', given['multiline-start']),
    headers: given.header.map(header),
    partition: given.partition === -1 ? undefined : given.partition,
    maxLineBytes: options.maxRequestBytes ?? MAX_LINE_BYTES,
    legacyEncoding: await legacyEncoding(encoding),
    skipBadLines: (given['on-error'] ?? (rejects ? 'skip' : 'fail')) === 'skip',
    ordered: !given.unordered,
  };
  const operands = checkedOperands(given, paths, warn);
  const mayLinger = (options.deliveryTimeoutMs ?? Infinity) > 10 * BACKFILL_LINGER_MS;
  if (!follow && operands.streams.length === 0 && mayLinger) options.lingerMs ??= BACKFILL_LINGER_MS;
  return {
    inputs: [
      {
        operands,
        topic: given['dry-run'] ? undefined : topic,
        recipe,
        encoding,
        transform,
        startAt: 'beginning',
      },
    ],
    kafka: given['dry-run'] ? undefined : options,
    threads: given.threads ?? defaultThreads(recipe),
    keepsPlaces: follow || checkpoint !== undefined,
    ...{ follow, checkpoint, rejects },
  };
}

function checkedOperands(
  { checkpoint, rejects, follow }: Given,
  paths: string[],
  warn: (message: string) => void,
) {
  const own = [...(checkpoint ? [checkpoint, draftOf(checkpoint)] : []), ...(rejects ? [rejects] : [])];
  const operands = new Operands(paths, own);
  const [stream] = operands.streams.map((path) => (path === '-' ? 'standard input' : path));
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
  for (const missing of operands.check(follow)) warn(`Waiting for ${missing} to appear.`);
  return operands;
}

function producerOptions(given: Given, warn: (message: string) => void): ProducerOptions {
  // A dry run connects to nothing, but the properties set its limit on a line.
  const brokers = given.brokers ?? (given['dry-run'] ? 'unused' : undefined);
  const options = producerOptionsFrom({ brokers, properties: given.property, files: given.config }, warn);
  if (options.transactionalId !== undefined) {
    throw new UsageError('millrace produce does not use transactions. Remove transactional.id.');
  }
  if (given.checkpoint && options.acks === 0) {
    throw new UsageError(
      '--checkpoint records what the brokers acknowledged, so it cannot be used with acks=0.',
    );
  }
  const patience = { maxBlockMs: Number.POSITIVE_INFINITY, deliveryTimeoutMs: Number.POSITIVE_INFINITY };
  if (given.follow && (options.maxBlockMs ?? options.deliveryTimeoutMs) !== undefined) {
    warn('--follow waits for the brokers for as long as it takes, so the given timeouts are ignored.');
  }
  return {
    ...options,
    ...(given.follow && patience),
    ...(given.compression && { compression: given.compression }),
  };
}

/** Appending in order is one thread's work at a time, so more threads help only with parsing. */
function defaultThreads(recipe: Recipe): number {
  const cores = availableParallelism();
  if (!isPlain(recipe)) return Math.min(cores, 4);
  // A second thread splits while the first appends, but the reader and the sender need a core first.
  return cores > 2 ? 2 : 1;
}

function keyRule(given: Given): KeyRule | undefined {
  const { 'key-delimiter': delimiter, 'key-field': path } = given;
  const pattern = regex('--key-regex', given['key-regex']);
  if ([delimiter, path, pattern].filter((rule) => rule !== undefined).length > 1) {
    throw new UsageError('Give only one of -K, --key-field and --key-regex.');
  }
  if (delimiter !== undefined) return { kind: 'delimiter', delimiter: delimiterBytes(delimiter) };
  // jq writes a path with a leading dot.
  if (path) return { kind: 'field', path: path.replace(/^\$?\.(?=.)/, '') };
  return pattern && { kind: 'regex', pattern };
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

function regex(flag: string, source: string | undefined): RegExp | undefined {
  if (source === undefined) return undefined;
  if (/\[:\w+:\]/.test(source)) {
    throw new UsageError(
      `${flag} takes a JavaScript expression, which has no [:class:]. Use \\d, \\s, \\w or a range.`,
    );
  }
  try {
    // Without the `u` flag, `\p{L}` would match the letter p. With it, harmless escapes such as `\-` are errors.
    return new RegExp(source, /\\[pPu]\{/.test(source) ? 'u' : '');
  } catch (error) {
    throw new UsageError(`${flag}: ${(error as Error).message}.`);
  }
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
