import { AddressBook, createSaslSource } from '@millrace/connection';
import {
  checkSecurity,
  checkTopicName,
  parseAddresses,
  parseBrokers,
  type SecretProvider,
} from '@millrace/contract';
import { defineCommand, EXIT_FAILED, EXIT_OK, UsageError } from '../command';
import { connectionFlags } from '../connection-flags';
import { exactlyOnceId } from '../produce/exactly-once';
import { connectionOptionsFrom } from '../properties';
import { warn } from '../terminal';
import { examine } from './examine';
import { counted, countFaults, formatSection, type Section } from './report';

export const command = defineCommand({
  usage: '-b HOSTS [-t TOPIC] [FLAGS]',
  description:
    'Connects step by step, and says which step fails and what to change.\n' +
    'It writes no record and creates no topic.',
  flags: {
    ...connectionFlags,
    topic: { short: 't', value: 'TOPIC', help: 'Also check that this topic exists and may be written' },
    'exactly-once': { value: 'ID', help: 'Also check the rights to ship with this id. Fences nobody' },
    'marker-topic': { value: 'TOPIC', help: 'With --exactly-once, the topic of the marker, if it is not -t' },
    'timeout-ms': {
      value: 'MS',
      integer: { min: 1, max: 600_000 },
      default: 10_000,
      help: 'How long to wait for each connection and reply',
    },
  },
  examples: [
    { purpose: 'Check a local broker and a topic', command: 'millrace doctor -b localhost:9092 -t logs' },
    { purpose: "Check a Java client's settings", command: 'millrace doctor -F client.properties' },
  ],

  async run(flags) {
    const wanted = await connectionOptionsFrom(flags, warn);
    const { ssl, sslProvider, sasl, provider } = checkSecurity(wanted);
    if (flags.topic !== undefined) checkTopicName(flags.topic);
    const { 'exactly-once': id, 'marker-topic': markerTopic = flags.topic } = flags;
    if (markerTopic !== undefined) checkTopicName(markerTopic);
    if (id === undefined && flags['marker-topic'])
      throw new UsageError('--marker-topic needs --exactly-once as well.');
    const patient = {
      seeds: parseBrokers(wanted.brokers),
      options: {
        clientId: wanted.clientId ?? 'millrace',
        connectTimeoutMs: flags['timeout-ms'],
        addressBook: new AddressBook(parseAddresses(wanted.addresses)),
        ssl: (ssl ?? (await sslProvider?.()))?.options,
        sasl: sasl && createSaslSource(sasl, provider as SecretProvider),
      },
      topic: flags.topic,
      exactlyOnce: id === undefined ? undefined : { id: exactlyOnceId(id), markerTopic },
      isIdempotent: wanted.idempotent ?? (wanted.acks !== 0 && wanted.acks !== 1),
    };
    const sections: Section[] = [];
    for await (const section of examine(patient)) {
      sections.push(section);
      console.log(formatSection(section));
    }
    const faults = countFaults(sections);
    console.log(faults === 0 ? 'No problem found.' : `${counted(faults, 'problem')} found.`);
    return faults === 0 ? EXIT_OK : EXIT_FAILED;
  },
});
