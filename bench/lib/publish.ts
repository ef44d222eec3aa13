import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { root } from './paths';
import { execute } from './peers';

/** The one page that holds measured figures. */
export const PAGE = 'docs/performance.md';

/** Where the text between `<!-- bench:NAME -->` and `<!-- /bench:NAME -->` starts and ends. */
function findSection(page: string, name: string): [start: number, end: number] {
  const [opening, closing] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const start = page.indexOf(opening);
  const end = page.indexOf(closing, start);
  if (start < 0 || end < 0) throw new Error(`The page has no "${opening}" followed by "${closing}".`);
  return [start + opening.length, end];
}

export function replaceSection(page: string, name: string, markdown: string): string {
  const [start, end] = findSection(page, name);
  return `${page.slice(0, start)}\n${markdown.trim()}\n${page.slice(end)}`;
}

export function readSection(path: string, name: string): string {
  const page = readFileSync(join(root, path), 'utf8');
  return page.slice(...findSection(page, name));
}

/** Rewrites one marked section of a page, given by its path in the repository. */
export function publish(path: string, name: string, markdown: string): void {
  const file = join(root, path);
  writeFileSync(file, replaceSection(readFileSync(file, 'utf8'), name, markdown));
}

export function describeMachine(): string {
  const cores = cpus();
  return `${cores.length} cores of ${cores[0].model.trim()}, Node ${process.versions.node}`;
}

/** Says which code was measured, and how. Leave out `ms` if a run has no fixed length. */
export function describeRuns(runs: number, ms?: number): string {
  const commit = execute('git', ['rev-parse', '--short=7', 'HEAD']).trim();
  const length = ms === undefined ? '' : ` of ${ms / 1000} s`;
  return `Commit ${commit}, ${runs === 1 ? 'one run' : `${runs} runs`}${length}, ${describeMachine()}.`;
}
