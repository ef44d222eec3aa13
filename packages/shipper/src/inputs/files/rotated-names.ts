// Names only say which files are worth comparing, and in which order to read them. Text decides what a file is.
import { basename, dirname, parse, sep } from 'node:path';
import type { Found, Listings } from './folder';

/** What rotation adds at the end of a name: a number or a date, then perhaps the marks of compression. */
const SUFFIX = /(?:[._-]\d[\d._T-]*)?(?:\.gz|\.zst)?(?:\.tmp)?$/;
const SEPARATORS = '._-';
const FIRST_STEM = /^.[^._-]*/s;
const DATE_DIGITS = 8;

/** A copy is made after most writes to its original, but not after all, and some tools round its time. */
const COPY_SLACK_NS = 2_000_000_000n;

/** `app.log`, for `app.log`, `app.log.1` and `app.log-20260101.gz`. */
export const liveNameOf = (name: string) => name.replace(SUFFIX, '') || name;

export function hasRotatedName(path: string): boolean {
  const name = basename(path);
  return liveNameOf(name) !== name;
}

/** Another name in the same folder. The path is normal already, and `join` would take long to make sure of that. */
const beside = (path: string, name: string) => path.slice(0, path.lastIndexOf(sep) + 1) + name;

export const livePathOf = (path: string) => beside(path, liveNameOf(basename(path)));

/** `app.log`, for `app.1.log.gz` and `app-2026-01-01.log.gz`. Uncompressed, those could be logs of their own. */
export const pathWithoutInnerNumber = (path: string) =>
  beside(path, basename(path).replace(/[._-]\d[\d._T-]*(\.[a-z]+)\.(?:gz|zst)$/i, '$1'));

/** `app`, for `app.log` and `app.log.1`. Every file that rotation makes from them begins with it. */
export const stemOf = (name: string) => parse(liveNameOf(name)).name;

/** The stems of the files from which one with this name may have been made, shortest first. */
export function possibleStems(name: string): string[] {
  const stems: string[] = [];
  for (let at = 1; at < name.length; at++) if (SEPARATORS.includes(name[at])) stems.push(name.slice(0, at));
  stems.push(name);
  return stems;
}

/** Files that have the same group may be forms of one text. Others in their folder cannot be. */
export const groupOf = (path: string) => beside(path, FIRST_STEM.exec(basename(path))?.[0] ?? '');

/** Whether the name is `start`, a separator and more. */
export function continuesName(name: string, start: string): boolean {
  return name.startsWith(start) && /[._-]/.test(name.charAt(start.length));
}

const ADDED_AT_END = /^(?:[._-]\d[\d._T-]*)?(?:\.(?:gz|zst|bz2|xz|old|bak|tmp))*$/;
const ADDED_INSIDE = /^(?:\.\d+|[._-]\d{4}-?\d\d-?\d\d[\d._T-]*)(?=\.)/;

/** True for `bad.log` itself, `bad.log.1.gz`, `bad.log.old`, `bad.1.log` and `bad-20260101.log`, but not `bad-1.log`. */
export function isRotatedFrom(name: string, liveName: string): boolean {
  const dot = liveName.lastIndexOf('.');
  const stem = dot > 0 ? liveName.slice(0, dot) : liveName;
  if (!name.startsWith(stem)) return false;
  return [name, stem + name.slice(stem.length).replace(ADDED_INSIDE, '')].some(
    (form) => form.startsWith(liveName) && ADDED_AT_END.test(form.slice(liveName.length)),
  );
}

/** Zero unless both names end in a date. That counts before a file's time, which some compressors set anew. */
export function compareDates(a: string, b: string): number {
  const [dateA, dateB] = [a, b].map((path) => SUFFIX.exec(basename(path))?.[0].replace(/\D/g, '') ?? '');
  return dateA.length >= DATE_DIGITS && dateA.length === dateB.length
    ? Number(BigInt(dateA) - BigInt(dateB))
    : 0;
}

export function oldestFirst(a: Found, b: Found): number {
  return (
    compareDates(a.path, b.path) ||
    Number(a.stats.mtimeNs - b.stats.mtimeNs) ||
    Number(a.stats.birthtimeNs - b.stats.birthtimeNs)
  );
}

/** Files that rotation may have made from one that had these paths, since it last changed. Oldest first. */
export function possibleCopies(paths: string[], modifiedNs: bigint, listings: Listings): Found[] {
  const copies = new Map<string, Found>();
  for (const path of new Set(paths)) {
    const [stem, liveName] = [stemOf(basename(path)), liveNameOf(basename(path))];
    for (const found of listings.files(
      dirname(path),
      (name) => name !== liveName && continuesName(name, stem),
    )) {
      if (found.stats.size > 0n && found.stats.mtimeNs >= modifiedNs - COPY_SLACK_NS)
        copies.set(found.path, found);
    }
  }
  return [...copies.values()].sort(oldestFirst);
}
