import { accessSync, constants, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, resolve, sep } from 'node:path';
import { UsageError } from '@millrace/contract';
import { type Found, sameFile, statOf } from './folder';

/** Loaded only for an operand that is no file, since most runs have none. */
const load = createRequire(import.meta.url);
const globber = (): typeof import('tinyglobby') => load('tinyglobby');

const slashed = (path: string) => path.replaceAll(sep, '/');

/** The files that the command line names: paths, globs and `-`. */
export class Operands {
  private readonly operands: { text: string; isGlob: boolean }[];

  /** `ownFiles` are those that the shipper writes, and so must never read. */
  constructor(
    texts: readonly string[],
    private readonly ownFiles: readonly string[],
  ) {
    this.operands = (texts.length > 0 ? texts : ['-']).map((text) => ({
      text: text === '/dev/stdin' ? '-' : text,
      // A file may well be called `app[1].log`.
      isGlob: text !== '' && !statOf(text) && globber().isDynamicPattern(slashed(text)),
    }));
  }

  /** Standard input, pipes and devices. */
  get streams(): string[] {
    return this.operands.map(({ text }) => text).filter(isStream);
  }

  get areAllStreams(): boolean {
    return this.streams.length === this.operands.length;
  }

  get areRelative(): boolean {
    return !this.operands.some(({ text }) => isAbsolute(text));
  }

  /** Throws before anything is sent. Returns the operands that name nothing yet, if that is allowed. */
  check(mayBeMissing: boolean): string[] {
    const missing: string[] = [];
    for (const operand of this.operands) {
      const { text, isGlob } = operand;
      if (text === '-') continue;
      const paths = isGlob || statOf(text) ? this.expand(operand) : [];
      if (!isGlob && this.isOwn(text)) {
        throw new UsageError(`${text} is an input, so it cannot also be the checkpoint or the rejects file.`);
      }
      if (paths.length === 0 && mayBeMissing) missing.push(text);
      else if (paths.length === 0 && isGlob) throw new UsageError(`No file matches ${text}.`);
      else for (const path of isGlob ? paths : [text]) checkReadable(path);
    }
    return missing;
  }

  /** In the order given; a glob's matches by name. */
  paths(): string[] {
    return this.operands.flatMap((operand) => this.expand(operand));
  }

  /** The regular files among them, as they are now. */
  files(): Found[] {
    return this.paths()
      .map((path) => ({ path, stats: path === '-' ? undefined : statOf(path) }))
      .filter((found): found is Found => found.stats?.isFile() === true);
  }

  /** Whether a file at this absolute path would be one of them. */
  covers(path: string): boolean {
    return this.operands.some(({ text, isGlob }) =>
      isGlob ? globCovers(slashed(text), path) : resolve(text) === path,
    );
  }

  /** Under any name, and also before it exists. */
  private isOwn(path: string): boolean {
    return this.ownFiles.some((own) => {
      const stats = statOf(own);
      return resolve(own) === resolve(path) || (stats?.isFile() && sameFile(statOf(path), stats));
    });
  }

  private expand({ text, isGlob }: { text: string; isGlob: boolean }): string[] {
    return (isGlob ? matchesOf(text) : [text]).filter((path) => !this.isOwn(path));
  }
}

/** Made on demand, because it takes 10 ms. */
let byName: Intl.Collator | undefined;

function matchesOf(glob: string): string[] {
  byName ??= new Intl.Collator('en', { numeric: true });
  return globber()
    .globSync(slashed(glob), { expandDirectories: false, absolute: isAbsolute(glob) })
    .sort(byName.compare);
}

function globCovers(pattern: string, path: string): boolean {
  const picomatch: typeof import('picomatch') = load('picomatch');
  const { base, glob } = picomatch.scan(pattern, { unescape: true });
  const folder = `${slashed(resolve(base)).replace(/\/$/, '')}/`;
  return slashed(path).startsWith(folder) && picomatch.isMatch(slashed(path).slice(folder.length), glob);
}

export function isStream(path: string): boolean {
  const stats = statOf(path);
  return path === '-' || (stats !== undefined && !stats.isFile() && !stats.isDirectory());
}

function checkReadable(path: string): void {
  try {
    accessSync(path, constants.R_OK);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new UsageError(code === 'ENOENT' ? `${path}: no such file.` : `${path} cannot be read: ${message}`);
  }
  if (statSync(path).isDirectory()) {
    throw new UsageError(`${path} is a directory. Name its files, as in '${path.replace(/\/$/, '')}/*.log'.`);
  }
}
