import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { sourceInfoOf } from '../format/source-info';
import { statOf } from '../inputs/files/folder';
import { liveNameOf, possibleStems } from '../inputs/files/rotated-names';
import type { InputPlan } from '../plan';
import type { Run } from '../run';
import { fillerOf } from './template';

/** The keys of `other` that protect something, and that `sender` would not apply. */
function bypassed({ recipe: sender }: InputPlan, { recipe: other }: InputPlan): string[] {
  const lacks = (key: 'remove' | 'redact') =>
    other.rules?.[key].some((rule) => !sender.rules?.[key].map(String).includes(String(rule)));
  // A rule sees other text, or other fields, if the lines are read differently.
  const readsAlike = (['container', 'eventStart', 'legacyEncoding'] as const).every(
    (key) => String(sender[key]) === String(other[key]),
  );
  const parsesAlike = readsAlike && String(sender.rules?.parse) === String(other.rules?.parse);
  const skips = {
    transform: other.transform && (other.transform.url !== sender.transform?.url || !parsesAlike),
    remove: other.rules?.remove.length && (lacks('remove') || !parsesAlike),
    redact: other.rules?.redact.length && (lacks('redact') || !parsesAlike),
  };
  return Object.entries(skips).flatMap(([key, isSkipped]) => (isSkipped ? `"${key}"` : []));
}

/** Where an input may send this file. Each is a name, or the template's parts if the path alone does not tell. */
function topicsOf({ topic, recipe }: InputPlan, path: string): (string[] | undefined)[] {
  const name = recipe.topic ? fillerOf(recipe.topic)({ sourceInfo: sourceInfoOf(path, recipe) }) : topic;
  const usual = name === undefined ? recipe.topic : [name];
  return recipe.fallbackTopic === undefined ? [usual] : [usual, [recipe.fallbackTopic]];
}

/** Whether some name fits both, as far as their fixed beginnings and ends tell. */
function mayBeAlike(a: string[] | undefined, b: string[] | undefined): boolean {
  if (!a || !b) return a === b;
  if (a.length === 1 && b.length === 1) return a[0] === b[0];
  const [endA, endB] = [a[a.length - 1], b[b.length - 1]];
  return (a[0].startsWith(b[0]) || b[0].startsWith(a[0])) && (endA.endsWith(endB) || endB.endsWith(endA));
}

/** How a message calls the topic to which both inputs may send this file. Undefined if there is none. */
function sharedTopic(input: InputPlan, other: InputPlan, path: string): string | undefined {
  const [ours, theirs] = [topicsOf(input, path), topicsOf(other, path)];
  if (mayBeAlike(ours[0], theirs[0])) return 'topic';
  return ours.some((a) => theirs.some((b) => mayBeAlike(a, b)))
    ? 'topic, through "fallback-topic",'
    : undefined;
}

function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/**
 * `app.log` is among them for `app.log.1`, `app.log.old` and `app-2026-01-01.log`. Such a file may be a log of its own,
 * but then it only waits, and a copy that was missed would be sent in clear.
 */
function pathsBeforeRotation(path: string): string[] {
  const withoutNumber = liveNameOf(basename(path)).replace(/[._-]\d[\d._T-]*(\.[a-z]+)$/i, '$1');
  return [...possibleStems(basename(path)), withoutNumber].map((name) => join(dirname(path), name));
}

/** Whether the file holds lines that the input is meant for: under its own name, through a link, or rotated. */
function claims({ operands }: InputPlan, path: string, linkTargets: () => Set<string>): boolean {
  const names = [path, realPathOf(path)];
  const liveNames = names.flatMap(pathsBeforeRotation);
  if (names.some((name) => operands.isExcluded(name))) return false;
  return liveNames.some((name) => operands.covers(name) || linkTargets().has(name));
}

/** What an input's paths lead to. Many files appear at once, so the list holds until the event loop turns. */
function linkTargetsOf({ operands }: InputPlan): () => Set<string> {
  let targets: Set<string> | undefined;
  return () => {
    if (!targets) {
      targets = new Set(operands.paths(() => {}).map(({ name }) => realPathOf(resolve(name))));
      setImmediate(() => {
        targets = undefined;
      });
    }
    return targets;
  };
}

export interface Coverage {
  (path: string): boolean;
  /** Looks at the files that wait. One whose folder was moved away is not asked about again. */
  recheck(): void;
}

/** A verdict is kept for each path, since a file is asked about whenever it is written to. */
const MAX_VERDICTS = 50_000;

/**
 * Says whether the file at an absolute path is this input's to ship. Of the inputs that would send a file to the same
 * topic, the first does. But if that would skip another's transform, `remove` or `redact`, none does, and it is named.
 */
