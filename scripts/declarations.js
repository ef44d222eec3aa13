import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';
import { common, libraries, sourceOf } from './bundle.js';
import { inScratchDirectory, root } from './files.js';
import { tsc } from './tsc.js';

const isExternal = (id) => isBuiltin(id) || common.external.some((name) => `${id}/`.startsWith(`${name}/`));

/** Each entry's declarations as one text, holding only what its exports need. */
export function declarations({ removeComments = false } = {}) {
  return inScratchDirectory(async (directory) => {
    const complaints = emit(directory, removeComments);
    const texts = {};
    for (const [name, entry] of Object.entries(libraries)) {
      texts[name] = await rollUp(directory, entry).catch((cause) => {
        throw new Error(`No declarations for ${entry}: ${cause.message}\n${complaints}`, { cause });
      });
    }
    return texts;
  });
}

export async function writeDeclarations() {
  for (const [name, text] of Object.entries(await declarations())) {
    const withNode = `/// <reference types="node" />\n${text}`;
    for (const extension of ['d.ts', 'd.cts'])
      writeFileSync(join(root, 'dist', `${name}.${extension}`), withNode);
  }
}

/** The compiler leaves out a file that it complains of, which matters only if a public type needs it. */
function emit(directory, removeComments) {
  const config = {
    extends: join(root, 'tsconfig.base.json'),
    files: Object.values(libraries).map((entry) => join(root, entry)),
    compilerOptions: {
      declaration: true,
      emitDeclarationOnly: true,
      noCheck: true,
      stripInternal: true,
      removeComments,
      rootDir: root,
      outDir: directory,
    },
  };
  writeFileSync(join(directory, 'tsconfig.json'), JSON.stringify(config));
  return spawnSync(process.execPath, [tsc, '--project', directory], { encoding: 'utf8' }).stdout;
}

async function rollUp(directory, entry) {
  const emitted = (source) => join(directory, source.replace(/\.ts$/, '.d.ts'));
  const privatePackages = {
    name: 'private-packages',
    resolveId: (id) => (id.startsWith('@millrace/') ? emitted(sourceOf(id)) : null),
  };
  const bundle = await rollup({
    input: emitted(entry),
    external: isExternal,
    plugins: [privatePackages, dts()],
    treeshake: { moduleSideEffects: false },
    onwarn(warning) {
      if (warning.code === 'UNRESOLVED_IMPORT')
        throw new Error(`Users could not resolve this: ${warning.message}`);
    },
  });
  const { output } = await bundle.generate({ format: 'es' });
  return output[0].code;
}
