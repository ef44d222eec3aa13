import { run as contention } from './contention';
import { run as producers } from './producers';

/** With flags that choose among producers, such as `--rows`, only that benchmark is meant. */
export async function run(args: string[]): Promise<void> {
  await producers(args);
  const shared = args.every((arg) => /^(--publish|--runs(=\d+)?|\d+)$/.test(arg));
  if (shared) await contention(args);
}
