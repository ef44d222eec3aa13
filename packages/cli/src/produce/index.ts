import { defineCommand } from '../command';
import { warn } from '../terminal';
import { carryOut } from './carry-out';
import { kcatHints, produceFlags } from './flags';
import { makePlan } from './plan';

const TO = 'millrace produce -b localhost:9092 -t logs';

export const command = defineCommand({
  usage: '-b HOSTS -t TOPIC [FLAGS] [FILE...|-]',
  description:
    'Sends one record for each line of the files, or of standard input. Every partition receives its\n' +
    'lines in file order. Reads gzip, CRLF and byte order marks without being told.',
  flags: produceFlags,
  hints: kcatHints,
  takesOperands: true,
  examples: [
    { purpose: 'Ship some files', command: `${TO} app.log.2.gz app.log.1 app.log` },
    {
      purpose: 'Key JSON lines, and keep the bad ones',
      command: `${TO} --key-field user.id --rejects bad.jsonl events.jsonl`,
    },
    {
      purpose: 'Tail through rotation and restarts',
      command: `${TO} --follow --checkpoint logs.checkpoint '/var/log/app/*.log'`,
    },
    {
      purpose: "Ship a node's pod logs",
      command: `${TO} --follow --format cri --source json '/var/log/pods/*/*/*.log*'`,
    },
    {
      purpose: 'Repeat no line after a crash',
      command: `${TO} --checkpoint logs.checkpoint --exactly-once 'logs-{host}' app.log`,
    },
    {
      purpose: 'Parse an access log, and hide card numbers',
      command: `${TO} --parse combined --time-field time --redact '\\d{16}' access.log`,
    },
    { purpose: 'Keep stack traces whole', command: `${TO} --multiline-start '^\\d{4}-' server.log` },
    {
      purpose: 'Try a transform',
      command: 'millrace produce --dry-run --transform parse.mjs access.log | head',
    },
  ],
  async run(flags, operands) {
    return carryOut(await makePlan(flags, operands, warn), flags.json);
  },
});
