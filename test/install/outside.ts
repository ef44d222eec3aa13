import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { projectFiles, root } from '../../scripts/files.js';

const LEADS_INTO_CHECKOUT =
  /^(NODE_(PATH|ENV)|INIT_CWD|VITEST.*|GIT_(DIR|WORK_TREE|INDEX_FILE)|npm_(package|lifecycle)_.*|npm_config_local_prefix)$/;
const directories = process.env.PATH.split(delimiter).filter(
  (directory) => !directory.includes('node_modules'),
);

export const environment = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LEADS_INTO_CHECKOUT.test(name))),
  PATH: directories.join(delimiter),
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
};

/** Returns a function that runs a program in a directory, and rejects with its output unless it succeeds. */
export function runnerIn(cwd, variables = {}) {
  const options = { cwd, env: { ...environment, ...variables }, timeout: 280_000 };
  return (program, ...args) =>
    promisify(execFile)(program, args, options).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
}

/** Fills a directory with Node, npm and what their launchers call, to serve as a newcomer's whole PATH. */
export function linkOnlyNodeInto(bin) {
  mkdirSync(bin);
  for (const program of ['node', 'npm', 'npx', 'sh', 'sed', 'dirname', 'uname']) {
    symlinkSync(
      directories.map((directory) => join(directory, program)).find(existsSync),
      join(bin, program),
    );
  }
}

/** Makes a repository of the working tree as it is now, with nothing installed or built. */
export async function cloneInto(directory) {
  for (const file of projectFiles()) cpSync(join(root, file), join(directory, file));
  const run = runnerIn(directory);
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgSign=false'];
  await run('git', 'init');
  await run('git', 'add', '--all');
  await run(
    'git',
    ...settings.flatMap((setting) => ['-c', setting]),
    'commit',
    '--quiet',
    '--message',
    'Copy',
  );
}
