import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { common } from './bundle.js';
import { inScratchDirectory } from './files.js';
import { tsc } from './tsc.js';

/** A sample marked `run-by-test` needs packages that only the test which runs it installs. */
const FENCE = /^[ \t]*```(js|javascript|mjs|cjs|ts|typescript)\b(?! run-by-test).*\n([\s\S]*?)^[ \t]*```/gm;

/** A page's code samples. Each is padded, so that the compiler reports the page's own line numbers. */
export function samplesOf(page, markdown) {
  return [...markdown.matchAll(FENCE)].map(({ 1: language, 2: code, index }) => {
    const line = markdown.slice(0, index).split('\n').length;
    const isCommonJs = /\brequire\(|\bmodule\.exports\b/.test(code) && !/^\s*import /m.test(code);
    const extension = `${isCommonJs ? 'c' : 'm'}${language.startsWith('t') ? 'ts' : 'js'}`;
    return { page, extension, text: '\n'.repeat(line) + code };
  });
}

/** Checks each sample as a whole module against the published declarations. Resolves to the errors. */
export function sampleErrors(samples, declarations) {
  return inScratchDirectory(async (directory) => {
    for (const [name, text] of Object.entries(declarations))
      writeFileSync(join(directory, `${name}.d.ts`), text);
    const files = samples.map(({ extension }, index) => `sample-${index}.${extension}`);
    for (const [index, { text }] of samples.entries()) writeFileSync(join(directory, files[index]), text);

    const isTypeScript = (file) => file.endsWith('ts');
    const output =
      compile(directory, files.filter(isTypeScript), {}) +
      compile(
        directory,
        files.filter((file) => !isTypeScript(file)),
        {
          allowJs: true,
          checkJs: true,
          // JavaScript has nowhere to put the annotations that these ask for.
          noImplicitAny: false,
          useUnknownInCatchVariables: false,
        },
      );
    const typeErrors = output.replace(
      /^sample-(\d+)\.\w+\((\d+),\d+\)/gm,
      (_, index, line) => `${samples[index].page}:${line}`,
    );
    return typeErrors || samples.map(syntaxError).join('');
  });
}

/** A sample must run as it stands on the oldest Node, so it may have no syntax that esbuild would rewrite. */
function syntaxError({ page, extension, text }) {
  const loader = extension.endsWith('ts') ? 'ts' : 'js';
  const [newest, oldest] = ['esnext', common.target].map(
    (target) => transformSync(text, { loader, target }).code,
  );
  if (newest === oldest) return '';
  return `${page}:${text.search(/[^\n]/)}: This sample has syntax that ${common.target} lacks, such as \`using\`.\n`;
}

function compile(directory, files, options) {
  if (files.length === 0) return '';
  const compilerOptions = {
    target: 'esnext',
    lib: ['es2023', 'esnext.disposable'],
    module: 'nodenext',
    moduleDetection: 'force',
    types: ['node'],
    strict: true,
    skipLibCheck: true,
    noEmit: true,
    paths: { millrace: ['./index.d.ts'], 'millrace/*': ['./*.d.ts'] },
    ...options,
  };
  writeFileSync(join(directory, 'tsconfig.json'), JSON.stringify({ files, compilerOptions }));
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '--pretty', 'false'], {
    cwd: directory,
    encoding: 'utf8',
  });
  return status === 0 ? '' : stdout + stderr || 'The compiler failed without a word.\n';
}
