import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { suggestion } from '@millrace/contract';
import { defineCommand, UsageError } from '../command';
import { connectionFlags } from '../connection-flags';
import { connectionOptionsFrom } from '../properties';
import { warn } from '../terminal';
import { drain } from './drain';
import { resendRefused } from './resend';
import { printStatus } from './status';

const ACTIONS = ['status', 'drain'];

export const command = defineCommand({
  usage: 'status DIRECTORY [--json]\n       millrace spool drain -b HOSTS [FLAGS] DIRECTORY',
  description:
    "status shows what a producer's spool holds, and any damage. It changes nothing, and exits with 1 for damage.\n" +
    'drain delivers the records without the application. Those that Kafka will never take go to\n' +
    'refused.jsonl in the directory. Ctrl-C stops it, and leaves the rest in the spool.',
  flags: {
    ...connectionFlags,
    json: { help: 'For status: print JSON' },
    refused: { help: 'For drain: send refused.jsonl again instead, also beside a running producer' },
    'any-cluster': { help: 'For drain: deliver even if the records were meant for another cluster' },
  },
  takesOperands: true,
  examples: [
    { purpose: 'See what a stopped service has left', command: 'millrace spool status /var/spool/orders' },
    { purpose: 'Deliver it', command: 'millrace spool drain -b localhost:9092 /var/spool/orders' },
  ],

  async run(flags, [action = '', path, extra]) {
    if (!ACTIONS.includes(action))
      throw new UsageError(`Say "spool status" or "spool drain".${suggestion(action, ACTIONS)}`);
    if (path === undefined) throw new UsageError(`Name the spool's directory after "spool ${action}".`);
    if (extra !== undefined) throw new UsageError(`Unexpected argument "${extra}". Name one directory.`);
    const directory = resolve(path);
    if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
      throw new UsageError(`"${directory}" is not a directory. Name the producer's spool.directory.`);
    if (action === 'status') return printStatus(directory, flags.json);
    const options = await connectionOptionsFrom(flags, warn);
    return flags.refused
      ? resendRefused(directory, options)
      : drain(directory, options, flags['any-cluster']);
  },
});
