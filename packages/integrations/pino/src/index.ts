export { type Destination, type DestinationOptions, destination } from './destination';
export { type TransportOptions, transport as default } from './transport';
