import { checkBoolean, checkInteger, checkOptionNames, invalid } from './checks';
import type { BrokerOptions } from './types';

/** Kafka's default `socket.request.max.bytes`. */
export const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
/** Over all topics. */
export const MAX_PARTITIONS = 100_000;
const MAX_NODES = 100;

export interface Settings extends Required<Omit<BrokerOptions, 'topics'>> {
  topics: [name: string, partitions: number][];
}

export function resolveSettings(options: BrokerOptions): Settings {
  const {
    port = 0,
    brokers = 1,
    partitions = 1,
    topics = [],
    maxBytes = 256 * 1024 * 1024,
    maxMessageBytes = 1_048_588,
    autoCreateTopics = true,
  } = options ?? {};
  const settings = {
    brokers: checkInteger('brokers', brokers, 1, MAX_NODES),
    port: checkInteger('port', port, 0, 65_536 - brokers),
    partitions: checkInteger('partitions', partitions, 1, MAX_PARTITIONS),
    topics: listTopics(topics, partitions),
    maxBytes: checkInteger('maxBytes', maxBytes, 1),
    maxMessageBytes: checkInteger('maxMessageBytes', maxMessageBytes, 1, MAX_REQUEST_BYTES),
    autoCreateTopics: checkBoolean('autoCreateTopics', autoCreateTopics),
  };
  checkOptionNames('startBroker', options, Object.keys(settings));
  return settings;
}

function listTopics(topics: BrokerOptions['topics'], partitions: number): Settings['topics'] {
  if (Array.isArray(topics)) return topics.map((name) => [name, partitions]);
  if (typeof topics === 'object' && topics !== null) return Object.entries(topics);
  throw invalid('topics must be an array of names, or an object such as { orders: 12 }.');
}
