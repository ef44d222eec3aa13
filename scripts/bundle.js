import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { watForEsbuild } from './assemble.js';
import { folderOfPackage, OUTSIDE_PACKAGES, root } from './files.js';

export { root };

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** Each import that users have, built as ESM and as CommonJS. */
export const libraries = {
  index: 'packages/producer/src/index.ts',
  serializers: 'packages/integrations/serializers/src/index.ts',
  lock: 'packages/atomics-lock/src/public.ts',
  testing: 'packages/broker/src/index.ts',
  piscina: 'packages/integrations/piscina/src/index.ts',
  pino: 'packages/integrations/pino/src/index.ts',
  kafkajs: 'packages/integrations/kafkajs/src/index.ts',
  stream: 'packages/integrations/stream/src/index.ts',
  prometheus: 'packages/integrations/prometheus/src/index.ts',
  opentelemetry: 'packages/integrations/opentelemetry/src/index.ts',
  'schema-registry': 'packages/integrations/schema-registry/src/index.ts',
};

/** Files that are started, never imported. */
const programs = {
  cli: 'packages/cli/src/main.ts',
  'perf-worker': 'packages/cli/src/perf/thread.ts',
  'contention-process': 'packages/contention/src/process.ts',
  'contention-worker': 'packages/contention/src/thread.ts',
};

/** Piscina loads this with `require`, and Node.js can abort if a thread is ended while it requires an ES module. */
const poolPrograms = { 'ship-worker': 'workers/ship/src/main.ts' };

/** The build copies these in, with their licences. Finding and loading their files would take a tenth of a start. */
const INLINED = { 'fastest-levenshtein': 'LICENSE.md', yaml: 'LICENSE' };

export const common = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  tsconfig: 'tsconfig.base.json',
  logLevel: 'warning',
  // Only this build of the package is made of ES modules, of which the unused can be left out.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  // Integrations reach the producer through its published name, so a process loads one copy.
  external: [
    'millrace',
    ...Object.keys({
      ...manifest.dependencies,
      ...manifest.optionalDependencies,
      ...manifest.peerDependencies,
    }),
  ],
};

/** Each start scans the code, and V8 keeps its text in memory. Names are kept, for stack traces and profiles. */
const COMPACT = { minifyWhitespace: true, lineLimit: 500 };

/** The sender as one script, and the files that it was made from. */
export async function bundleSender(style = COMPACT) {
  const entryPoints = ['workers/sender/src/main.ts'];
  // Evaluated code resolves packages from the working directory, so the sender may need none.
  const options = { ...common, external: [], entryPoints, format: 'cjs', write: false, metafile: true };
  const { outputFiles, metafile } = await build({ ...options, ...style, plugins: [watForEsbuild] });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

/** The sender ships as a string, so that it survives a user's own bundler. */
export const senderSource = {
  name: 'sender-source',
  setup(bundler) {
    bundler.onResolve({ filter: /^millrace:sender-source$/ }, ({ path }) => ({ path, namespace: 'sender' }));
    bundler.onLoad({ filter: /./, namespace: 'sender' }, async () => ({
      contents: (await bundleSender()).text,
      loader: 'text',
    }));
  },
};

export async function bundle() {
  mkdirSync(join(root, 'dist'), { recursive: true });
  for (const [name, licence] of Object.entries(INLINED))
    copyFileSync(join(root, 'node_modules', name, licence), join(root, 'dist', `LICENSE.${name}.md`));
  const shared = { ...common, outdir: 'dist', plugins: [senderSource, watForEsbuild] };
  const commonJs = {
    ...shared,
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.url': '__filename', 'import.meta.dirname': '__dirname' },
  };
  await Promise.all([
    build({ ...shared, entryPoints: libraries, format: 'esm' }),
    // Split, so that one command does not load another's modules. All parts lie in one folder.
    build({
      ...shared,
      ...COMPACT,
      entryPoints: programs,
      format: 'esm',
      splitting: true,
      chunkNames: 'cli-[hash]',
    }),
    build({ ...commonJs, entryPoints: libraries }),
    build({ ...commonJs, ...COMPACT, entryPoints: poolPrograms }),
  ]);
}

/** The entry file of a private package, such as `@millrace/protocol`. */
export function sourceOf(specifier) {
  const name = specifier.slice('@millrace/'.length);
  return `${folderOfPackage(name)}/src/index.ts`;
}

/** Tests reach private packages as source, and published names as the built files that users get. */
export function aliases() {
  return [
    { find: /^millrace$/, replacement: join(root, 'dist/index.js') },
    { find: /^millrace\/(.+)$/, replacement: join(root, 'dist/$1.js') },
    ...[...OUTSIDE_PACKAGES.keys()].map((name) => ({
      find: new RegExp(`^@millrace/${name}$`),
      replacement: join(root, sourceOf(`@millrace/${name}`)),
    })),
    { find: /^@millrace\/(.+)$/, replacement: join(root, sourceOf('@millrace/$1')) },
  ];
}
