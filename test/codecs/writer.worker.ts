import { workerData } from 'node:worker_threads';
import { attach } from 'millrace';
import { messageOf } from './messages';

const { handle, topic, writer, count } = workerData;
const producer = await attach(handle);
const target = producer.topic(topic);
for (let number = 0; number < count; number++) target.appendSync(messageOf(writer, number));
await producer.flush();
await producer.close();
