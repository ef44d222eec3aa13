import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { declarations } from './declarations.js';
import { projectFiles, root } from './files.js';
import { sampleErrors, samplesOf } from './samples.js';

const pages = projectFiles().filter((file) => file.endsWith('.md'));
const samples = pages.flatMap((page) => samplesOf(page, readFileSync(join(root, page), 'utf8')));
const errors = await sampleErrors(samples, await declarations());

process.stderr.write(errors);
console.log(`Type-checked ${samples.length} code samples in ${pages.length} pages.`);
process.exitCode = errors || samples.length === 0 ? 1 : 0;
