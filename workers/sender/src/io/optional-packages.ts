import { createRequire } from 'node:module';

/** Returns a `require` that loads a package from the first of `places` that has it. */
export function requireFrom(places: readonly string[]): (name: string) => unknown {
  return (name) => {
    let firstError: unknown;
    for (const place of places) {
      try {
        return createRequire(place)(name);
      } catch (error) {
        firstError ??= error;
      }
    }
    throw firstError;
  };
}
