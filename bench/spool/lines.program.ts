// Sends the lines of a file through a synced spool, as a small log shipper would.
import { createReadStream } from 'node:fs';
import { createProducer } from 'millrace';

const [brokers, topicName, directory, file] = process.argv.slice(2);
const producer = createProducer({ brokers, spool: { directory } });
const topic = producer.topic(topicName);

let unfinishedLine = '';
for await (const text of createReadStream(file, { encoding: 'utf8', highWaterMark: 1 << 20 })) {
  const lines = (unfinishedLine + text).split('\n');
  unfinishedLine = lines.pop() as string;
  for (const value of lines) while (!topic.tryAppend({ value })) await topic.ready();
}
await producer.flush();
