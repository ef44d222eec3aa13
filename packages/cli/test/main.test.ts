import { describe, expect, it } from 'vitest';
import { version } from '../../../package.json';
import { eventually } from '../../../test/support/eventually';
import { commands } from '../src/commands';
import { parseFlags } from '../src/flags';
import { commandHelp } from '../src/help';
import { printable } from '../src/terminal';
import { runCli, startCli } from './support';

describe('flags', () => {
  const flags = {
    topic: { short: 't', value: 'TOPIC', required: true, help: '' },
    header: { short: 'H', value: 'H', repeatable: true, help: '' },
    threads: { value: 'N', integer: { min: 1, max: 8 }, default: 2, help: '' },
    codec: { value: 'C', choices: ['gzip', 'lz4'], help: '' },
    json: { help: '' },
  };

  it('takes short, joined and repeated flags among operands', () => {
    expect(parseFlags(flags, ['a', '-tlogs', '-H', '-', '--header=x=y', '-', '--json', '--', '--b'])).toEqual(
      {
        values: { topic: 'logs', header: ['-', 'x=y'], threads: 2, codec: undefined, json: true },
        operands: ['a', '-', '--b'],
      },
    );
  });

  it.each([
    [[], '-t (--topic) TOPIC is required.'],
    [['-t'], '-t needs a value'],
    [['-t', '--json'], '-t needs a value'],
    [['-ta', '-tb'], '-t was given twice'],
    [['-ta', '--thraeds', '1'], 'Unknown flag --thraeds. Did you mean --threads?'],
    [['-ta', '--threads', '1.5'], 'whole number from 1 to 8, not "1.5"'],
    [['-ta', '--threads=9'], 'whole number from 1 to 8, not "9"'],
    [['-ta', '--codec', 'zip'], 'must be one of gzip, lz4'],
    [['-ta', '--json=no'], '--json takes no value'],
    [['-ta', '--constructor'], 'Unknown flag'],
  ])('refuses %j', (args, message) => {
    expect(() => parseFlags(flags, args)).toThrow(message);
  });
});

it.each(Object.keys(commands))('gives %s a help with every flag and an example', async (name) => {
  const { command } = await commands[name].load();
  const help = commandHelp(name, command);
  for (const flag of Object.keys(command.flags)) expect(help).toContain(`--${flag}`);
  expect(help.split('Examples:')[1]).toContain(`millrace ${name}`);
});

it('prints the version and the help to standard output', async () => {
  expect(await runCli(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
  expect(await runCli(['produce', '-h'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Usage'),
  });
});

it('exits with 2 on wrong usage', async () => {
  const stderr = expect.stringContaining('Did you mean produce?');
  expect(await runCli(['prodcue'])).toEqual({ code: 2, stdout: '', stderr });
  expect(await runCli(['broker', 'extra'])).toMatchObject({ code: 2, stdout: '' });
});

it('keeps control characters from the terminal', () => {
  expect(printable('a\x1b[2J\x9b\u202eé\n')).toBe('a\\u001b[2J\\u009b\\u202eé\\u000a');
});

it('runs a broker until a signal, and names a port that is taken', async () => {
  const broker = startCli(['broker', '--port', '0']);
  await eventually(() => expect(broker.output.stdout).toMatch(/^127\.0\.0\.1:\d+\n$/));
  const address = broker.output.stdout.trim();
  const port = address.split(':')[1];
  expect(await runCli(['produce', '-b', address, '-t', 'logs'], { input: 'a\nb\n' })).toMatchObject({
    code: 0,
  });
  expect(await runCli(['broker', '--port', port])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(port),
  });
  broker.child.kill('SIGTERM');
  expect(await broker.exited).toMatchObject({ code: 0, stderr: expect.stringContaining('after 2 records') });
});
