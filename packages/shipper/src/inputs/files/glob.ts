import { createRequire } from 'node:module';
import { isAbsolute, resolve, sep } from 'node:path';

/** Loaded only for an operand that is no file, since most runs have none. */
const load = createRequire(import.meta.url);
const picomatch = (): typeof import('picomatch') => load('picomatch');

const slashed = (path: string) => path.replaceAll(sep, '/');

export const isGlob = (text: string) => text !== '' && picomatch().scan(slashed(text)).isGlob;

/** A pattern for absolute paths. It also knows which folders can hold a match, so that no others are searched. */
export class Glob {
  /** The folder that the pattern begins with. */
  readonly base: string;
  readonly isRelative: boolean;
  private readonly prefix: string;
  private readonly matchesRest: (path: string) => boolean;
  /** For each level of folders below the base, up to the first part that can match several levels. */
  private readonly levels: ((name: string) => boolean)[];
  private readonly isDeep: boolean;

  constructor(text: string, options: { dot?: boolean } = {}) {
    const { base, glob } = picomatch().scan(slashed(text), { unescape: true });
    this.base = resolve(base);
    this.isRelative = !isAbsolute(text);
    this.prefix = this.base.endsWith(sep) ? this.base : this.base + sep;
    this.matchesRest = glob === '' ? () => false : picomatch()(glob, { ...options, posix: true });
    // A slash inside braces or parentheses does not end a part.
    const parts = glob.split(/\/(?![^{(]*[})])/);
    const deepAt = parts.findIndex((part) => part.includes('**') || part.includes('/'));
    this.isDeep = deepAt >= 0;
    this.levels = parts.slice(0, deepAt).map((part) => picomatch()(part || '*', { ...options, posix: true }));
  }

  matches(path: string): boolean {
    return path.startsWith(this.prefix) && this.matchesRest(slashed(path.slice(this.prefix.length)));
  }

  /** Whether the folder is the base or below it, and can have a match in it or further down. */
  searches(folder: string): boolean {
    if (!folder.startsWith(this.prefix)) return folder === this.base;
    if (folder === this.base) return true;
    const names = folder.slice(this.prefix.length).split(sep);
    return names.every((name, level) => this.levels[level]?.(name) ?? this.isDeep);
  }
}

/** A pattern without a slash is for a file's name, in any folder. */
export function exclusion(text: string): (path: string) => boolean {
  if (!slashed(text).includes('/')) {
    const matchesName = picomatch()(text, { dot: true, posix: true });
    return (path) => matchesName(path.slice(path.lastIndexOf(sep) + 1));
  }
  const glob = new Glob(text, { dot: true });
  const literal = resolve(text);
  return (path) => path === literal || glob.matches(path);
}
