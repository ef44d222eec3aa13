import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { commands } from './commands';
import { buildDirectory } from './lib/paths';
import { node24 } from './lib/peers';

function usage(): string {
  const lines = Object.entries(commands).map(([name, { summary }]) => `  ${name.padEnd(12)}${summary}`);
  return `Usage: npm run bench -- [COMMAND] [FLAGS]\n\n${lines.join('\n')}\n\nSee docs/performance.md.`;
}

async function main(args: string[]): Promise<void> {
  if (args[0] === '--help') return console.log(usage());
  const named = args[0] !== undefined && !args[0].startsWith('-');
  const name = named ? args[0] : 'all';
  if (!Object.hasOwn(commands, name)) throw new Error(`There is no benchmark "${name}".\n\n${usage()}`);
  if (process.platform !== 'linux') throw new Error('The benchmarks read /proc, so they need Linux.');

  const node = node24();
  if (node !== process.execPath) {
    const { status } = spawnSync(node, [join(buildDirectory, 'main.js'), ...args], { stdio: 'inherit' });
    process.exit(status ?? 1);
  }
  const { run } = await commands[name].load();
  await run(args.slice(named ? 1 : 0));
}

// Exit handlers stop the child processes, and a signal would skip them.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
