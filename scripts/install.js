// Runs before there are any dependencies, so that a newcomer needs only Node and npm.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function isInstalled() {
  const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const names = Object.keys({ ...dependencies, ...devDependencies });
  if (!names.every((name) => existsSync(`node_modules/${name}`))) return false;
  // pnpm keeps a copy of the lock file that it installed. Another package manager's install is left alone.
  const installedLock = 'node_modules/.pnpm/lock.yaml';
  return !existsSync(installedLock) || readFileSync(installedLock).equals(readFileSync('pnpm-lock.yaml'));
}

if (!isInstalled()) {
  console.error('Installing dependencies with pnpm 10.');
  const command =
    'npx --yes pnpm@10 install --frozen-lockfile --ignore-scripts --config.confirmModulesPurge=false';
  const { status } = spawnSync(command, { shell: true, stdio: ['ignore', process.stderr, process.stderr] });
  process.exitCode = status ?? 1;
}
