import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { projectFiles, root } from '../../scripts/files.js';

const read = (file) => readFileSync(join(root, file), 'utf8');
const prose = (page) => read(page).replace(/^```[\s\S]*?^```/gm, '');
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(from, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(from), path) : from;
  return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

it('every link in the manual leads to a file and a heading', () => {
  const pages = projectFiles().filter((file) => file.endsWith('.md'));
  const links = pages.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => [page, link]),
  );
  expect(links).not.toEqual([]);
  expect(links.filter(([page, link]) => !leadsSomewhere(page, link))).toEqual([]);
});

it('every page that the code names exists', () => {
  const mentions = projectFiles()
    .filter((file) => /\.[jt]s$|^deploy\//.test(file) && !file.startsWith('scripts/test'))
    .flatMap((file) => [...read(file).matchAll(/docs\/[\w-]+\.md(#[\w-]+)?/g)].map(([link]) => [file, link]));
  expect(mentions).not.toEqual([]);
  expect(mentions.filter(([, link]) => !leadsSomewhere('README.md', link))).toEqual([]);
});
