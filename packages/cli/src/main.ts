#!/usr/bin/env node
import { suggestion } from '@millrace/contract';
import { version } from '../../../package.json';
import { EXIT_FAILED, EXIT_OK, EXIT_USAGE, UsageError } from './command';
import { commands } from './commands';
import { parseFlags } from './flags';
import { commandHelp, overview } from './help';
import { warn } from './terminal';

const isHelp = (word: string) => word === '--help' || word === '-h';

function print(text: string): number {
  console.log(text);
  return EXIT_OK;
}

async function dispatch([name, ...args]: string[]): Promise<number> {
  if (name === undefined) {
    console.error(overview());
    return EXIT_USAGE;
  }
  if (name === '--version' || name === '-V') return print(version);
  if (name === 'help' && args.length > 0) return dispatch([args[0], '--help']);
  if (name === 'help' || isHelp(name)) return print(overview());
  if (!Object.hasOwn(commands, name)) {
    throw new UsageError(`Unknown command "${name}".${suggestion(name, Object.keys(commands))}`);
  }
  const { command } = await commands[name].load();
  const flagsEnd = args.includes('--') ? args.indexOf('--') : args.length;
  if (args.slice(0, flagsEnd).some(isHelp)) return print(commandHelp(name, command));
  const { values, operands } = parseFlags(command.flags, args, command.hints);
  if (operands.length > 0 && !command.takesOperands) {
    throw new UsageError(`Unexpected argument "${operands[0]}".`);
  }
  return command.run(values, operands);
}

const args = process.argv.slice(2);
try {
  process.exitCode = await dispatch(args);
} catch (error) {
  const { code, message = String(error) } = error as { code?: string; message?: string };
  const isUsage = error instanceof UsageError || code === 'INVALID_OPTION' || code === 'INVALID_TOPIC';
  warn(message);
  if (isUsage) console.error(`See millrace ${Object.hasOwn(commands, args[0]) ? `${args[0]} ` : ''}--help.`);
  process.exitCode = isUsage ? EXIT_USAGE : EXIT_FAILED;
}
