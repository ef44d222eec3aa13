import { readFileSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { root } from './paths';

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
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cores.length} cores of ${cores[0].model.trim()}, ${memory}, Linux ${process.arch}, Node ${process.versions.node}`;
}

export function describeRuns(runs: number, ms: number): string {
  const date = new Date().toISOString().slice(0, 10);
  return `${runs === 1 ? 'One run' : `Medians of ${runs} runs`} of ${ms} ms, measured on ${date} on ${describeMachine()}.`;
}
