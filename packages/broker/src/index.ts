export { startBroker } from './broker';
export type { Broker, BrokerFaults, BrokerOptions, BrokerStats, StoredRecord } from './types';
