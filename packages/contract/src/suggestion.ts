import { closest, distance } from 'fastest-levenshtein';

/** A sentence that names the known word nearest to a mistyped one, or nothing. */
export function suggestion(typed: string, known: readonly string[], prefix = ''): string {
  const nearest = closest(typed, known);
  const isNear = nearest.startsWith(typed) || distance(typed, nearest) <= Math.min(3, typed.length / 2);
  return isNear ? ` Did you mean ${prefix}${nearest}?` : '';
}
