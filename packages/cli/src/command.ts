import type { Flags, FlagValues } from './flags';

export const EXIT_OK = 0;
export const EXIT_FAILED = 1;
export const EXIT_USAGE = 2;

/** Plain data plus `run`, so that the help and the record of the public surface come from one place. */
export interface Command<F extends Flags = Flags> {
  /** What follows `millrace NAME` in the usage line. */
  usage: string;
  description: string;
  flags: F;
  /** What to say of flags that the command does not have, by their spelling, such as `-k`. */
  hints?: Record<string, string>;
  /** Whether arguments that are not flags are allowed. */
  takesOperands?: boolean;
  examples: readonly { purpose: string; command: string }[];
  /** Resolves to the exit code. */
  run(flags: FlagValues<F>, operands: string[]): Promise<number>;
}

export function defineCommand<const F extends Flags>(command: Command<F>): Command<F> {
  return command;
}

export { UsageError } from '@millrace/contract';
