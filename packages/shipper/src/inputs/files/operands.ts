import { accessSync, constants, type Dirent, readdirSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { UsageError } from '@millrace/contract';
import { entryAt, followLink, isMissing, obstacleAt, sameFile, statOf } from './folder';
import { forbiddenAt, isForbidden, PERMISSION_ADVICE } from './forbidden';
import { exclusion, Glob, isGlob } from './glob';
import { isRotatedFrom } from './rotated-names';

interface Operand {
  text: string;
  glob?: Glob;
}

/** One thing to read. `isMatch` is set if a glob found it. */
export interface NamedPath {
  name: string;
  isMatch: boolean;
}

/** Called with a folder that cannot be searched. */
type OnError = (folder: string, error: unknown) => void;

/** The files that the command line names: paths, globs and `-`. */
export class Operands {
  private readonly operands: Operand[];
  private readonly globs: Glob[];
  /** How each operand that is no glob was written, by its absolute path. */
  private readonly literals = new Map<string, string>();
  /** The folders in which searching begins. */
  readonly bases = new Set<string>();
  /** Those, and every folder above them. */
  private readonly aboveBases = new Set<string>();
  private readonly exclusions: ((path: string) => boolean)[];
  private readonly ownFiles: { path: string; name: string }[];
  /** For each glob, a match that is a link to nothing. */
  private readonly danglingLinks = new Map<Glob | undefined, string>();
  private readonly areRelative: boolean;
  private readonly hasRelative: boolean;

  /** `ownFiles` are those that the shipper writes, and so must never read. */
  constructor(
    texts: readonly string[],
    ownFiles: readonly string[],
    excludes: readonly string[] = [],
    byDefault = ['-'],
  ) {
    this.operands = (texts.length > 0 ? texts : byDefault).map((text) => ({
      text: text === '/dev/stdin' ? '-' : text,
      // A file may well be called `app[1].log`.
      glob: text !== '-' && !statOf(text) && isGlob(text) ? new Glob(text) : undefined,
    }));
    this.globs = this.operands.flatMap(({ glob }) => glob ?? []);
    for (const { text, glob } of this.operands) {
      if (!glob && text !== '-') this.literals.set(resolve(text), text);
      if (text !== '-') this.bases.add(glob?.base ?? dirname(resolve(text)));
    }
    for (let folder of this.bases) {
      for (; !this.aboveBases.has(folder); folder = dirname(folder)) this.aboveBases.add(folder);
    }
    this.exclusions = excludes.map(exclusion);
    this.ownFiles = ownFiles.map(realPathOf).map((path) => ({ path, name: basename(path) }));
    this.areRelative = !this.operands.some(({ text }) => isAbsolute(text));
    this.hasRelative = this.areRelative || this.globs.some(({ isRelative }) => isRelative);
  }

  /** For an input that reads no files. */
  static none(): Operands {
    return new Operands([], [], [], []);
  }

  /** Standard input, pipes and devices. */
  get streams(): string[] {
    return this.operands.map(({ text }) => text).filter(isStream);
  }

  get areAllStreams(): boolean {
    return this.streams.length === this.operands.length;
  }

  get isOneStream(): boolean {
    return this.operands.length === 1 && this.areAllStreams;
  }

  /**
   * Throws before anything is sent. Returns a warning for each operand that names nothing yet, which `follow` allows.
   * With `goesOn`, an operand that cannot be used is left for the reader to report, unless the run has no other.
   */
  check({
    follow,
    goesOn,
    hasOtherInputs,
  }: Record<'follow' | 'goesOn' | 'hasOtherInputs', boolean>): string[] {
    const missing: string[] = [];
    const problems: string[] = [];
    for (const { text, glob } of this.operands) {
      if (text === '-') continue;
      if (!glob && this.isOwn(text)) {
        throw new UsageError(`${text} is an input, so it cannot also be the checkpoint or the rejects file.`);
      }
      const exists = glob
        ? !this.matchesOf(glob, () => {}).next().done
        : !!(statOf(text) ?? obstacleAt(text));
      if (!exists && follow) missing.push(waitingFor(text, this.danglingLinks.get(glob)));
      else if (!exists && glob) problems.push(`No file matches ${text}.`);
      else if (!glob) problems.push(...problemWith(text));
      else if (!goesOn) problems.push(...[...this.matchesOf(glob, () => {})].flatMap(problemWith));
    }
    const isFatal = goesOn ? !hasOtherInputs && problems.length >= this.operands.length : problems.length > 0;
    if (isFatal) throw new UsageError(problems[0]);
    return missing;
  }

  /** In the order given; a glob's matches by name. `onError` also gets a glob that matches nothing. */
  paths(onError: OnError): NamedPath[] {
    return this.operands.flatMap(({ text, glob }): NamedPath[] => {
      if (!glob)
        return text !== '-' && this.isExcluded(resolve(text)) ? [] : [{ name: text, isMatch: false }];
      byName ??= new Intl.Collator('en', { numeric: true });
      const names = [...this.matchesOf(glob, onError)].sort(byName.compare);
      if (names.length === 0) onError(text, new Error('no file matches it.'));
      return names.map((name) => ({ name, isMatch: true }));
    });
  }

  /** Says of each file and folder that this process may not read, why. */
  forbidden(): string[] {
    const errors: (Error | undefined)[] = [];
    for (const { name } of this.paths(
      (folder, error) => isForbidden(error) && !this.excludesAllIn(folder) && errors.push(error as Error),
    ))
      if (!isStream(name)) errors.push(forbiddenAt(name));
    return errors.flatMap((error) => (error ? `${error.message}. ${PERMISSION_ADVICE}` : []));
  }

  /** Whether a file at this absolute path would be one of them. */
  covers(path: string): boolean {
    return (
      (this.literals.has(path) || this.globs.some((glob) => glob.matches(path))) && !this.isExcluded(path)
    );
  }

  isLiteral(path: string): boolean {
    return this.literals.has(path);
  }

  isExcluded(path: string): boolean {
    return this.exclusions.some((excludes) => excludes(path));
  }

  excludesAllIn(folder: string): boolean {
    return this.isExcluded(join(folder, '*'));
  }

  /** Whether one of them can be in this folder, or further down. */
  searches(folder: string): boolean {
    return this.aboveBases.has(folder) || this.globs.some((glob) => glob.searches(folder));
  }

  /** An absolute path as the user would write it. */
  nameOf(path: string): string {
    const literal = this.literals.get(path);
    if (literal !== undefined) return literal;
    if (!this.hasRelative) return path;
    const isRelative = this.globs.find((glob) => glob.matches(path))?.isRelative ?? this.areRelative;
    return isRelative ? relative('.', path) : path;
  }

  /**
   * Under any name, and also before it exists. What lies in an own folder counts too, and so does a rotated own file,
   * unless an operand names it.
   */
  isOwn(path: string): boolean {
    if (this.ownFiles.length === 0) return false;
    // Finding a real path is slow, and most files plainly have no other name.
    const entry = entryAt(path);
    const name = basename(path);
    const isAlike = this.ownFiles.some(
      (own) => isRotatedFrom(name, own.name) || path.includes(own.name + sep),
    );
    if (entry?.isFile() && entry.nlink === 1 && !isAlike) return false;
    const real = realPathOf(path);
    const stats = statOf(path);
    const isMatch = !this.literals.has(resolve(path));
    return this.ownFiles.some(
      (own) =>
        real === own.path ||
        real.startsWith(own.path + sep) ||
        (isMatch && dirname(real) === dirname(own.path) && isRotatedFrom(basename(real), own.name)) ||
        (stats?.isFile() && stats.nlink > 1n && sameFile(statOf(own.path), stats)),
    );
  }

  private *matchesOf(glob: Glob, onError: OnError, folder = glob.base): Generator<string> {
    let entries: Dirent[] = [];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      if (!isMissing(error)) onError(folder, error);
    }
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const kind = entry.isSymbolicLink() ? statOf(path) : entry;
      if (kind?.isDirectory()) {
        const isLoop = entry.isSymbolicLink() && leadsBack(path);
        if (glob.searches(path) && !isLoop) yield* this.matchesOf(glob, onError, path);
      } else if (kind && glob.matches(path) && !this.isExcluded(path) && !this.isOwn(path)) {
        yield glob.isRelative ? relative('.', path) : path;
      } else if (!kind && glob.matches(path)) this.danglingLinks.set(glob, path);
    }
  }
}

