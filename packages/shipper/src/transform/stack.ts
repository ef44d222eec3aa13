import { basename, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A frame of a stack trace that has a file: its path or URL, and its line. */
const FRAME = /^\s+at (?:.*? \(|async )?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?$/gm;

/** The innermost line of the user's own code that an error came through. */
export function placeIn(url: string, error: unknown): string | undefined {
  if (!(error instanceof Error) || typeof error.stack !== 'string') return undefined;
  for (const [, location, line] of error.stack.matchAll(FRAME)) {
    const path = location.startsWith('file:') ? fileURLToPath(location) : location;
    const isLibrary = dirname(path) === import.meta.dirname || path.includes('node_modules');
    if (location === url || !isLibrary) return `${basename(path)}:${line}`;
  }
  return undefined;
}

/** Whether an error came through a line of this very module. */
export function comesFrom(url: string, error: unknown): error is Error {
  if (!(error instanceof Error) || typeof error.stack !== 'string') return false;
  const names = [url, fileURLToPath(url)];
  return [...error.stack.matchAll(FRAME)].some(([, location]) => names.includes(location));
}

/** Node keeps the place of a module's syntax error to itself, unless it is asked to check the file. */
async function placeOfSyntaxError(path: string): Promise<string | undefined> {
  // Loaded only now, because every run would pay for it.
  const { spawnSync } = await import('node:child_process');
  const { stderr } = spawnSync(process.execPath, ['--check', path], { encoding: 'utf8' });
  const line = /:(\d+)$/m.exec(stderr ?? '')?.[1];
  return line && `${basename(path)}:${line}`;
}

export async function describeLoadError(url: string, error: unknown): Promise<string> {
  const path = fileURLToPath(url);
  const place = (error instanceof SyntaxError && (await placeOfSyntaxError(path))) || placeIn(url, error);
  return `The transform ${path} cannot be loaded: ${(error as Error)?.message ?? error}${place ? ` (at ${place})` : ''}`;
}
