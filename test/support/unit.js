import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bundleSender } from '../../scripts/bundle.js';
import { projectFiles, root } from '../../scripts/files.js';

/** A test that mentions one of these needs the build, another process or real Kafka. */
const NEEDS_MORE = /node:child_process|\bworkerFile\b|\bdist\//;
/** These need nothing more, but take too long for a loop of editing and testing. */
const SLOW = /^(test|bench)\/|simulation|deaths/;

/** Follows a test's imports through the tests' own helpers, but not into the source. */
function needsMore(file, seen = new Set()) {
  if (seen.has(file) || file.includes('/src/')) return false;
  seen.add(file);
  const text = readFileSync(join(root, file), 'utf8');
  const imported = [...text.matchAll(/from '(\.[^']+)'/g)].flatMap(([, specifier]) =>
    ['', '.ts', '/index.ts']
      .map((ending) => join(dirname(file), specifier + ending))
      .filter((path) => /\.[jt]s$/.test(path) && existsSync(join(root, path))),
  );
  return NEEDS_MORE.test(text) || imported.some((path) => needsMore(path, seen));
}

export const unitTests = () =>
  projectFiles().filter((file) => file.endsWith('.test.ts') && !SLOW.test(file) && !needsMore(file));

const SENDER = 'millrace:sender-source';
/** Node.js applies a source map only to code that it loads from a file. */
const SENDER_FILE = join(root, '.cache/unit/sender.cjs');

/** A thread cannot load TypeScript, so the sender is still bundled. A change to any of its files runs its users' tests. */
export const senderForVite = {
  name: 'sender-source',
  resolveId: (id) => (id === SENDER ? `\0${SENDER}` : null),
  async load(id) {
    if (id !== `\0${SENDER}`) return null;
    const { text, inputs } = await bundleSender({ sourcemap: 'inline', outfile: SENDER_FILE });
    for (const file of inputs) this.addWatchFile(join(root, file));
    mkdirSync(dirname(SENDER_FILE), { recursive: true });
    writeFileSync(SENDER_FILE, text);
    const loader = `process.setSourceMapsEnabled(true); require(${JSON.stringify(SENDER_FILE)});`;
    return `export default ${JSON.stringify(loader)};`;
  },
};
