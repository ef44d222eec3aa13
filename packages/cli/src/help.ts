import type { Command } from './command';
import { commands } from './commands';
import type { Flag } from './flags';

function table(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
}

function flagRow([name, flag]: [string, Flag]): [string, string] {
  const notes = [
    flag.choices?.join(', '),
    flag.default !== undefined && `default: ${flag.default}`,
    flag.repeatable && 'repeatable',
    flag.required && 'required',
  ].filter(Boolean);
  return [
    `${flag.short ? `-${flag.short},` : '   '} --${name}${flag.value ? ` ${flag.value}` : ''}`,
    notes.length > 0 ? `${flag.help} (${notes.join('; ')})` : flag.help,
  ];
}

export function overview(): string {
  return [
    'Usage: millrace COMMAND [FLAGS]',
    '',
    'Commands:',
    ...table(Object.entries(commands).map(([name, { summary }]) => [name, summary])),
    '',
    'millrace COMMAND --help lists its flags, with examples. millrace --version prints the version.',
    'Exit codes: 0 success, 1 failure, 2 wrong usage.',
  ].join('\n');
}

export function commandHelp(name: string, { usage, description, flags, examples }: Command): string {
  return [
    `Usage: millrace ${name} ${usage}`,
    '',
    description,
    '',
    'Flags:',
    ...table([...Object.entries(flags).map(flagRow), ['-h, --help', 'Print this help']]),
    '',
    'Examples:',
    examples.map(({ purpose, command }) => `  # ${purpose}\n  ${command}`).join('\n\n'),
  ].join('\n');
}
