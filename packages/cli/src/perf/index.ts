import { defineCommand, EXIT_FAILED, EXIT_OK, UsageError } from '../command';
import { connectionFlags } from '../connection-flags';
import { produceFlags } from '../produce/flags';
import { connectionOptionsFrom } from '../properties';
import { stopSignal } from '../signals';
import { printable, warn } from '../terminal';
import { applyLoad } from './apply';
import { describe } from './summary';

const DEFAULT_RECORDS = 1_000_000;
const TO = 'millrace perf -b localhost:9092 -t scratch';

export const command = defineCommand({
  usage: '-b HOSTS -t TOPIC [FLAGS]',
  description:
    'Writes records of random letters to a topic, and reports the acknowledged rate and the latency.\n' +
    'The records stay in the topic, so use one that nothing depends on.',
  flags: {
    brokers: connectionFlags.brokers,
    topic: { ...produceFlags.topic, required: true },
    records: {
      value: 'N',
      integer: { min: 1 },
      help: 'Stop after this many, from all threads; a million unless --seconds is given',
    },
    seconds: { value: 'N', integer: { min: 1, max: 1_000_000 }, help: 'Stop after this long' },
    'record-size': {
      value: 'BYTES',
      integer: { min: 0, max: 2 ** 26 },
      default: 100,
      help: "A value's size",
    },
    rate: { value: 'N', integer: { min: 1 }, help: 'Records a second, from all threads; else unlimited' },
    keys: { value: 'N', integer: { min: 1 }, help: 'Give each record one of N keys, at random; else none' },
    threads: { ...produceFlags.threads, default: 1, help: 'Threads that append' },
    compression: produceFlags.compression,
    property: connectionFlags.property,
    config: connectionFlags.config,
    'token-provider': connectionFlags['token-provider'],
    json: produceFlags.json,
  },
  examples: [
    { purpose: 'Find the highest rate', command: `${TO} --threads 4 --seconds 30` },
    {
      purpose: 'Measure latency at a steady rate',
      command: `${TO} --rate 10000 --seconds 30 -X linger.ms=0`,
    },
    {
      purpose: 'Send keyed records of 1 KiB',
      command: `${TO} --keys 100000 --record-size 1024 -F client.properties`,
    },
  ],
  async run(flags) {
    const { topic, threads, seconds, rate, keys } = flags;
    const { keylessHash, ...options } = await connectionOptionsFrom(flags, warn);
    if (options.transactionalId !== undefined) {
      throw new UsageError('millrace perf does not use transactions. Remove transactional.id.');
    }
    const records = flags.records ?? (seconds ? Infinity : DEFAULT_RECORDS);
    const summary = await applyLoad(
      options,
      { topic, threads, records, seconds, rate, keys, keylessHash, valueBytes: flags['record-size'] },
      stopSignal(),
    );
    console.log(flags.json ? printable(JSON.stringify(summary)) : describe(summary));
    if (summary.error) warn(summary.error);
    if (summary.outcome === 'interrupted') warn('Stopped before the end of the load.');
    return summary.outcome === 'finished' ? EXIT_OK : EXIT_FAILED;
  },
});
