import { readFileSync } from 'node:fs';

/** The sample on a page of the manual whose first line is a comment with this file name. */
export function sampleFile(page, name) {
  const markdown = readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');
  const samples = [...markdown.matchAll(/^```.*\n([\s\S]*?)^```/gm)].map(([, code]) => code);
  const sample = samples.find((code) =>
    [`// ${name}\n`, `# ${name}\n`].some((line) => code.startsWith(line)),
  );
  if (!sample) throw new Error(`${page} has no sample named ${name}.`);
  return sample;
}
