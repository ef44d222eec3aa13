import { workerData } from 'node:worker_threads';
import { attach } from 'millrace';
import { createRegistry } from 'millrace/schema-registry';

const { handle, url, topic, value } = workerData;
const valueSerializer = await createRegistry({ url }).avro({ topic });
const producer = await attach(handle);
await producer.topic(topic, { valueSerializer }).send({ value });