export function coverageOf(
  inputs: InputPlan[],
  index: number,
  { warn, problems }: Pick<Run, 'warn' | 'problems'>,
): Coverage {
  const input = inputs[index];
  const rivals = inputs.slice(0, index).filter(({ topic }) => topic !== undefined && topic === input.topic);
  const guards = inputs
    .map((other, at) => ({ other, at, keys: bypassed(input, other), targets: linkTargetsOf(other) }))
    .filter(({ keys }) => keys.length > 0);
  /** Why a path must not be shipped, or the empty text. */
  const verdicts = new Map<string, string>();
  const waiting = new Map<string, string>();

  function objectionTo(path: string): string {
    const guard = guards.find(
      ({ other, targets }) => sharedTopic(input, other, path) && claims(other, path, targets),
    );
    if (!guard) return '';
    return (
      `${input.operands.nameOf(path)} waits: input ${index + 1} would send it to the same ` +
      `${sharedTopic(input, guard.other, path)} as input ${guard.at + 1}, without that one's ${guard.keys.join(' and ')}. ` +
      'Add it to the "exclude" of one of them.'
    );
  }

  /** A file waits only for as long as it exists. Its rejected lines are asked about after that too. */
  function noteWait(path: string, problem: string): void {
    const exists = statOf(path) !== undefined;
    if (!verdicts.has(path) || (exists && !waiting.has(path))) warn(problem);
    if (exists) waiting.set(path, problem);
    else if (waiting.delete(path))
      warn(`${input.operands.nameOf(path)} is gone while it waited, and was not shipped under that name.`);
    const [oldest] = waiting.values();
    if (oldest) problems.set(`overlap of input ${index}`, oldest);
    else problems.delete(`overlap of input ${index}`);
  }

  function covers(path: string): boolean {
    if (!input.operands.covers(path) || rivals.some(({ operands }) => operands.covers(path))) return false;
    if (guards.length === 0) return true;
    if (verdicts.size === MAX_VERDICTS) verdicts.clear();
    const objection = verdicts.get(path) ?? objectionTo(path);
    if (objection) noteWait(path, objection);
    verdicts.set(path, objection);
    return !objection;
  }

  return Object.assign(covers, {
    recheck: () => waiting.forEach((problem, path) => void noteWait(path, problem)),
  });
}

/** Says of each file that exists now, and would wait, why. */
export function overlapsIn(inputs: InputPlan[]): string[] {
  const overlaps: string[] = [];
  for (const [index, { operands }] of inputs.entries()) {
    const covers = coverageOf(inputs, index, {
      warn: (text) => void overlaps.push(text),
      problems: new Map(),
    });
    for (const { name } of operands.paths(() => {})) covers(resolve(name));
  }
  return overlaps;
}

const shareEntries = ({ journal: a }: InputPlan, { journal: b }: InputPlan) =>
  !!a && !!b && resolve(a.directory ?? '/') === resolve(b.directory ?? '/') && shareUnits(a.units, b.units);

/** Whether both lists can select the same entry. A unit may be a pattern, lack its suffix, or be a slice of others. */
export function shareUnits(a: string[], b: string[]): boolean {
  const partsOf = (unit: string) =>
    (/[*?[]|\.(?:service|socket|target|device|(?:auto)?mount|swap|timer|path|slice|scope)$/.test(unit)
      ? unit
      : `${unit}.service`
    ).split(/\*|\?|\[[^\]]*\]?/);
  const [ofA, ofB] = [a, b].map((units) => (units.length > 0 ? units : ['*']).map(partsOf));
  const isSlice = (parts: string[]) => parts[parts.length - 1].endsWith('.slice');
  return ofA.some((one) => ofB.some((other) => isSlice(one) !== isSlice(other) || mayBeAlike(one, other)));
}

/**
 * An entry of the journal cannot wait as a file does, and only journalctl knows which units it belongs to. So this says
 * why the input must not start, if it would bypass a rule or store an entry twice.
 */
export function journalOverlap(inputs: InputPlan[], index: number): string | undefined {
  const input = inputs[index];
  for (const [at, other] of inputs.entries()) {
    const topic = at !== index && shareEntries(input, other) && sharedTopic(input, other, 'journal');
    if (!topic) continue;
    const start = `This input would send entries to the same ${topic} as input ${at + 1}`;
    const keys = bypassed(input, other);
    if (keys.length > 0)
      return `${start}, without that one's ${keys.join(' and ')}. Give them different units or topics.`;
    if (at < index && input.topic !== undefined && input.topic === other.topic)
      return `${start}, which would store them twice. Make one input of them, or give them different units or topics.`;
  }
  return undefined;
}