function waitingFor(operand: string, danglingLink: string | undefined): string {
  const hint =
    danglingLink &&
    ` ${danglingLink} is a link to nothing. In a container, mount the folder that it points to.`;
  return `Waiting for ${operand} to appear.${hint ?? ''}`;
}

/** Made on demand, because it takes 10 ms. */
let byName: Intl.Collator | undefined;

/** Also for a file that does not exist yet. */
function realPathOf(path: string): string {
  const absolute = resolve(path);
  return statOf(absolute) ? followLink(absolute) : join(followLink(dirname(absolute)), basename(absolute));
}

/** Whether a link to a folder points to one that the path has already passed through. */
export function leadsBack(link: string): boolean {
  const target = followLink(link);
  for (let folder = dirname(link); ; folder = dirname(folder)) {
    if (followLink(folder) === target) return true;
    if (folder === dirname(folder)) return false;
  }
}

export function isStream(path: string): boolean {
  const stats = statOf(path);
  return path === '-' || (stats !== undefined && !stats.isFile() && !stats.isDirectory());
}

export const NOT_A_FILE =
  'it is a pipe, a socket or a device, and is read only if it is named without a glob.';

export const NOT_FOLLOWED =
  'it is a pipe, a socket or a device, which cannot be followed beside other files or with a checkpoint. ' +
  'Give it a shipper of its own.';

export const directoryAdvice = (path: string) =>
  `is a directory. Name its files, as in '${path.endsWith(sep) ? path : path + sep}*.log'.`;

/** Empty if the path can be read. */
function problemWith(path: string): string[] {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path).isDirectory() ? [`${path} ${directoryAdvice(path)}`] : [];
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return [code === 'ENOENT' ? `${path}: no such file.` : `${path} cannot be read: ${message}`];
  }
}
