export { startBroker } from './broker';
export type {
  Broker,
  BrokerFaults,
  BrokerOptions,
  BrokerStats,
  CommittedOffset,
  StoredRecord,
} from './types';
