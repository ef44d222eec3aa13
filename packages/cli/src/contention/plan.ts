import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { DESIGNS, type Design, durationMsOf, KEY_PATTERNS, MEMORIES, type Plan } from '@millrace/contention';
import { UsageError } from '../command';
import { convert, type Flag, type FlagValues } from '../flags';

/** A thread takes about 10 MB in each design's process. */
const MAX_THREADS = 128;
const MAX_PARTITIONS = 10_000;
const MAX_MINUTES = 60;

export const flags = {
  threads: { value: 'LIST', default: '1,2,4', help: `Threads that append, up to ${MAX_THREADS}` },
  partitions: { value: 'LIST', default: '12', help: `Partitions, up to ${MAX_PARTITIONS}` },
  keys: { value: 'LIST', default: 'keyed,hot', help: 'keyless, keyed (at random) or hot (90% the same key)' },
  memory: {
    value: 'LIST',
    default: 'ample',
    help: 'ample is 256 MiB, and exhausted is 1 MiB that is freed late',
  },
  designs: { value: 'LIST', default: DESIGNS.join(), help: "segmented is millrace's own" },
  lock: { value: 'FILE', repeatable: true, help: 'Add a module that exports lock and unlock(state, thread)' },
  runs: { value: 'N', integer: { min: 1, max: 100 }, default: 3, help: 'Runs of each combination' },
  ms: { value: 'N', integer: { min: 10, max: 60_000 }, default: 90, help: 'Milliseconds in each run' },
  json: { help: 'Print an array of results, and no table' },
  html: { value: 'FILE', help: 'Also write a page of charts, which needs no network' },
} as const;

function listOf<T>(name: string, text: string, rule: Omit<Flag, 'help'>): T[] {
  const items = text
    .split(',')
    .map((item) => convert(`Each item of --${name}`, { ...rule, help: '' }, item.trim()));
  return [...new Set(items)] as T[];
}

const countsOf = (name: string, text: string, max: number): number[] =>
  listOf<number>(name, text, { integer: { min: 1, max } }).sort((a, b) => a - b);
const choicesOf = <T extends string>(name: string, text: string, choices: readonly T[]): T[] =>
  listOf(name, text, { choices });

function lockDesign(file: string): Design {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`--lock: there is no file ${file}.`);
  const name = DESIGNS.some((design) => design === file) ? `./${file}` : file;
  return { name, kind: 'lock', url: pathToFileURL(file).href };
}

export function planFrom(values: FlagValues<typeof flags>): Plan {
  const { runs, ms } = values;
  const threadCounts = countsOf('threads', values.threads, MAX_THREADS);
  const partitionCounts = countsOf('partitions', values.partitions, MAX_PARTITIONS);
  const patterns = choicesOf('keys', values.keys, KEY_PATTERNS);
  const designs = [
    ...choicesOf('designs', values.designs, DESIGNS).map((kind) => ({ name: kind, kind })),
    ...[...new Set(values.lock)].map(lockDesign),
  ];
  const scenarios = choicesOf('memory', values.memory, MEMORIES).flatMap((memory) =>
    patterns.flatMap((keys) =>
      partitionCounts.flatMap((partitions) =>
        threadCounts.map((threads) => ({ threads, partitions, keys, memory })),
      ),
    ),
  );
  const plan = { designs, scenarios, runs, ms };
  const minutes = Math.ceil(durationMsOf(plan) / 60_000);
  if (minutes > MAX_MINUTES) {
    throw new UsageError(
      `These ${designs.length * scenarios.length} combinations would take ${minutes} minutes, and the limit is ` +
        `${MAX_MINUTES}. Shorten the lists, or lower --runs or --ms.`,
    );
  }
  return plan;
}
