import { programFile } from '../lib/paths';
import { confluentAddon, goProgram, javaProgram, librdkafkaProgram, npmPeers } from '../lib/peers';

interface Client {
  title: string;
  /** For the head of a column. */
  shortTitle: string;
  /** Fetches and builds what is missing, and returns the command that starts the client's process. */
  command(nodeFlags: string[]): string[];
}

function nodeClient(title: string, shortTitle: string, driver: string, install?: () => unknown): Client {
  return {
    title,
    shortTitle,
    command(nodeFlags) {
      install?.();
      // KafkaJS sets a negative timeout, harmlessly.
      const quiet = driver === 'kafkajs' ? ['--disable-warning=TimeoutNegativeWarning'] : [];
      return [process.execPath, ...quiet, ...nodeFlags, programFile(import.meta.url, 'node/client'), driver];
    },
  };
}

export const clients = {
  millrace: nodeClient('millrace', 'millrace', 'millrace'),
  java: {
    title: 'Java kafka-clients',
    shortTitle: 'Java',
    command() {
      const { java, classPath } = javaProgram('clients/java');
      // The throughput collector, on the heap that Kafka's own performance tool gets.
      const flags = ['-XX:+UseParallelGC', '-Xms512m', '-Xmx512m', '--enable-native-access=ALL-UNNAMED'];
      return [java, ...flags, '-cp', classPath, 'Client'];
    },
  },
  'franz-go': { title: 'franz-go', shortTitle: 'franz-go', command: () => [goProgram('clients/franz-go')] },
  librdkafka: {
    title: 'librdkafka (C)',
    shortTitle: 'librdkafka',
    command: () => [librdkafkaProgram('clients/librdkafka/client.c')],
  },
  confluent: nodeClient('@confluentinc/kafka-javascript', 'Confluent', 'confluent', confluentAddon),
  platformatic: nodeClient('@platformatic/kafka', 'Platformatic', 'platformatic', npmPeers),
  kafkajs: nodeClient('KafkaJS', 'KafkaJS', 'kafkajs', npmPeers),
} satisfies Record<string, Client>;

export type ClientName = keyof typeof clients;

export const nodePeers: ClientName[] = ['confluent', 'platformatic', 'kafkajs'];
export const nativePeers: ClientName[] = ['java', 'franz-go', 'librdkafka'];
