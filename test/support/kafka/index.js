export { kafkaClient } from './client.js';
export { startKafka } from './cluster.js';
export { installKafka, LATEST_VERSION, OLDER_VERSION } from './install.js';
export { freePort } from './ports.js';
