import { expect, it } from 'vitest';
import { sampleErrors, samplesOf } from '../samples.js';

const declarations = { index: 'export declare function double(n: number): number;' };
const fenced = (language, ...lines) => [`\`\`\`${language}`, ...lines, '```'];
const check = (...lines) => sampleErrors(samplesOf('page.md', lines.join('\n')), declarations);

it('passes samples that fit the declarations, and leaves other languages alone', async () => {
  const errors = await check(
    ...fenced('ts', "import { double } from 'millrace';", 'await double(1);'),
    ...fenced('js', "const { double } = require('millrace');", 'module.exports = (n) => double(n);'),
    ...fenced('json', '{ "not": "checked" }'),
  );
  expect(errors).toBe('');
});

it('names the page and line of each mistake', async () => {
  const errors = await check(
    '# Title',
    ...fenced('ts', "import { triple } from 'millrace';"),
    ...fenced('js', "import { double } from 'millrace';", "double('two');"),
    ...fenced('js', 'double(2);'),
  );
  expect(errors.match(/^page\.md:\d+/gm)).toEqual(['page.md:3', 'page.md:7', 'page.md:10']);
});

it.each([
  ['await using timer = { async [Symbol.asyncDispose]() {} };', /^page\.md:1: .*syntax that node20/],
  ['Promise.withResolvers();', /^page\.md:2: .*withResolvers/],
])('refuses what the oldest Node cannot run: %s', async (line, pattern) => {
  expect(await check(...fenced('js', line))).toMatch(pattern);
});
