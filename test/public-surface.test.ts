import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, it } from 'vitest';
import { commands } from '../packages/cli/src/commands';
import { declarations } from '../scripts/declarations.js';

const manifest = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
const require = createRequire(import.meta.url);

function describeManifest() {
  const { engines, bin, exports, peerDependencies } = manifest;
  return `# package.json\n${JSON.stringify({ engines, bin, exports, peerDependencies }, null, 2)}\n`;
}

async function describeImports() {
  return Object.entries(await declarations({ removeComments: true })).map(([name, types]) => {
    const specifier = name === 'index' ? 'millrace' : `millrace/${name}`;
    return `# ${specifier}\nAt run time: ${Object.keys(require(specifier)).sort().join(', ')}\n\n${types}`;
  });
}

function describeCommands() {
  return Object.entries(commands).map(async ([name, { load }]) => {
    const { flags, takesOperands } = (await load()).command;
    const lines = Object.entries(flags).map(
      ([flag, { help: _, ...meaning }]) => `--${flag} ${JSON.stringify(meaning)}\n`,
    );
    return `# millrace ${name}${takesOperands ? ' OPERAND...' : ''}\n${lines.sort().join('')}`;
  });
}

it('matches its record. If the change is meant and breaks no user, run `npm run surface`', async () => {
  const sections = [
    describeManifest(),
    ...(await describeImports()),
    ...(await Promise.all(describeCommands())),
  ];
  await expect(sections.join('\n')).toMatchFileSnapshot('public-surface.txt');
});
